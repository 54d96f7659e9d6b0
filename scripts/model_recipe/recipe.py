"""All that the shipped model learns from, and the call that trains it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import anndata
import numpy as np
import pandas as pd

import cellshap
from benchmarks.common import data_dir
from scripts.model_recipe.blood import blood_datasets
from scripts.model_recipe.classes import CLASSES, COARSE, PRIOR, teachers_of
from scripts.model_recipe.doubts import TAUGHT, with_taught_labels
from scripts.model_recipe.genes import gene_table, on_known_genes
from scripts.model_recipe.nuclei import nuclear_profiles
from scripts.model_recipe.states import with_states
from scripts.model_recipe.tissues import mean_profiles, tissue_datasets

Named = dict[str, anndata.AnnData]


@dataclass(frozen=True)
class Recipe:
    blood: Named
    tissues: Named
    profiles: Named
    genes: pd.DataFrame

    @classmethod
    def read(cls) -> "Recipe":
        folder = data_dir() / "annotate"
        genes = gene_table(folder)
        tissues, profiles = tissue_datasets(folder, genes), mean_profiles(folder, genes)
        blood = {
            n: on_known_genes(it, genes) for n, it in blood_datasets(folder).items()
        }
        return cls(blood, tissues, profiles, genes)

    def _without(self, is_out: Callable[[pd.DataFrame], pd.Series]) -> "Recipe":
        """Less the cells and profiles that `is_out` marks in each `obs`."""

        def rest(parts: Named) -> Named:
            kept = {name: it[~is_out(it.obs)] for name, it in parts.items()}
            return {n: it.copy() for n, it in kept.items() if it.obs["broad"].count()}

        return replace(
            self,
            blood=rest(self.blood),
            tissues=rest(self.tissues),
            profiles=rest(self.profiles),
        )

    def without_study(self, study: str) -> "Recipe":
        return self._without(lambda obs: obs["study_group"] == study)

    def without_class(self, label: str) -> "Recipe":
        return self._without(lambda obs: obs["broad"].isin(teachers_of(label)))

    def datasets(self) -> Named:
        """The real cells, with the simulated states of those from blood."""
        rng = np.random.default_rng(0)
        # A gene panel lacks most of the genes that make a state.
        blood = {
            name: adata if name.startswith("panel") else with_states(adata, rng)
            for name, adata in self.blood.items()
        }
        return {n: with_taught_labels(it) for n, it in (blood | self.tissues).items()}

    def all_profiles(self) -> Named:
        """With nuclear ones. A mean has some of every marker, so none is in doubt."""
        cells, rng = (self.blood | self.tissues).values(), np.random.default_rng(0)
        nuclear = nuclear_profiles(cells, self.profiles.values(), rng)
        profiles = self.profiles | {"profiles_nuclear": nuclear}
        for adata in profiles.values():
            adata.obs[TAUGHT] = adata.obs[["broad", "fine"]]
        return profiles

    def train(self, **options: Any) -> cellshap.Model:
        datasets, profiles = self.datasets(), self.all_profiles()
        parts = [it.obs[TAUGHT] for it in (datasets | profiles).values()]
        labels = set(pd.concat(parts).to_numpy().ravel())
        return cellshap.train(
            datasets,
            profiles=profiles,
            labels=TAUGHT,
            truth=["broad", "fine"],
            coarse={
                name: [kind for kind in kinds if kind in labels]
                for name, kinds in COARSE.items()
                if name in labels
            },
            prior=PRIOR,
            groups="study_group",
            n_genes=1500,
            genes=self.genes,
            ontology={label: term for label, (_, term) in CLASSES.items()},
            **options,
        )

"""The larger tissue studies, beside CellTypist and beside what their own labels allow.

Run as `python -m benchmarks.annotator.tissue_peers`. CellTypist learns from a sample of
the shipped model's cells and drawn cells, less the study held out.
"""

import warnings

import anndata
import numpy as np
import pandas as pd
from sklearn.model_selection import KFold

import cellshap
from benchmarks.annotator import methods, tissues
from benchmarks.annotator.data import print_frame
from cellshap.annotation.train.profiles import drawn_cells
from scripts.model_recipe.classes import COARSE
from scripts.model_recipe.recipe import Recipe

_FEWEST_CELLS, _CELLS_PER_LABEL = 300, 30


def training_sample(recipe: Recipe) -> anndata.AnnData:
    """CellTypist has no use for coarse labels, or for gene panels."""
    rng = np.random.default_rng(0)
    parts = [
        it for n, it in (recipe.blood | recipe.tissues).items() if "panel" not in n
    ]
    for profiles in recipe.all_profiles().values():
        drawn = drawn_cells(profiles, ["broad", "fine"], rng)
        obs = drawn.obs.reset_index(drop=True).rename(index=str)
        parts.append(anndata.AnnData(drawn.matrix, obs, drawn.var))
    cells = methods.joined(parts)
    obs = cells.obs[cells.obs["broad"].notna() & ~cells.obs["broad"].isin(COARSE)]
    kinds = obs.sample(frac=1, random_state=0).groupby(["study_group", "broad"])
    return cells[kinds.head(_CELLS_PER_LABEL).index].copy()


def accuracy(found: np.ndarray, truth: pd.Series) -> float:
    pairs = zip(found, truth, strict=True)
    return np.mean([it == own or it in COARSE.get(own, ()) for it, own in pairs])


def within_study(cells: anndata.AnnData) -> float:
    """Each fifth, labelled by a model of the other four."""
    found = np.empty(cells.n_obs, object)
    for rest, fifth in KFold(5, shuffle=True, random_state=0).split(found):
        model = cellshap.train(cells[rest], labels="broad", coarse={}, evaluate=False)
        chances = cellshap.annotate(cells[fifth], model=model).probabilities
        found[fifth] = chances.idxmax(axis=1)
    return accuracy(found, cells.obs["broad"])


def main() -> None:
    recipe, rows = Recipe.read(), {}
    sample = training_sample(recipe)
    ours = tissues.outcomes().query(
        "kind == 'tissue' and level == 'broad' and truth not in ['Neural', 'ILC']"
    )
    for adata in recipe.tissues.values():
        labelled = adata[adata.obs["broad"].notna()]
        for study, own in labelled.obs.groupby("study_group").indices.items():
            if len(own) >= _FEWEST_CELLS and study in set(ours["group"]):
                cells, rest = labelled[own].copy(), sample.obs["study_group"] != study
                peer = methods.train_celltypist(
                    sample[rest].copy(), feature_selection=True
                )
                rows[study] = {
                    "cells": len(own),
                    "cellshap": ours["right"][ours["group"] == study].mean(),
                    "CellTypist": accuracy(peer(cells), cells.obs["broad"]),
                    "within the study": within_study(cells),
                }
    table = pd.DataFrame(rows).T
    table.loc["all"] = table["cells"] @ table / table["cells"].sum()
    table.loc["all", "cells"] = table["cells"].iloc[:-1].sum()
    print(f"CellTypist's sample has {sample.n_obs:,} cells.\n")
    print_frame(table.rename_axis("Study"))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()

"""The shipped recipe, trained again without some of its cells."""

from collections.abc import Callable

import numpy as np

import cellshap
from cellshap.annotation.model.model import shipped_model
from cellshap.annotation.train.fitting import Settings
from cellshap.annotation.train.given_labels import given_labels
from cellshap.annotation.train.learning import learn
from cellshap.annotation.train.profiles import drawn_cells
from cellshap.annotation.train.training_set import collect
from cellshap.cells import open_cells
from scripts.model_recipe.classes import COARSE, PRIOR
from scripts.model_recipe.doubts import TAUGHT
from scripts.model_recipe.recipe import Recipe


def trainer(recipe: Recipe) -> Callable[[str, list[str]], cellshap.Model]:
    """Reads the cells once. It then trains without those that have `values` in `column`."""
    labels, rng, whole = TAUGHT, np.random.default_rng(0), shipped_model()
    cells = {name: open_cells(adata) for name, adata in recipe.datasets().items()}
    cells |= {
        name: drawn_cells(it, labels, rng) for name, it in recipe.all_profiles().items()
    }
    given = given_labels(cells, labels, "study_group", dict.fromkeys(cells, False))
    reference = collect(cells, given, COARSE, PRIOR, recipe.genes, rng)

    def without(column: str, values: list[str]) -> cellshap.Model:
        rest = reference.where(~reference.obs[column].isin(values))
        model = learn(rest, int(whole.is_used.sum()), Settings(), seed=0)
        model.info = whole.info
        return model

    return without

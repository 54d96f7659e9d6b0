"""Which cells to hold out together."""

from typing import Any

import numpy as np
import pandas as pd

from cellshap.annotation.model.confidence import Coarse, Hierarchy
from cellshap.annotation.train.learning import learnable_classes

N_FOLDS = 5


def random_folds(n_cells: int, rng: np.random.Generator) -> Any:
    return rng.permutation(n_cells) % N_FOLDS


def testable_groups(obs: pd.DataFrame, coarse: Coarse) -> list[str]:
    """The groups with a scored label that the other groups can teach."""
    groups = []
    for group, own in obs[obs["scored"]].groupby("group"):
        taught = Hierarchy.of(
            learnable_classes(obs[obs["group"] != group], coarse), coarse
        )
        truth = own["true_broad"], own["true_fine"]
        if len(taught.broad) > 1 and taught.allowed(*truth).any():
            groups.append(str(group))
    return groups


def by_fifths(given: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """With random groups, for cells that have no others."""
    folds = random_folds(len(given), rng)
    return given.assign(group=[f"fold {fold + 1}" for fold in folds])

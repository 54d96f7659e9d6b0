"""How much each training cell counts, and what its data set's make-up gives away."""

from collections.abc import Mapping
from numbers import Real

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cellshap.annotation.model.confidence import Hierarchy
from cellshap.errors import InputError, suggestion

Floats = NDArray[np.float32]
# A source's mix is drawn this far towards the overall one, so no class is ruled out.
_TOWARDS_OVERALL = 0.25
_STEPS = 20
_POWER = 0.3


def cell_weights(obs: pd.DataFrame) -> Floats:
    """A label with n cells in a group counts as n^0.7, so rare ones are learnt too."""
    kinds = obs.groupby(["group", "broad", "fine"])["stands_for"]
    weights = kinds.transform("size") ** -_POWER
    return np.asarray(weights / weights.mean(), np.float32)


def class_prior(obs: pd.DataFrame, allowed: NDArray[np.bool_]) -> NDArray[np.float64]:
    """The share of each class that the model expects in new data.

    New data have a mix of their own, so the training shares are only followed in part,
    by their cube root.
    """
    sizes = obs.groupby("dataset")["stands_for"].transform("sum")
    even = np.full(allowed.shape[1], 1 / allowed.shape[1])
    shares = _mix(allowed, np.asarray(obs["stands_for"] / sizes**0.5), even, 1e-4)
    return np.asarray(np.cbrt(shares) / np.cbrt(shares).sum())


def checked_prior(prior: Mapping[str, float], given: pd.DataFrame) -> dict[str, float]:
    labels = sorted({*given["broad"].unique(), *given["fine"].unique()} - {""})
    for label, factor in prior.items():
        if label not in labels:
            raise InputError(
                f"`prior` names {label!r}, which no cell has. {suggestion(label, labels)}"
            )
        if not isinstance(factor, Real) or not 0 < float(factor) < np.inf:
            raise InputError(
                f"`prior` gives {label!r} {factor!r}. Give a factor above 0, such as 2."
            )
    return {label: float(factor) for label, factor in prior.items()}


def reweighted(
    shares: NDArray[np.float64], prior: Mapping[str, float], hierarchy: Hierarchy
) -> NDArray[np.float64]:
    """The classes' shares, times the factor of each label that stands for them."""
    named = hierarchy.allowed(list(prior), list(prior))
    shares = shares * np.exp(np.log(list(prior.values())) @ named)
    return np.asarray(shares / shares.sum())


def source_offsets(
    obs: pd.DataFrame,
    allowed: NDArray[np.bool_],
    weights: Floats,
    prior: NDArray[np.float64],
) -> Floats:
    """Cells by classes: log(the class's share in the cell's source / its `prior`).

    Training adds these to the scores (logit adjustment; Menon et al. 2021). There is
    then little to gain from learning that a chemistry or a donor goes with a class,
    which would not hold in new data.
    """
    overall = _mix(allowed, weights, prior, 1e-4)
    offsets = np.empty(allowed.shape, np.float32)
    for rows in obs.groupby(["dataset", "group"]).indices.values():
        own = _mix(allowed[rows], weights[rows], overall, _TOWARDS_OVERALL)
        offsets[rows] = np.log(own / prior)
    return offsets


def _mix(
    allowed: NDArray[np.bool_], weights: Floats, prior: NDArray[np.float64], pull: float
) -> NDArray[np.float64]:
    """The classes' shares. A cell with only a broad label is divided among its classes."""
    shares = prior
    for _ in range(_STEPS):
        found = shares * ((weights / (allowed @ shares)) @ allowed) / weights.sum()
        shares = (1 - pull) * found + pull * prior
    return shares

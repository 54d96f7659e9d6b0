"""Principal components of each cell type's samples, to show them at a glance."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from cellshap.comparison.design.options import FEWEST_CELLS

_FEATURES = 300
_VALUES_AT_ONCE = 2**17


def sample_components(
    means: NDArray[Any], n_cells: NDArray[Any]
) -> NDArray[np.float64]:
    """Samples by four: two components, then the percent of the variance in each.

    They are those of the features whose means vary most, with samples weighted by their
    cells. A sample of very few cells would be all noise, and is left out.
    """
    found, shown = np.full((len(means), 4), np.nan), n_cells >= FEWEST_CELLS
    if shown.sum() < 3 or means.shape[1] < 2:
        return found
    weights = np.minimum(n_cells[shown], np.median(n_cells[shown])).astype(np.float32)
    weights /= weights.sum()

    def centred(features: Any) -> Any:
        values = means[:, features][shown]
        return values - weights @ values

    step = max(_VALUES_AT_ONCE // len(means), 64)
    parts = (centred(slice(at, at + step)) for at in range(0, means.shape[1], step))
    variance = np.concatenate([weights @ np.square(it) for it in parts])
    values = centred(np.argsort(-variance, kind="stable")[:_FEATURES]).astype(float)
    weighted = np.sqrt(weights)[:, None] * values
    is_wide = len(values) < values.shape[1]
    gram = weighted @ weighted.T if is_wide else weighted.T @ weighted
    sizes, axes = linalg.eigh(gram, subset_by_index=[len(gram) - 2, len(gram) - 1])
    axes = (weighted.T @ axes if is_wide else axes)[:, ::-1]
    axes /= np.maximum(np.linalg.norm(axes, axis=0), 1e-12)
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), [0, 1]])
    found[shown, :2] = values @ axes
    found[shown, 2:] = 100 * sizes[::-1] / (gram.trace() or 1)
    return found

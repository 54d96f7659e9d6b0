"""Stand in for the genes that a data set did not measure.

Read as zeros, they would count against the classes that express them, and leave a gene
panel with faint scores. Their expected values are linear in the measured genes, so they
fold into the linear weights: the work for each cell is the same, and SHAP values stay exact.
"""

import numpy as np
from numpy.typing import NDArray

from cellshap.annotation.model.classifier import Classifier

Floats = NDArray[np.float32]
_LEAST_VARIANCE = 0.05
_REDUNDANCY = 3  # genes vary together, so each tells less than an independent one would


def imputing(
    classifier: Classifier, means: Floats, detected: Floats, found: NDArray[np.bool_]
) -> Classifier:
    """For data with the genes `found`. `means` and `detected` are genes by classes.

    Cells are taken as x = m + A z + e, where A holds the classes' deviations from their
    mean m, z is standard normal and e is each gene's noise, of variance Ψ. Then, as in
    factor analysis, E[z | x] = (I + Aᵀ Ψ⁻¹ A)⁻¹ Aᵀ Ψ⁻¹ (x - m) on the measured genes.
    """
    n_classes = means.shape[1]
    centre = means.mean(axis=1, dtype=float)
    loadings = (means - centre[:, None]) / np.sqrt(n_classes)
    # The variance of a gene that is either off, or on at its usual level.
    noise = (means**2 / detected.clip(min=1e-3) - means**2).mean(axis=1)
    scaled = loadings * (found / (_REDUNDANCY * noise + _LEAST_VARIANCE))[:, None]
    lost = classifier.weights * ~found[:, None] * _chance_unmeasured(detected, found)
    gained = scaled @ np.linalg.solve(
        np.eye(n_classes) + loadings.T @ scaled, loadings.T @ lost
    )
    leaves = classifier.leaves
    return Classifier(
        (classifier.weights + gained).astype(np.float32),
        leaves._replace(intercept=leaves.intercept + centre @ (lost - gained)),
    )


def measured_shares(
    means: Floats, detected: Floats, found: NDArray[np.bool_]
) -> Floats:
    """For each class, the share of its counts that falls on the genes `found`."""
    counts = detected * np.expm1(means / detected.clip(min=1e-3))
    return np.asarray((counts[found].sum(axis=0) + 1) / (counts.sum(axis=0) + 1))


def _chance_unmeasured(detected: Floats, found: NDArray[np.bool_]) -> float:
    """That an absent gene was not measured, rather than dropped because no cell had it.

    A filter spares the genes that most classes express, and a panel does not.
    """
    is_read = detected.any(axis=1)
    common = np.quantile(detected, 0.25, axis=1) ** 2
    of_common = common[~found].sum() / (common.sum() + 1e-30)
    return float(min(of_common / (np.mean(~found[is_read]) + 1e-30), 1))

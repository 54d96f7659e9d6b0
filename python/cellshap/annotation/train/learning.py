"""One model from one set of training cells."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from cellshap.annotation.model import novelty
from cellshap.annotation.model.atypicality import Markers, Measures
from cellshap.annotation.model.confidence import Coarse, Hierarchy
from cellshap.annotation.model.flags import is_cycle_gene
from cellshap.annotation.model.model import Model
from cellshap.annotation.model.normalise import normalise
from cellshap.annotation.train import augment, class_weights
from cellshap.annotation.train.fitting import Examples, Settings, fit
from cellshap.annotation.train.marker_genes import gene_importance
from cellshap.annotation.train.training_set import Reference
from cellshap.cells.blocks import Block, as_block
from cellshap.errors import InputError

FEWEST_CELLS = 10
_ROWS_PER_CELL, _ROWS = 5, (3000, 120_000)
_SHARE_PLAIN = 0.2
_CELLS_TO_DESCRIBE = 800  # of a class


def learnable_classes(obs: pd.DataFrame, coarse: Coarse) -> pd.DataFrame:
    """Fine labels with enough cells. A broad label with none stands for itself."""
    rows, obs = [], obs[~obs["broad"].isin(list(coarse))]
    for broad, fine in obs["fine"].groupby(obs["broad"]):
        sizes = fine[~fine.isin(["", *coarse])].value_counts().sort_index()
        own = sizes[sizes >= FEWEST_CELLS].to_dict()
        # A lone subtype's name must not spread to cells that are something else.
        if len(own) == 1 and sum(own.values()) < len(fine):
            own = {}
        if len(fine) >= FEWEST_CELLS:
            rows += [(broad, *item) for item in (own or {broad: len(fine)}).items()]
    return pd.DataFrame(rows, columns=["broad", "fine", "n_cells"])


def learn(reference: Reference, n_genes: int, settings: Settings, seed: int) -> Model:
    """Choose genes and fit. The model is not yet calibrated."""
    rng = np.random.default_rng(seed)
    classes = learnable_classes(reference.obs, reference.coarse)
    hierarchy = Hierarchy.of(classes, reference.coarse)
    allowed = hierarchy.allowed(reference.obs["broad"], reference.obs["fine"])
    reference = reference.where(allowed.any(axis=1))
    importance = gene_importance(reference)
    chosen = np.argsort(-importance)[: min(n_genes, np.count_nonzero(importance))]
    if len(chosen) == 0:
        raise InputError("No gene differs between the labels. Check `labels`.")
    judges = np.flatnonzero(
        reference.genes["role"].isin(["inside", "outside"])
        | is_cycle_gene(reference.genes)
    )
    genes = reference.genes.iloc[np.r_[chosen, np.setdiff1d(judges, chosen)]]
    reference = reference.on_genes(chosen)
    share = _expected_shares(reference)

    obs = reference.obs
    coverage = (reference.measured @ share)[obs["dataset"]]
    plain = as_block(normalise(reference.counts, np.ones(len(chosen), bool), coverage))
    allowed = hierarchy.allowed(obs["broad"], obs["fine"])
    examples = _examples(reference, plain, coverage, hierarchy, rng)
    classifier = fit(examples, settings, rng)

    # Profiles and novelty describe cells by their given label, or its likeliest subtype.
    likeliest = np.where(allowed, classifier.scores(plain), -np.inf).argmax(axis=1)
    means, detected = _class_profiles(plain, likeliest, reference, len(classes))
    rows = _some_of_each(likeliest, rng)
    # With induced genes the classes would seem so wide that a new type fits in.
    poorer = augment.disturbed(
        reference.counts[rows], coverage[rows], rng, induce=False
    )
    seen, twice = as_block(sparse.vstack([plain[rows], poorer])), np.tile(rows, 2)
    measured = reference.measured, obs["dataset"].to_numpy()[twice]
    novelty_trend, atypicality_trends = _trends(
        seen, likeliest[twice], *measured, classifier.weights, means, detected
    )

    def padded(by_gene: NDArray[np.floating]) -> NDArray[np.float32]:
        extra = np.zeros((len(genes) - len(chosen), *by_gene.shape[1:]))
        return np.ascontiguousarray(np.concatenate([by_gene, extra]), np.float32)

    genes = genes.assign(importance=padded(importance[chosen]), share=padded(share))
    return Model(
        info={
            "temperatures": [1.0, 1.0],
            "typical_limit": 0.0,
            "n_cells": len(obs),
            "coarse": dict(reference.coarse),
            "imputes": True,
        },
        classes=classes,
        genes=genes.reset_index(drop=True),
        weights=padded(classifier.weights),
        means=padded(means),
        detected=padded(detected),
        novelty_trend=novelty_trend,
        atypicality_trends=atypicality_trends,
        **{f"leaf_{name}": part for name, part in classifier.leaves._asdict().items()},
    )


def _examples(
    reference: Reference,
    plain: Block,
    coverage: NDArray[np.float64],
    hierarchy: Hierarchy,
    rng: np.random.Generator,
) -> Examples:
    """Cells drawn by their weights: a few as they are, and the rest disturbed."""
    obs = reference.obs
    allowed = hierarchy.allowed(obs["broad"], obs["fine"])
    weights = class_weights.cell_weights(obs)
    prior = class_weights.class_prior(obs, allowed)
    prior = class_weights.reweighted(prior, reference.prior, hierarchy)
    n_rows = int(np.clip(_ROWS_PER_CELL * len(obs), *_ROWS))
    # Evenly spaced draws give each cell its due, to within one copy.
    edges = np.cumsum(weights / weights.sum(dtype=float), dtype=float)
    rows = rng.permutation(np.searchsorted(edges, (np.arange(n_rows) + 0.5) / n_rows))
    kept, changed = np.split(rows, [int(_SHARE_PLAIN * n_rows)])
    copies = augment.disturbed(reference.counts[changed], coverage[changed], rng)
    return Examples(
        as_block(sparse.vstack([plain[kept], copies])),
        allowed[rows],
        np.ones(n_rows, np.float32),
        class_weights.source_offsets(obs, allowed, weights, prior)[rows],
    )


def _expected_shares(reference: Reference) -> NDArray[np.float64]:
    """Each gene's usual share of a cell's counts, from the data sets with most genes."""
    breadth = reference.measured.mean(axis=1)[reference.obs["dataset"]]
    widest = reference.where(breadth >= 0.8 * breadth.max())
    totals = np.maximum(widest.counts.sum(axis=1), 1)
    n_cells = np.bincount(widest.obs["dataset"], minlength=len(widest.measured))
    shares = (1 / totals) @ widest.counts / np.maximum(n_cells @ widest.measured, 1)
    return np.asarray(shares / shares.sum())


def _class_profiles(
    values: Block, classes: NDArray[np.intp], reference: Reference, n_classes: int
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Genes by classes: the mean value and the share detected, where it was measured."""
    members = np.eye(n_classes, dtype=np.float32)[classes]
    by_dataset = np.zeros((len(reference.measured), n_classes), np.float32)
    np.add.at(by_dataset, (reference.obs["dataset"], classes), 1)
    sizes = np.maximum(reference.measured.T @ by_dataset, 1)
    return values.T @ members / sizes, values.sign().T @ members / sizes


def _some_of_each(classes: NDArray[np.intp], rng: np.random.Generator) -> Any:
    shuffled = pd.Series(classes).sample(frac=1, random_state=rng)
    return np.sort(shuffled.groupby(shuffled).head(_CELLS_TO_DESCRIBE).index)


def _trends(
    values: Block,
    classes: NDArray[np.intp],
    measured: NDArray[np.bool_],
    datasets: NDArray[np.intp],
    weights: NDArray[np.float32],
    means: NDArray[np.float32],
    detected: NDArray[np.float32],
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Of novelty and of atypicality, with each data set judged on its own genes."""
    parts = []
    for dataset in np.unique(datasets):
        rows, found = np.flatnonzero(datasets == dataset), measured[dataset]
        cells = as_block(values[rows]), classes[rows]
        likeness = novelty.Profiles(means, found).compare(*cells)
        measures = Markers(weights, detected, found).measures(*cells, likeness)
        parts.append((classes[rows], likeness.detected, *measures))
    classes, n_detected, *rest = map(np.concatenate, zip(*parts, strict=True))
    measures = Measures(*rest)
    novelty_trend = novelty.fit_trend(measures.correlation, n_detected, classes)
    return novelty_trend, measures.trends(classes)

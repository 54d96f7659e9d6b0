"""Each cell type's move on the map, split among the genes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from cellshap import progress, threads
from cellshap.cells import Block
from cellshap.comparison import embedding, published
from cellshap.comparison.attribution import Attribution, Shares
from cellshap.comparison.cases import Case
from cellshap.comparison.effect import Array, estimate
from cellshap.comparison.expression import Expression
from cellshap.comparison.resampling import Test, share_scores, test_shares
from cellshap.comparison.selection import sample_by_type
from cellshap.comparison.settings import Settings
from cellshap.comparison.study import Study
from cellshap.comparison.trees import Fit, fit_trees
from cellshap.comparison.units import Units, sum_rows


@dataclass(frozen=True)
class Move:
    """Arrays are by gene, over those that the trees use."""

    score: float
    test: Test
    gene_scores: Array
    shares: Array  # axes by genes; they add up to the predicted move
    means: Array  # Shapley values as one number, in the reference and in the test


@dataclass(frozen=True)
class Layout:
    axes: embedding.Axes  # by cell
    fit: Fit
    attribution: Attribution
    moves: dict[Case, Move]


def lay_out(
    expression: Expression,
    study: Study,
    units: Units,
    cases: list[Case],
    settings: Settings,
) -> list[Layout]:
    """Embed, fit and attribute, once for each layout. `expression` has the map's genes."""
    sampled = sample_by_type(study, settings.random("sample"))
    with progress.stage("Reading the cells for the map"):
        sample = expression.matrix(sampled)
    if settings.embedding in ("umap", "pca"):
        maps = _new_maps(sample, sampled, settings)
    else:
        obsm, key = expression.cells.obsm, str(settings.embedding)
        given = embedding.rescaled(embedding.given_axes(obsm, key, study.used))
        maps = repeat(given, settings.n_layouts)
    types = study.cell_type.codes
    layouts = []
    for number, axes in enumerate(maps):
        with progress.stage("Fitting trees to the map"):
            rng = settings.random("trees", number)
            fit = fit_trees(
                sample, axes[sampled], types[sampled], rng, published=settings.published
            )
        attribution = Attribution(
            fit.leaves,
            expression.of_features(fit.leaves.columns),
            sample[:, fit.leaves.columns],
            sampled,
            np.zeros_like(types) if settings.published else types,
        )
        layouts.append(Layout(axes, fit, attribution, {}))
        with progress.stage("Attributing each move to genes"):
            _attribute(layouts[-1], study, units, cases, settings)
    return layouts


def _new_maps(
    sample: Block, sampled: NDArray[np.bool_], settings: Settings
) -> Iterator[embedding.Axes]:
    """Each layout's axes by cell, which are NaN outside the sample."""
    with progress.stage("Finding principal components"):
        n_components = 50 if settings.published else 30
        components = sample @ embedding.principal_axes(sample, n_components)
    for number in range(settings.n_layouts):
        found = components[:, : embedding.MOST_AXES]
        if settings.embedding == "umap":
            with progress.stage("Laying out the map"):
                found = embedding.umap_layout(
                    components, settings.random("umap", number)
                )
        axes = np.full((len(sampled), found.shape[1]), np.nan, np.float32)
        axes[sampled] = embedding.rescaled(found)
        yield axes


def _attribute(
    layout: Layout, study: Study, units: Units, cases: list[Case], settings: Settings
) -> None:
    """Fill in the moves, and the places of cells outside the sample."""
    lengths = None
    if settings.published:
        lengths = np.linalg.norm(layout.attribution.per_cell(study.used)[0], axis=2)
    for name in dict.fromkeys(case.contrast.name for case in cases):
        these = [case for case in cases if case.contrast.name == name]
        members = np.concatenate([case.design.members for case in these])
        wanted = study.used if settings.published else np.isin(units.of_cell, members)
        shares = layout.attribution.reduce(units, wanted)
        np.copyto(layout.axes, shares.predicted, where=np.isnan(layout.axes))
        measure = partial(_move, shares, lengths, units, settings)
        layout.moves.update(
            zip(these, threads.ordered_map(measure, these), strict=True)
        )


def _move(
    shares: Shares,
    cell_lengths: NDArray[np.float32] | None,
    units: Units,
    settings: Settings,
    case: Case,
) -> Move:
    design, n_axes = case.design, shares.predicted.shape[1]
    effect = estimate(design, shares.moments.of(design.members))
    by_axis = effect.delta.reshape(n_axes, -1)
    rng = settings.random("shares")
    if cell_lengths is not None:
        cells = np.isin(units.of_cell, design.members)
        is_test = np.isin(units.of_cell[cells], design.members[design.is_test])
        means, test = published.shuffle_cells(
            cell_lengths[cells], is_test, settings.n_permutations, rng
        )
        score = float(test.observed - test.null.mean())
        return Move(score, test, np.abs(means[1] - means[0]), by_axis, means)

    scores = share_scores(effect, n_axes, rng)
    test = test_shares(effect, n_axes, settings.n_permutations, rng)
    side, move = design.is_test.astype(int), by_axis.sum(axis=1)
    sums = sum_rows(shares.moments.sums[design.members], side, 2)
    along_move = move / (np.linalg.norm(move) or 1) @ sums.reshape(2, n_axes, -1)
    means = along_move / np.bincount(side, design.n_cells)[:, None]
    return Move(float(scores.sum()), test, scores, by_axis, means)

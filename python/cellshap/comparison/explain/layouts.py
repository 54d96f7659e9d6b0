"""Embed the cells, and fit trees to the map. All contrasts share both."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from cellshap import progress
from cellshap.cells import Block
from cellshap.comparison.design.options import Options
from cellshap.comparison.explain.recipe import Recipe
from cellshap.comparison.explain.regressors import Fit, fit_trees
from cellshap.comparison.explain.shap_values import Attribution
from cellshap.comparison.preprocess import embedding
from cellshap.comparison.preprocess.prepared import Prepared, Summed
from cellshap.comparison.preprocess.variable_genes import sample_by_type


@dataclass(frozen=True)
class Layout:
    axes: embedding.Axes  # by cell; NaN until the trees have placed it
    fit: Fit
    genes: NDArray[np.intp]  # those that the trees use, among the counted features
    attribution: Attribution


def lay_out(data: Prepared, whole: Summed, recipe: Recipe) -> list[Layout]:
    options, study, compared = data.options, whole.study, data.features.compared
    if options.embedding is None:
        return []
    moments = whole.sums.moments.of_features(compared)
    genes = compared[
        recipe.map_genes(whole.expression.of_features(compared), moments, study)
    ]
    expression = whole.expression.of_features(genes)
    sampled = sample_by_type(study, options.random("sample"))
    given = None
    if options.embedding not in ("umap", "pca"):
        given = embedding.rescaled(
            embedding.given_axes(data.cells.obsm, options.embedding, study.used)
        )
        # The trees learn from the cells that it places, however few those are.
        placed = replace(study, used=~np.isnan(given[:, 0]))
        sampled = sampled | sample_by_type(placed, options.random("sample"))
    with progress.stage("Reading the cells for the map"):
        sample = expression.matrix(sampled)
    maps: Iterator[embedding.Axes] = (
        _new_maps(sample, sampled, options, recipe)
        if given is None
        else repeat(given, options.n_layouts)
    )
    types = study.cell_type.codes
    layouts = []
    for number, axes in enumerate(maps):
        with progress.stage("Fitting trees to the map"):
            trees, rng = recipe.trees(len(genes)), options.random("trees", number)
            known = sampled & ~np.isnan(axes[:, 0])
            rows = np.flatnonzero(known[sampled])
            values = sample if len(rows) == sample.shape[0] else sample[rows]
            fit = fit_trees(values, axes[known], types[known], trees, rng)
        used = fit.leaves.columns
        attribution = Attribution(
            fit,
            expression.of_features(used),
            sample[:, used],
            np.flatnonzero(sampled),
            recipe.background(types),
        )
        layouts.append(Layout(axes, fit, genes[used], attribution))
    return layouts


def _new_maps(
    sample: Block, sampled: NDArray[np.bool_], options: Options, recipe: Recipe
) -> Iterator[embedding.Axes]:
    """Each layout's axes by cell, which are NaN outside the sample."""
    with progress.stage("Finding principal components"):
        some = embedding.some_rows(sample, recipe.cells_for_axes)
        components = sample @ embedding.principal_axes(some, recipe.n_components)
    for number in range(options.n_layouts):
        found = components[:, : embedding.MOST_AXES]
        if options.embedding == "umap":
            with progress.stage("Laying out the map"):
                found = embedding.umap_layout(
                    components, options.random("umap", number)
                )
        axes = np.full((len(sampled), found.shape[1]), np.nan, np.float32)
        axes[sampled] = embedding.rescaled(found)
        yield axes

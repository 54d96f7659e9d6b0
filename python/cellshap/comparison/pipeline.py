"""The comparison, step by step."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cellshap import progress
from cellshap.cells import Cells
from cellshap.comparison.design.cell_metadata import CellMetadata, read_metadata
from cellshap.comparison.design.contrasts import Contrast, plan_contrasts
from cellshap.comparison.design.features import choose_features
from cellshap.comparison.design.memory import require_memory
from cellshap.comparison.design.options import Options
from cellshap.comparison.design.plan import (
    design_over_samples,
    plan_cases,
    require_cases,
)
from cellshap.comparison.design.pseudobulk import make_samples
from cellshap.comparison.explain import scshap
from cellshap.comparison.explain.layouts import Layout, lay_out
from cellshap.comparison.explain.recipe import Recipe
from cellshap.comparison.preprocess.cell_types import (
    Annotator,
    find_cell_types,
    with_default_clusters,
)
from cellshap.comparison.preprocess.depth import filter_cells
from cellshap.comparison.preprocess.embedding import note_given_axes
from cellshap.comparison.preprocess.prepared import Keep, Prepared, Summed
from cellshap.comparison.response.audit import odd_donors
from cellshap.comparison.response.describe import describe_responses
from cellshap.comparison.response.verdicts import Verdicts, judge
from cellshap.comparison.results import assemble
from cellshap.comparison.results.assemble import Part
from cellshap.comparison.results.findings import Findings
from cellshap.comparison.results.gene_table import GeneTable
from cellshap.comparison.results.result import Comparison
from cellshap.comparison.stats.differential_abundance import compare_abundance
from cellshap.comparison.stats.pathways import Collection, choose_sets
from cellshap.io.gene_sets import GeneSets

RECIPES = {"cellshap": Recipe(), "scshap": scshap.RECIPE}


def run(
    cells: Cells, options: Options, gene_sets: GeneSets, annotator: Annotator
) -> Comparison:
    """`annotator` labels the cells if `options` neither give nor cluster their types."""
    options, recipe = with_default_clusters(options, cells), RECIPES[options.method]
    study, contrasts = plan_contrasts(read_metadata(cells.obs, options), options)
    features = choose_features(cells, options)
    study, sets = choose_sets(gene_sets, cells, features, study, options)
    if options.embedding not in (None, "umap", "pca"):
        study = note_given_axes(cells.obsm, str(options.embedding), study)
    with progress.stage("Measuring sequencing depth"):
        study, sizes = filter_cells(cells, features, study, options)
    _check_designs(study, contrasts, options)
    data = Prepared(cells, options, features, sizes)
    keep = partial(_match_depth, data, recipe)
    labelling = find_cell_types(data, study, keep, annotator)
    study = labelling.study
    require_memory(study, features, len(contrasts), options)

    with progress.stage("Summing expression"):
        whole = data.summed(study, _least_thinning(study, contrasts, keep))
    layouts = cache(partial(lay_out, data, whole, recipe))  # once any type is compared
    parts = [assemble.of_labelling(labelling)]
    genes = GeneTable(features, len(contrasts) * len(study.cell_type.categories))
    for contrast in contrasts:
        summed = whole
        if contrasts[1:] or contrast.pools:
            with progress.stage(f"Summing expression for {contrast.name}"):
                own = contrast.cells_of(study)
                summed = data.summed(own, keep(own))
        parts.append(_count_cells(summed.study, contrast, options))
        parts.append(_compare_expression(data, summed, contrast, layouts, sets, genes))
    require_cases([part.tables for part in parts])
    parts.append(Part({"genes": genes.frame()}))
    return assemble.comparison(data, whole, contrasts, layouts(), parts)


def run_on_labels(obs: pd.DataFrame, options: Options) -> Comparison:
    """Without any measurements, only the numbers of cells can be compared."""
    study, contrasts = plan_contrasts(read_metadata(obs, options), options)
    _check_designs(study, contrasts, options)
    parts = [_count_cells(it.cells_of(study), it, options) for it in contrasts]
    return assemble.of_labels(obs.index, study, options, contrasts, parts)


def _check_designs(
    study: CellMetadata, contrasts: list[Contrast], options: Options
) -> None:
    """A contrast that cannot be made is refused before the work."""
    samples = make_samples(study)
    for contrast in contrasts:
        design_over_samples(samples, contrast, options)


def _match_depth(data: Prepared, recipe: Recipe, study: CellMetadata) -> Keep:
    if data.sizes is None:
        return None
    return recipe.match_depth(study, data.sizes, data.options.paired)


def _least_thinning(
    study: CellMetadata, contrasts: list[Contrast], keep: Callable[[CellMetadata], Keep]
) -> Keep:
    """For the map: each cell keeps as much as any of its contrasts lets it."""
    most = np.zeros(len(study.used))
    for contrast in contrasts:
        own = contrast.cells_of(study)
        if (shares := keep(own)) is None:
            return None
        np.maximum(most, shares, out=most, where=own.used)
    return most


def _count_cells(study: CellMetadata, contrast: Contrast, options: Options) -> Part:
    design = design_over_samples(make_samples(study), contrast, options)
    return assemble.of_design(
        study, contrast, design, compare_abundance(study, contrast, design)
    )


def _compare_expression(
    data: Prepared,
    summed: Summed,
    contrast: Contrast,
    make_layouts: Callable[[], list[Layout]],
    sets: Collection | None,
    genes: GeneTable,
) -> Part:
    options, recipe = data.options, RECIPES[data.options.method]
    cases, skipped = plan_cases(summed.study, summed.units, contrast, options)
    if not cases:
        return Part({"skipped": skipped})
    layouts = make_layouts()  # first, so that the tests reuse the memory that it frees
    verdicts = judge(data, summed, cases, recipe.discounts)
    changes = verdicts.changes
    with progress.stage("Scoring each sample's and cell's response"):
        responses, scores = describe_responses(
            summed.expression,
            summed.units,
            summed.sums.moments,
            verdicts.screens,
            verdicts.changed,
            options,
            summed.study.subtype,
        )
    again = partial(_judge_without, data, summed.study, contrast, recipe)
    donors = odd_donors(summed, responses, verdicts, again)
    moves = []
    for it in layouts:
        with progress.stage("Attributing each move to genes"):
            moves.append(
                recipe.score_moves(
                    it.attribution, it.axes, it.genes, summed, changes, options
                )
            )
    findings = Findings(
        contrast, summed, verdicts, responses, scores, donors, layouts, moves
    )
    genes.add(findings)
    return assemble.of_findings(findings, skipped, sets, options)


def _judge_without(
    data: Prepared,
    study: CellMetadata,
    contrast: Contrast,
    recipe: Recipe,
    cells: NDArray[np.bool_],
) -> Verdicts | None:
    study = replace(study, used=study.used & ~cells)
    summed = data.summed(study, _match_depth(data, recipe, study))
    cases, _ = plan_cases(summed.study, summed.units, contrast, data.options)
    return judge(data, summed, cases, recipe.discounts) if cases else None

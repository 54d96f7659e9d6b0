"""The comparison, step by step."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cellshap import progress, threads
from cellshap.cells import Cells
from cellshap.cells.names import find_features
from cellshap.comparison import provenance, published, rankings, tables
from cellshap.comparison.abundance import compare_abundance
from cellshap.comparison.cases import design_over_samples, plan_cases
from cellshap.comparison.changes import measure_change
from cellshap.comparison.clusters import DEFAULT_CLUSTERS, find_clusters
from cellshap.comparison.contrasts import Contrast, plan_contrasts
from cellshap.comparison.depth import filter_cells, match_depth
from cellshap.comparison.embedding import given_axes
from cellshap.comparison.expression import Expression, Normaliser
from cellshap.comparison.moves import Layout, lay_out
from cellshap.comparison.result import Comparison
from cellshap.comparison.selection import variable_genes
from cellshap.comparison.settings import Settings
from cellshap.comparison.study import Study, read_study
from cellshap.comparison.units import Moments, make_samples, make_units
from cellshap.comparison.verdicts import cell_type_table
from cellshap.errors import InputError
from cellshap.terms import UNKNOWN

Annotator = Callable[[Cells], pd.Categorical]


def run(cells: Cells, settings: Settings, annotator: Annotator) -> Comparison:
    """`annotator` labels the cells if `settings` neither give nor cluster their types."""
    if not (cells.scale.gives_counts or settings.cell_type or settings.clusters):
        settings = replace(settings, clusters=DEFAULT_CLUSTERS)  # it knows only RNA
    study = read_study(cells.obs, settings)
    contrasts = plan_contrasts(study, settings)
    study = _in_contrasts(study, contrasts)
    columns = np.arange(len(cells.features))
    if settings.features is not None:
        columns = np.unique(find_features(settings.features, cells.var))
    if settings.embedding not in (None, "umap", "pca"):
        given_axes(
            cells.obsm, str(settings.embedding), study.used
        )  # fail before the work

    with progress.stage("Measuring sequencing depth"):
        study, counts = filter_cells(cells, study, settings)
    samples = make_samples(study)
    designs = [design_over_samples(samples, each, settings) for each in contrasts]
    if settings.clusters:
        with progress.stage("Finding clusters"):
            _, expression = _expression(cells, study, counts, settings)
            study = find_clusters(expression, study, settings)
    elif settings.cell_type is None:
        study = _annotated(study, annotator(cells))

    units = make_units(study, len(columns), settings.random("pools"))
    cases, skipped = plan_cases(study, units, contrasts, settings)
    with progress.stage("Summing expression"):
        study, expression = _expression(cells, study, counts, settings)
        expression, moments = expression.of_features(columns).reduce(units)
    with progress.stage("Testing cell types and genes"):
        measured = threads.ordered_map(
            partial(measure_change, moments, settings), cases
        )
        by_case = zip(cases, progress.track(measured, len(cases)), strict=True)
        changes = dict(sorted(by_case, key=lambda pair: -pair[1].distance.square))

    layouts: list[Layout] = []
    in_trees = np.empty(0, np.intp)
    if settings.embedding is not None:
        genes = _genes_for_map(expression, moments, study, settings)
        layouts = lay_out(expression.of_features(genes), study, units, cases, settings)
        in_trees = genes[layouts[0].fit.leaves.columns]
    layout = layouts[0] if layouts else None

    names = cells.features[columns].astype(str)
    cell_types = cell_type_table(changes, layouts, units)
    contrast_table = provenance.contrast_table(contrasts, designs, study)
    sample_table, means = tables.sample_table(study, samples, units, moments)
    type_counts = sample_table["n_cells"].to_numpy(float).reshape(len(samples), -1)
    by_contrast = [
        {case: change for case, change in changes.items() if case.contrast is contrast}
        for contrast in contrasts
    ]
    return Comparison(
        cell_types=cell_types,
        genes=tables.gene_table(changes, names, layout, in_trees),
        skipped=pd.DataFrame(
            skipped, columns=["contrast", "cell_type", "reason"], dtype=str
        ),
        abundance=_stacked(
            compare_abundance(type_counts, study.cell_type.categories, *pair)
            for pair in zip(contrasts, designs, strict=True)
        ),
        type_pairs=_stacked(map(rankings.type_pairs, filter(None, by_contrast))),
        spread=rankings.spread(cell_types, contrast_table),
        contrasts=contrast_table,
        cells=tables.cell_table(cells.obs.index, study, layout),
        samples=sample_table,
        features=pd.DataFrame({"gene": names}),
        means=means,
        nulls=tables.null_table(changes, layout),
        info=provenance.describe(cells, study, settings, contrasts, cell_types)
        | {
            "n_features": len(names),
            "r2": layout.fit.r2 if layout and not settings.published else None,
            "shapley_genes": names[in_trees].tolist(),
        },
        **(_per_cell(layout, study) if layout and settings.per_cell else {}),
    )


def _in_contrasts(study: Study, contrasts: list[Contrast]) -> Study:
    compared = np.any([contrast.side >= 0 for contrast in contrasts], axis=0)
    in_none = ~np.isin(study.arm, np.flatnonzero(compared))
    return study.without(in_none, "belong to conditions that are not compared")


def _annotated(study: Study, labels: pd.Categorical) -> Study:
    unknown = pd.Series(labels == UNKNOWN)[study.used]
    shares = unknown.groupby(study.condition[study.used], observed=True).mean()
    note = (
        "Cell types are model-labelled by the annotator. Unknown cells: "
        + ", ".join(f"{share:.1%} in {name}" for name, share in shares.items())
        + "."
    )
    return study.with_types(labels.remove_unused_categories(), note)


def _expression(
    cells: Cells, study: Study, counts: NDArray[np.float64] | None, settings: Settings
) -> tuple[Study, Expression]:
    keep = None
    if counts is not None and settings.published:
        keep = np.ones(len(counts))
    elif counts is not None:
        study, keep = match_depth(study, counts)
    normaliser = Normaliser(keep, int(settings.random("thinning").integers(2**63)))
    return study, Expression(cells, normaliser, np.arange(len(cells.features)))


def _genes_for_map(
    expression: Expression, moments: Moments, study: Study, settings: Settings
) -> NDArray[np.intp]:
    genes = variable_genes(moments, study.n_used)
    # The paper picks among a transcriptome's genes, and keeps all of a small panel.
    if settings.published and expression.cells.scale.gives_counts and len(genes) > 200:
        genes = published.variable_in_any_condition(expression, study)
    if len(genes) == 0:
        raise InputError(
            "No feature varies between cells. Check `layer` and `features`."
        )
    return genes


def _per_cell(layout: Layout, study: Study) -> dict[str, Any]:
    values, base = layout.attribution.per_cell(study.used)
    inputs = np.zeros(values.shape[:2], np.float32)
    inputs[study.used] = layout.attribution.expression.matrix(study.used).toarray()
    return {"shapley_values": values, "shapley_inputs": inputs, "shapley_base": base}


def _stacked(parts: Any) -> pd.DataFrame:
    return pd.concat(parts, ignore_index=True)

"""The tables of cells, samples, pathways and null draws."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cellshap import threads
from cellshap.comparison.design.cell_metadata import CellMetadata
from cellshap.comparison.design.plan import CellTypeContrast
from cellshap.comparison.design.pseudobulk import make_samples, sum_rows
from cellshap.comparison.explain.layouts import Layout
from cellshap.comparison.preprocess.prepared import Summed
from cellshap.comparison.results import columns
from cellshap.comparison.results.findings import Findings
from cellshap.comparison.stats.pathways import Collection, test_sets
from cellshap.comparison.stats.sample_pca import sample_components


def pathway_table(findings: Findings, sets: Collection | None) -> pd.DataFrame:
    if sets is None:
        return columns.empty("pathways")
    tested = threads.ordered_map(
        lambda it: test_sets(sets, it), findings.changes.values()
    )
    parts = [
        pd.DataFrame(
            {"contrast": case.contrast.name, "cell_type": case.cell_type} | rows
        )
        for case, rows in zip(findings.changes, tested, strict=True)
        if rows
    ]
    return pd.concat(parts or [columns.empty("pathways")], ignore_index=True)


def null_table(findings: Findings, most: int) -> pd.DataFrame:
    """The first `most` draws of each test."""
    tests = [(case, "distance", it.test) for case, it in findings.changes.items()]
    for moves in findings.moves[:1]:
        tests += [(case, "shap_score", move.test) for case, move in moves.items()]
    cases, scores, results = zip(*tests, strict=True)
    heads = pd.DataFrame(case_labels(list(cases)) | {"score": scores})
    heads["observed"] = [test.observed for test in results]
    draws = [test.null[:most] for test in results]
    table = heads.loc[heads.index.repeat([len(it) for it in draws])]
    return table.reset_index(drop=True).assign(value=np.concatenate(draws))


def cell_table(
    names: pd.Index, study: CellMetadata, layout: Layout | None
) -> pd.DataFrame:
    first = layout.axes[:, 0] if layout else np.full(len(names), np.nan, np.float32)
    second = layout.axes[:, 1] if layout and layout.axes.shape[1] > 1 else first * 0
    return pd.DataFrame(
        {
            "cell": names.astype(str),
            "cell_type": study.cell_type,
            "condition": study.condition,
            "replicate": study.replicates,
            "axis_1": first,
            "axis_2": second,
        }
    )


def sample_table(study: CellMetadata) -> pd.DataFrame:
    """One row for each sample and cell type."""
    types, counts = study.cell_type.categories, study.cell_counts()
    cell = make_samples(study).witness.repeat(len(types))
    table = {
        "cell_type": pd.Categorical.from_codes(
            np.tile(range(len(types)), len(counts)), types
        ),
        "condition": study.condition[cell],
        "replicate": study.replicates[cell],
        "n_cells": counts.ravel(),
        "share": (counts / counts.sum(axis=1, keepdims=True)).ravel(),
    }
    if len(study.group.categories) > 1:
        table["group"] = study.group[cell]
    return pd.DataFrame(table | columns.ADDED["samples"])


def by_sample(
    whole: Summed, compared: NDArray[np.intp], samples: pd.DataFrame
) -> dict[str, Any]:
    """The mean values in the rows of `samples` and, for RNA, the counts in those with cells.

    Adds the columns that come from them to `samples`, and may use up the sums of values.
    """
    units, n_cells = whole.units, samples["n_cells"].to_numpy()
    n_types = len(whole.study.cell_type.categories)
    rows, row = np.unique(units.sample * n_types + units.cell_type, return_inverse=True)

    def summed(by_unit: Any) -> Any:
        chosen = by_unit if len(compared) == by_unit.shape[1] else by_unit[:, compared]
        is_done = np.array_equal(row, np.arange(len(row)))
        return chosen if is_done else sum_rows(chosen, row, len(rows))

    sums = summed(whole.sums.moments.sums)
    shape, places = (len(samples), len(compared)), np.empty((len(samples), 4))
    fits = sums.shape == shape and sums.dtype == np.float32
    means = sums if fits else np.empty(shape, np.float32)

    def fill(code: int) -> None:
        own = slice(code, None, n_types)
        divisors = np.where(n_cells[own] > 0, n_cells[own], np.nan).astype(np.float32)
        wanted = np.searchsorted(rows, range(len(samples))[own])
        found = means[own] if means is sums else sums.take(wanted, 0, mode="clip")
        np.divide(found, divisors[:, None], out=means[own])
        places[own] = sample_components(means[own], n_cells[own])

    list(threads.ordered_map(fill, range(n_types)))
    samples[columns.names("samples")] = places
    if whole.depth is None:
        return {"means": means}
    samples["library_size"] = np.bincount(rows[row], whole.sums.sizes, len(samples))
    return {"means": means, "counts": summed(whole.sums.counts)}


def case_labels(cases: list[CellTypeContrast]) -> dict[str, pd.Index]:
    return {
        "contrast": pd.Index([case.contrast.name for case in cases], dtype=str),
        "cell_type": pd.Index([case.cell_type for case in cases], dtype=str),
    }

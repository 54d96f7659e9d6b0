"""What to know before trusting a comparison."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from cellshap.cells import Cells
from cellshap.comparison.design.options import Options
from cellshap.comparison.results.findings import Findings
from cellshap.comparison.stats.flags import AMBIENT, FLAGS, SEX
from cellshap.errors import Caution, listing
from cellshap.terms import ALPHA


class Mark(NamedTuple):
    note: str  # in the cell type's row; its fields are that row's columns
    caution: str = ""  # for the result as a whole; {} lists the cell types


MARKS = {
    "one_replicate": Mark(
        "not tested: only one replicate in {side}, so the distance may be sample noise",
        "There are too few replicates to test {}.",
    ),
    "no_degrees_of_freedom": Mark(
        "not tested: too few replicates for these covariates",
        "There are too few replicates for these covariates to test {}.",
    ),
    "one_donor": Mark("the finding rests on one replicate, {donor!r}"),
    "doublets": Mark(
        "most of its significant genes could be those of doublets",
        "Doublets with other cell types could explain most of the significant genes in {}. "
        "Those genes do not count towards a type's own p-value. Remove doublets before "
        "reporting them.",
    ),
    "subset_lost": Mark("the subset is the reference's, and the test side lacks it"),
    "samples_only": Mark("tested over cells, so it describes these samples only"),
    "hidden": Mark(
        "expression changed, but the map does not show it",
        "Expression changed, but the map does not show it, in {}. There, read distance "
        "and delta, not the SHAP scores.",
    ),
    "badly_predicted": Mark(
        "the trees predict its place on the map badly",
        "The trees predict the map badly for {}, so the SHAP scores there are unsure.",
    ),
}
_SET_ASIDE = {
    AMBIENT: "Ambient RNA explains the apparent change of {}.",
    SEX: "The conditions differ in their donors' sex, which explains the change of {}.",
}
_MOST_NAMED = 6


def about_input(cells: Cells | None, options: Options) -> Iterator[Caution]:
    yield from cells.cautions if cells else ()
    if options.replicate is None:
        yield Caution(
            "no_replicates",
            "There are no replicates, so this result describes these samples only. Its "
            "p-values cannot tell the condition from any other difference between them.",
        )
    if cells and not cells.scale.exact:
        yield Caution(
            "estimated_counts",
            "Counts could only be estimated from these normalised values, so sequencing "
            "depth is matched only roughly. Raw counts are safer.",
        )


def about_cell_types(table: pd.DataFrame) -> Iterator[Caution]:
    """`table` has a true-or-false column for each of the `MARKS`."""
    for code, mark in MARKS.items():
        if mark.caution and table[code].any():
            yield Caution(
                code, mark.caution.format(listing(table["cell_type"][table[code]]))
            )


def about_abundance(table: pd.DataFrame) -> Iterator[Caution]:
    tested = table.dropna(subset="padj")
    if len(tested) == 2 and (tested["padj"] < ALPHA).any():
        yield Caution(
            "two_types",
            f"The ratio of {listing(tested['cell_type'])} changed. With only two cell "
            "types, the numbers cannot show which of them moved.",
        )


def about_donors(findings: Findings, table: pd.DataFrame) -> Iterator[Caution]:
    n_changed, n_tested = (table["padj"] < ALPHA).sum(), table["padj"].notna().sum()
    for donor in findings.odd_donors:
        fault = (
            "responds the opposite way to the others"
            if donor.is_opposite
            else "looks like the other condition"
        )
        effect = "the change shows in spite of it."
        if donor.n_changed_without is not None:
            effect = (
                f"without it, {donor.n_changed_without} cell types would have changed, "
                f"against {n_changed} of {n_tested} with it."
            )
        yield Caution(
            "odd_donor",
            f"The replicate {donor.name!r} {fault}, in {listing(donor.cell_types, 4)}. "
            f"Check its labels. It was kept: {effect}",
        )
    for name, types in table[table["one_donor"]].groupby("donor")["cell_type"]:
        yield Caution(
            "one_donor",
            f"The finding in {listing(types)} rests on one replicate, {name!r}: without "
            "it, less than half of the change is left.",
        )


def about_genes(findings: Findings) -> Iterator[Caution]:
    """The genes that another tool would report, and that were set aside."""
    changes, names = findings.changes, findings.evidence.features.names
    types = [case.cell_type for case in changes]
    for flag, reason in _SET_ASIDE.items():
        sizes = np.array(
            [
                it.delta**2 * (it.misleading & (it.flag == flag))
                for it in changes.values()
            ]
        )
        genes = np.argsort(-sizes.sum(axis=0), kind="stable")[: sizes.any(axis=0).sum()]
        by_type = defaultdict(
            list
        )  # each gene goes under the type where it misleads most
        for gene in genes[:_MOST_NAMED]:
            by_type[types[sizes[:, gene].argmax()]].append(names[gene])
        named = [f"{listing(own)} in {name!r}" for name, own in by_type.items()]
        named += [f"and {len(genes) - _MOST_NAMED:,} more genes"] * (
            len(genes) > _MOST_NAMED
        )
        if named:
            message = reason.format("; ".join(named))
            yield Caution(
                f"{FLAGS[flag]}_genes",
                f"{message} There they are flagged, and decide nothing.",
            )

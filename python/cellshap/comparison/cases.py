"""Which cell types can be compared in each contrast, and why the others cannot."""

from dataclasses import dataclass

import numpy as np

from cellshap.comparison.contrasts import Contrast
from cellshap.comparison.design import ConfoundedError, Design, make_design
from cellshap.comparison.settings import FEWEST_CELLS, Settings
from cellshap.comparison.study import Study
from cellshap.comparison.units import Units
from cellshap.errors import InputError
from cellshap.terms import UNKNOWN


@dataclass(frozen=True, eq=False)
class Case:
    """One cell type in one contrast."""

    contrast: Contrast
    type_code: int
    cell_type: str
    design: Design


def design_over_samples(
    samples: Units, contrast: Contrast, settings: Settings
) -> Design:
    """The design of the study as a whole, which must allow the contrast."""
    members = np.flatnonzero(contrast.side[samples.arm] >= 0)
    present = contrast.side[samples.arm[members]]
    for side, name in enumerate(contrast.side_names):
        if side not in present:
            raise InputError(
                f"No cells are left in {name!r}, so {contrast.name!r} cannot be made. "
                "Check the columns and filters, or choose other `contrasts`."
            )
    try:
        design = make_design(samples, members, contrast, settings.paired)
    except ConfoundedError as error:
        raise InputError(
            f"The covariate {error.args[0]!r} is wholly confounded with the condition in "
            f"{contrast.name!r}, so their effects cannot be told apart. Drop it from "
            "`covariates` or, if it is an amount kept as text, make it numeric."
        ) from None
    if settings.paired and design.name == "unpaired":
        raise InputError(
            f"`paired` is set, but no replicate in {settings.replicate!r} is on both "
            f"sides of {contrast.name!r}. Name the donors in `replicate`, or leave out "
            "`paired`."
        )
    return design


def plan_cases(
    study: Study, units: Units, contrasts: list[Contrast], settings: Settings
) -> tuple[list[Case], list[tuple[str, str, str]]]:
    """The cases, and a (contrast, cell type, reason) for each that is skipped."""
    cases, skipped = [], []
    annotated = settings.cell_type is None and settings.clusters is None
    for contrast in contrasts:
        side = contrast.side[units.arm]
        for code, name in enumerate(study.cell_type.categories):
            members = np.flatnonzero((units.cell_type == code) & (side >= 0))
            sizes = np.bincount(
                side[members], units.n_cells[members], len(contrast.side_names)
            )
            fewest, where = int(sizes.min()), contrast.side_names[sizes.argmin()]
            if annotated and name == UNKNOWN:
                reason = "cells that the annotator does not know are not one type"
            elif fewest == 0:
                reason = f"absent from {where}: no cells there"
            elif fewest < FEWEST_CELLS:
                reason = (
                    f"too few cells in {where}: {fewest}, and {FEWEST_CELLS} are needed"
                )
            else:
                try:
                    design = make_design(units, members, contrast, settings.paired)
                    cases.append(Case(contrast, code, name, design))
                    continue
                except ConfoundedError as error:
                    reason = (
                        f"the covariate {error.args[0]!r} is confounded with the "
                        "condition in this cell type"
                    )
            skipped.append((contrast.name, name, reason))
    if not cases:
        _, name, reason = skipped[0]
        raise InputError(
            f"No cell type can be compared ({name!r}, for one: {reason}). Check "
            "`cell_type` and `condition`, or use coarser labels."
        )
    return cases, skipped

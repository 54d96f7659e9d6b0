"""Which donors disagree with a finding, and which findings rest on one donor."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellshap.comparison.design.cell_metadata import CellMetadata
from cellshap.comparison.design.design_matrix import Design
from cellshap.comparison.design.plan import CellTypeContrast
from cellshap.comparison.design.projection import Array, Projection
from cellshap.comparison.preprocess.prepared import Summed
from cellshap.comparison.response.describe import Response
from cellshap.comparison.response.verdicts import Verdicts
from cellshap.comparison.stats.differential_expression import ExpressionResult
from cellshap.terms import ALPHA

_FEWEST_OTHERS = 3
_MOST_AGREEMENT = 0.3  # of the others' response, for a donor to be at odds with them
_MOST_SUSPECTS = 3
_MANY = 20  # replicates a side, among which one cannot hide a clear response
_LEAST_LEFT = 0.4  # of a finding's effect, once its strongest donor is left out
_FEATURES = 50


class OddDonor(NamedTuple):
    name: str
    is_opposite: bool  # or else one of its samples looks like the other condition
    cell_types: list[str]  # in which that shows
    n_changed_without: int | None  # None where the tests were not run again


def odd_donors(
    summed: Summed,
    responses: Mapping[CellTypeContrast, Response],
    verdicts: Verdicts,
    judge_without: Callable[[NDArray[np.bool_]], Verdicts | None],
) -> list[OddDonor]:
    """The donors at odds with a response that the other donors show beyond doubt.

    Unless donors are many, each suspect is left out in turn, and the contrast tested again.
    Picking the worst flatters that test, so p-values are multiplied by the number of donors.
    """
    units, study = summed.units, summed.study
    if study.replicate is None:
        return []
    suspects: dict[tuple[int, ...], dict[str, float]] = {}
    for case, response in responses.items():
        if case.contrast.kind != "interaction":
            for own, agreement in _at_odds(case.design, response):
                sample = units.sample[case.design.members[own][0]]
                key = tuple(
                    np.flatnonzero(_same_donor(summed, sample, case.design)).tolist()
                )
                suspects.setdefault(key, {})[case.cell_type] = agreement
    worst = sorted(suspects.items(), key=lambda it: -len(it[1]))[:_MOST_SUSPECTS]
    is_large = {
        case.cell_type: min(case.design.n_replicates or [0]) >= _MANY
        for case in responses
    }
    found = []
    for samples, agreements in worst:
        stays_in = any(is_large[name] for name in agreements)
        judged = verdicts if stays_in else judge_without(np.isin(study.sample, samples))
        if judged and (donor := _confirmed(study, samples, agreements, judged)):
            found.append(donor._replace(n_changed_without=None) if stays_in else donor)
    return found


def _confirmed(
    study: CellMetadata,
    samples: tuple[int, ...],
    agreements: dict[str, float],
    verdicts: Verdicts,
) -> OddDonor | None:
    """The suspect, if the types in which it is at odds surely change."""
    sure = [
        case
        for case, padj in zip(verdicts.changes, verdicts.padj, strict=True)
        if case.cell_type in agreements
        and padj * (case.design.replicate.max() + 2) < ALPHA
    ]
    # Two donors that happen to agree make the third look odd, but seldom in many types.
    is_few = any(min(case.design.n_replicates or [0]) < _FEWEST_OTHERS for case in sure)
    if len(sure) < (3 if is_few else 1):
        return None
    types = [case.cell_type for case in sure]
    is_reversed = np.median([agreements[it] for it in types]) < -_MOST_AGREEMENT
    name = study.replicates[np.argmax(study.sample == samples[0])]
    is_opposite = len(samples) > 1 and bool(is_reversed)
    return OddDonor(str(name), is_opposite, types, len(verdicts.changed))


def sole_support(
    summed: Summed, case: CellTypeContrast, change: ExpressionResult
) -> str:
    """The donor without whom little of the change in the leading features is left, or ""."""
    design, study = case.design, summed.study
    if study.replicate is None or min(design.n_replicates or [0]) < 2:
        return ""
    size = np.abs(change.held) * change.is_trusted
    if change.is_significant.any():
        size *= change.is_significant
    leading = np.argsort(-size, kind="stable")[:_FEATURES]
    direction = change.held[leading] * size[leading]
    values = (
        summed.sums.moments.sums[np.ix_(design.members, leading)]
        @ direction
        / design.n_cells
    )
    values = values * change.projection.root_weights

    def effect(kept: NDArray[np.bool_]) -> float:
        projection = Projection(design.only(kept), change.projection.root_weights[kept])
        if projection.is_confounded:
            return np.nan
        return float(projection.effect @ values[kept] / projection.length)

    whole = change.projection
    pull = np.bincount(design.replicate, whole.effect * whole.residuals(values))
    is_own = design.replicate == pull.argmax()
    if not effect(~is_own) < _LEAST_LEFT * effect(is_own | True):
        return ""
    return str(study.replicate[summed.units.witness[design.members[is_own][0]]])


def _at_odds(
    design: Design, response: Response
) -> list[tuple[NDArray[np.bool_], float]]:
    """The members of each replicate that stands out, and its agreement with the others."""
    agreement, error = _agreement(design, response)
    known = np.flatnonzero(np.isfinite(agreement))
    found = []
    for at in known[np.argsort(agreement[known])[:_MOST_SUSPECTS]]:
        others = agreement[known[known != at]]
        if len(others) < _FEWEST_OTHERS or (usual := np.median(others)) <= 0:
            continue
        spread = 1.48 * np.median(np.abs(others - usual))
        stands_out = usual - agreement[at] > 4 * np.hypot(spread, error[at])
        if stands_out and agreement[at] + 2 * error[at] < _MOST_AGREEMENT * usual:
            found.append((design.replicate == at, float(agreement[at] / usual)))
    return found


def _agreement(design: Design, response: Response) -> tuple[Array, Array]:
    """By replicate, with its standard error: about 1 if it responds as the others do.

    A pair has the slope of its scores. A single sample has its distance from the other
    side's median score, for each step of the contrast between them.
    """
    replicate, scores, errors = design.replicate, response.scores, response.errors
    sizes = np.bincount(replicate)
    step = design.effect - (np.bincount(replicate, design.effect) / sizes)[replicate]
    offset = np.zeros(len(scores))
    for side in (design.is_test, ~design.is_test):
        alone, other = side & (design.pair < 0), ~side & np.isfinite(scores)
        if other.any():
            step[alone] = design.effect[alone] - design.effect[other].mean()
            offset[alone] = np.median(scores[other])
    squares = np.bincount(replicate, step**2)
    squares[squares == 0] = np.nan
    slope = np.bincount(replicate, step * (scores - offset)) / squares
    return slope, np.sqrt(np.bincount(replicate, (step * errors) ** 2)) / squares


def _same_donor(summed: Summed, sample: int, design: Design) -> NDArray[np.bool_]:
    """By sample. Without pairs, a name that recurs is another animal's."""
    units = summed.units
    same = np.arange(units.sample.max() + 1) == sample
    if units.replicate is not None and design.name != "unpaired":
        donor = units.replicate[np.argmax(units.sample == sample)]
        same[units.sample[units.replicate == donor]] = True
    return np.asarray(same)

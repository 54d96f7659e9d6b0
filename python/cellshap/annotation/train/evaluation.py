"""How a model does on cells that it has not seen."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cellshap import progress
from cellshap.annotation.model.atypicality import typical_limit
from cellshap.annotation.model.confidence import (
    CONFIDENCES,
    HIGH,
    Call,
    Hierarchy,
    calibrate,
)
from cellshap.annotation.model.gene_matching import GeneMatch, find_genes
from cellshap.annotation.model.model import Model
from cellshap.annotation.model.predictor import Evidence, Predictor
from cellshap.annotation.train.metrics import evaluation_tables
from cellshap.annotation.train.training_set import rows_within
from cellshap.base.labelled import LEVELS, stacked
from cellshap.cells import Block, Cells
from cellshap.errors import listing


class HeldOut(NamedTuple):
    """One group's given labels, and the scores of a model trained without it."""

    labels: pd.DataFrame
    hierarchy: Hierarchy
    evidence: Evidence

    @property
    def allowed(self) -> NDArray[np.bool_]:
        return self.hierarchy.allowed(self.labels["broad"], self.labels["fine"])

    def calls(self, temperatures: Sequence[float]) -> tuple[Call, Call]:
        return self.hierarchy.calls(
            self.hierarchy.probabilities(self.evidence.scores, temperatures)
        )


def evaluated(
    model: Model,
    trained_without: Mapping[str, Model],
    datasets: Sequence[Cells],
    given: pd.DataFrame,
) -> Model:
    """`model`, calibrated on the held-out groups, and with its evaluation tables."""
    if not trained_without:
        return model
    scored = given[given["scored"]]
    scored = scored.assign(broad=scored["true_broad"], fine=scored["true_fine"])
    with progress.stage("Evaluating"):
        helds = [
            _hold_out(other, datasets, scored[scored["group"] == group])
            for group, other in trained_without.items()
        ]
        temperatures = calibrate(
            [(h.hierarchy, h.evidence.scores, h.allowed) for h in helds]
        )
    sure = [
        h.evidence.atypicality[h.calls(temperatures)[0].entropy < HIGH] for h in helds
    ]
    limit = typical_limit(np.concatenate(sure))
    cells = pd.concat(_outcomes(held, temperatures, limit) for held in helds)
    cells["dataset"] = model.datasets["dataset"].to_numpy()[cells["dataset"]]
    notes = list(model.info["notes"])
    if untested := list(cells["truth"][~cells["learnt"]].unique()):
        notes.append(
            f"Cells of {listing(untested)} were not scored where no other group had "
            "enough of them to learn from."
        )
    info = model.info | {
        "temperatures": temperatures,
        "typical_limit": limit,
        "notes": notes,
    }
    return replace(model, info=info, **evaluation_tables(cells[cells["learnt"]]))


def _hold_out(model: Model, datasets: Sequence[Cells], labels: pd.DataFrame) -> HeldOut:
    """Score the cells in `labels`, as `annotate` would."""
    parts = []
    for number, table in labels.groupby("dataset"):
        cells = datasets[number]
        predictor = Predictor(
            model, GeneMatch.of(find_genes(model.genes, cells.var), len(cells.features))
        )
        parts += cells.map(partial(_score_rows, predictor, table.index.to_numpy()))
    return HeldOut(labels, model.hierarchy, Evidence.joined(parts))


def _score_rows(
    predictor: Predictor, rows: NDArray[np.intp], block: Block, start: int
) -> Evidence:
    return predictor(rows_within(rows, block, start)).evidence


def _outcomes(
    held: HeldOut, temperatures: Sequence[float], limit: float
) -> pd.DataFrame:
    """A row for each cell and level, with its true and its predicted label.

    `learnt` is false where the model had no such label to give.
    """
    evidence = held.evidence._replace(atypicality=held.evidence.atypicality - limit)
    tables = []
    for level, call in zip(LEVELS, held.calls(temperatures), strict=True):
        names, truth = getattr(held.hierarchy, level), held.labels[level]
        accepted = held.hierarchy.named(truth, names)
        table = held.labels[["group", "dataset"]].assign(
            truth=truth,
            predicted=np.array(names, object)[call.label],
            right=accepted[np.arange(len(truth)), call.label],
            entropy=call.entropy,
            high=evidence.confidence(call) == CONFIDENCES.index("high"),
            unknown=~evidence.known,
            learnt=accepted.any(axis=1),
            coarse=truth.isin(list(held.hierarchy.coarse)),
        )
        # A coarse broad label says nothing at the fine level.
        says = (level == "broad") | ~held.labels["broad"].isin(
            list(held.hierarchy.coarse)
        )
        tables.append(table[(truth != "") & says])
    return stacked(tables)

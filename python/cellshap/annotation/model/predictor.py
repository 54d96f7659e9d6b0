"""A model, matched to one data set's genes: the work done on each block of cells."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellshap.annotation.model.absent_genes import measured_shares
from cellshap.annotation.model.atypicality import Markers
from cellshap.annotation.model.confidence import Call
from cellshap.annotation.model.flags import Flags, is_cycle_gene
from cellshap.annotation.model.gene_matching import GeneMatch
from cellshap.annotation.model.model import Model
from cellshap.annotation.model.normalise import normalise
from cellshap.annotation.model.novelty import LIMIT, Likeness, Novelty, Profiles
from cellshap.cells import Block

Floats = NDArray[np.float32]
# With less of the usual counts measured, the classes differ much in their own shares.
_PANEL = 0.7


class Evidence(NamedTuple):
    """What is kept of each cell."""

    scores: Floats
    probabilities: Floats
    novelty: Floats
    atypicality: Floats
    cycling: NDArray[np.bool_]
    doublet: NDArray[np.bool_]

    @classmethod
    def joined(cls, parts: Sequence["Evidence"]) -> "Evidence":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def known(self) -> NDArray[np.bool_]:
        return self.novelty <= LIMIT

    def confidence(self, call: Call) -> NDArray[np.int8]:
        """By entropy, but at best medium for atypical cells, and low for Unknown ones."""
        at_best = np.where(self.known, self.atypicality > 0, 2)
        return np.asarray(np.maximum(call.confidence, at_best), np.int8)


class Prediction(NamedTuple):
    values: Block
    fine: NDArray[np.intp]
    evidence: Evidence


class Predictor:
    """Small and picklable, so that it can run on other machines."""

    def __init__(self, model: Model, match: GeneMatch) -> None:
        self.found = match.found
        self.classifier = model.classifier(self.found)
        self._match, self._is_used = match, model.is_used
        self._coverage = float(model.genes["share"][self.found].sum())
        self._coverage_by_class = None
        if model.info["imputes"] and self._coverage < _PANEL:
            self._coverage_by_class = measured_shares(
                model.means, model.detected, self.found
            )
        self._hierarchy = model.hierarchy
        self._temperatures = model.info["temperatures"]
        self._profiles = Profiles(model.means, self.found & self._is_used)
        self._markers = Markers(model.weights, model.detected, self.found)
        self._trends = model.atypicality_trends
        self._limit = model.info["typical_limit"]
        roles = model.genes["role"].to_numpy(str)
        self._novelty = Novelty(
            model.means, model.novelty_trend, roles, self._is_used, self.found
        )
        self._flags = Flags(
            model.means * self.found[:, None],
            self._hierarchy.parent,
            is_cycle_gene(model.genes),
        )

    def __call__(self, block: Block) -> Prediction:
        counts = self._match.counts(block)
        values, scores, probabilities = self._classify(counts, self._coverage)
        if self._coverage_by_class is not None:
            # A panel holds more of some types' RNA than of others'.
            coverage = (probabilities * self._coverage_by_class).sum(axis=1)
            values, scores, probabilities = self._classify(counts, coverage)
        broad, fine = self._hierarchy.calls(probabilities)
        likeness = self._profiles.compare(values, fine.label)
        evidence = Evidence(
            scores,
            probabilities,
            self._novelty.scores(values, fine.label, likeness, broad.entropy),
            self._atypicality(values, fine.label, likeness),
            *self._flags(values, fine.label),
        )
        return Prediction(values, fine.label, evidence)

    def _classify(
        self, counts: Block, coverage: float | Floats
    ) -> tuple[Block, Floats, Floats]:
        values = normalise(counts, self._is_used, coverage)
        scores = self.classifier.scores(values)
        return values, scores, self._hierarchy.probabilities(scores, self._temperatures)

    def _atypicality(
        self, values: Block, classes: NDArray[np.intp], likeness: Likeness
    ) -> Floats:
        if self._trends is None:
            return np.full(len(classes), np.nan, np.float32)
        measures = self._markers.measures(values, classes, likeness)
        return measures.atypicality(self._trends, classes) - np.float32(self._limit)

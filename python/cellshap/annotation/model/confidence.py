"""From class scores to probabilities, labels and how sure they are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import optimize
from scipy.special import softmax

Floats = NDArray[np.float32]
Coarse = Mapping[str, Sequence[str]]  # given labels that stand for several classes
# The paper's levels of normalised entropy.
HIGH, LOW = 0.05, 0.3
CONFIDENCES = ["high", "medium", "low"]
_TINY = np.float32(1e-30)
_MISLABELLED = 0.01


class Call(NamedTuple):
    """Each cell's label at one level, as a position among that level's labels."""

    label: NDArray[np.intp]
    probability: Floats
    entropy: Floats

    @property
    def confidence(self) -> NDArray[np.int8]:
        """Positions in CONFIDENCES."""
        return (self.entropy >= HIGH).astype(np.int8) + (self.entropy > LOW)


@dataclass(frozen=True)
class Hierarchy:
    """Broad labels, and the fine labels, which are listed parent by parent."""

    broad: list[str]
    fine: list[str]
    parent: NDArray[np.intp]
    coarse: Coarse

    @classmethod
    def of(cls, classes: pd.DataFrame, coarse: Coarse | None = None) -> "Hierarchy":
        parent, broad = pd.factorize(classes["broad"])
        return cls(list(broad), list(classes["fine"]), parent, coarse or {})

    def allowed(self, broad: Any, fine: Any) -> NDArray[np.bool_]:
        """The fine classes that each cell may be, going by its given labels."""
        parents = [self.broad[at] for at in self.parent]
        # A coarse label may stand for classes with subtypes and for classes without.
        by_fine = self.named(fine, self.fine) | self.named(fine, parents)
        has_fine = by_fine.any(axis=1, keepdims=True)
        return np.asarray(np.where(has_fine, by_fine, self.named(broad, parents)))

    def named(self, labels: Any, names: list[str]) -> NDArray[np.bool_]:
        """Cells by `names`: those that each cell's label is, or stands for."""
        codes, kinds = pd.factorize(np.asarray(labels, object))
        table = [np.isin(names, list(self.coarse.get(kind, [kind]))) for kind in kinds]
        return np.asarray(np.array(table, bool).reshape(-1, len(names))[codes])

    def totals(self, fine: Floats) -> Floats:
        """Cells by broad labels, from cells by fine labels."""
        columns = np.zeros((len(self.broad), len(fine)), fine.dtype)
        for at, parent in enumerate(self.parent):
            columns[parent] += fine[:, at]
        return columns.T

    def probabilities(self, scores: Floats, temperatures: Any) -> Floats:
        """Of each fine label, with one temperature between broad labels and one within.

        With p = softmax(scores), a broad label has P ∝ (Σ its p)^(1 / between), which its
        fine labels share as p^(1 / within): temperature scaling (Guo et al. 2017).
        """
        between, within = np.asarray(temperatures, np.float32)
        plain = softmax(np.asfortranarray(scores), axis=1) + _TINY
        broad = softmax(np.log(self.totals(plain)) / between, axis=1)
        fine = plain ** (1 / within) + _TINY
        return np.asarray(
            fine * (broad / self.totals(fine)).T[self.parent].T, np.float32
        )

    def calls(self, probabilities: Floats) -> tuple[Call, Call]:
        """The likeliest broad label, and the likeliest fine label within it."""
        totals = self.totals(probabilities)
        broad = totals.argmax(axis=1)
        fine = (probabilities * (self.parent == broad[:, None])).argmax(axis=1)
        return _call(totals, broad), _call(probabilities, fine)


def _call(probabilities: Floats, label: NDArray[np.intp]) -> Call:
    """Entropy is -Σ p log p / log(number of labels), as in Shasha et al. (2021)."""
    entropy = -(probabilities * np.log(probabilities + _TINY)).sum(axis=1)
    entropy /= np.log(max(probabilities.shape[1], 2))
    chosen = probabilities[np.arange(len(label)), label]
    return Call(label, chosen.clip(0, 1), entropy.clip(0, 1))


def calibrate(
    held_out: list[tuple[Hierarchy, Floats, NDArray[np.bool_]]],
) -> list[float]:
    """The temperatures under which held-out labels are likeliest, each group alike.

    They minimise the groups' mean of -log(P(given label) + 0.01), which forgives wrong
    labels. Each item is a group's classes, scores, and what its cells may be.
    """

    def loss(logs: NDArray[np.float64]) -> float:
        total = 0.01 * float(logs @ logs)  # keeps a temperature that nothing tests at 1
        for hierarchy, scores, allowed in held_out:
            right = (hierarchy.probabilities(scores, np.exp(logs)) * allowed).sum(
                axis=1
            )
            total -= np.log(right + _MISLABELLED).mean() / len(held_out)
        return total

    fit = optimize.minimize(
        loss, [0.1, 0.1], method="Powell", bounds=[(-0.7, 1.4)] * 2, tol=0.01
    )
    return [round(float(value), 2) for value in np.exp(fit.x)]

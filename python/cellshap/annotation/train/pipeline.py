"""Train, evaluate and calibrate a model on labelled data sets."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from numbers import Integral

import numpy as np
import pandas as pd

from cellshap import progress, threads
from cellshap.annotation.model.confidence import Coarse
from cellshap.annotation.model.gene_matching import require_counts
from cellshap.annotation.model.model import Model
from cellshap.annotation.train import folds
from cellshap.annotation.train.class_weights import checked_prior
from cellshap.annotation.train.coarse_labels import coarse_labels
from cellshap.annotation.train.cross_validation import best_settings
from cellshap.annotation.train.description import described
from cellshap.annotation.train.evaluation import evaluated
from cellshap.annotation.train.fitting import Settings
from cellshap.annotation.train.given_labels import given_labels
from cellshap.annotation.train.learning import FEWEST_CELLS, learn, learnable_classes
from cellshap.annotation.train.training_set import Reference, collect
from cellshap.base import caution_table
from cellshap.cells import Cells
from cellshap.errors import Caution, InputError, listing

_SAME_SAMPLES = Caution(
    "same_samples",
    "The held-out cells come from the same samples as the training cells, so the model "
    "will do worse on new ones. Add data sets, or set `groups`.",
)
_UNCALIBRATED = Caution(
    "uncalibrated", "The model was not evaluated, so its confidence is not calibrated."
)


@dataclass(frozen=True)
class Options:
    """See `cellshap.train`."""

    labels: Sequence[str]
    groups: str | None
    coarse: Coarse | None
    prior: Mapping[str, float]
    truth: Sequence[str] | None
    n_genes: int
    genes: pd.DataFrame
    ontology: Mapping[str, str]
    search: int
    evaluate: bool | str

    def __post_init__(self) -> None:
        for option, least in ("n_genes", 10), ("search", 0):
            value = getattr(self, option)
            if not isinstance(value, Integral) or value < least:
                raise InputError(
                    f"`{option}` is {value!r}. Give a whole number, {least} or more."
                )


def train_model(
    real: Mapping[str, Cells],
    drawn: Mapping[str, Cells],
    options: Options,
    rng: np.random.Generator,
) -> Model:
    """A model of `real` cells, and of cells `drawn` from profiles, which are not scored."""
    datasets = {**real, **drawn}
    given = _read_labels(real, drawn, options)
    coarse = coarse_labels(given, options.coarse)
    by_fifths = given["scored"].any() and not folds.testable_groups(given, coarse)
    if by_fifths:
        given = folds.by_fifths(given, rng)
    reference = _read_cells(datasets, given, coarse, options, rng)

    seed = int(rng.integers(2**31))
    settings, trials = best_settings(
        reference, options.n_genes, options.search, seed, rng
    )
    model, trained_without = _fit(reference, options.n_genes, settings, seed)
    model = described(model, datasets, given, reference, options.ontology)
    model = evaluated(model, trained_without, list(datasets.values()), given)

    held_out, cautions = _how_tested(bool(trained_without), by_fifths, options.groups)
    chosen: dict[str, object] = {
        "labels": list(options.labels),
        "groups": options.groups,
        "truth": options.truth and list(options.truth),
        "prior": dict(reference.prior),
    }
    chosen |= {"n_genes": int(options.n_genes), **asdict(settings)}
    info = model.info | {"held_out": held_out, "settings": chosen}
    return replace(model, info=info, trials=trials, cautions=caution_table(cautions))


def _read_labels(
    real: Mapping[str, Cells], drawn: Mapping[str, Cells], options: Options
) -> pd.DataFrame:
    for cells in real.values():
        require_counts(cells)
    scored = dict.fromkeys(real, options.evaluate) | dict.fromkeys(drawn, False)
    datasets = {**real, **drawn}
    return given_labels(datasets, options.labels, options.groups, scored, options.truth)


def _read_cells(
    datasets: Mapping[str, Cells],
    given: pd.DataFrame,
    coarse: Coarse,
    options: Options,
    rng: np.random.Generator,
) -> Reference:
    prior = checked_prior(options.prior, given)
    with progress.stage("Reading training cells"):
        reference = collect(datasets, given, coarse, prior, options.genes, rng)
    if learnable_classes(reference.obs, coarse)["broad"].nunique() < 2:
        raise InputError(
            f"Training needs two labels with {FEWEST_CELLS} cells each, and "
            f"{options.labels[0]!r} has {listing(given['broad'].unique())} on "
            f"{len(given):,} cells. Label more cells or, if the rows are means or bulk "
            "samples, give them as `profiles`."
        )
    return reference


def _fit(
    reference: Reference, n_genes: int, settings: Settings, seed: int
) -> tuple[Model, dict[str, Model]]:
    """The model of all cells, and one without each group that can be tested."""
    tested = folds.testable_groups(reference.obs, reference.coarse)

    def without(group: str | None) -> Model:
        rest = reference.where(reference.obs["group"] != group)
        return learn(rest, n_genes, settings, seed)

    with progress.stage("Training"):
        fits = threads.ordered_map(without, [None, *tested])
        model, *others = progress.track(fits, 1 + len(tested))
    return model, dict(zip(tested, others, strict=True))


def _how_tested(
    is_tested: bool, by_fifths: bool, groups: str | None
) -> tuple[str, list[Caution]]:
    if not is_tested:
        return "nothing", [_UNCALIBRATED]
    if by_fifths:
        return "each fifth of the cells", [_SAME_SAMPLES]
    return f"each {groups or 'data set'}", []

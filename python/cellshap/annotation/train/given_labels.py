"""The labels that users train on, checked."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from cellshap.cells import Cells, columns
from cellshap.errors import InputError, listing
from cellshap.terms import UNKNOWN

_NO_LABEL = {
    UNKNOWN.lower(),
    "unlabelled",
    "unlabeled",
    "unassigned",
    "nan",
}
_MOST_LABELS = 300


def given_labels(
    datasets: Mapping[str, Cells],
    labels: Sequence[str],
    groups: str | None,
    scored: Mapping[str, bool | str],
    truth: Sequence[str] | None = None,
) -> pd.DataFrame:
    """A row for each labelled cell, indexed by its row number in its data set.

    The columns are `dataset` (a position), `group`, `broad`, `fine` and `scored`,
    which each data set has for all its cells, for none, or by a column. Cells are scored
    against `true_broad` and `true_fine`, which are from `truth` or else from `labels`.
    """
    if len(labels) not in (1, 2):
        raise InputError(
            f"`labels` names {len(labels)} columns. Give one, or two with the coarser first."
        )
    if truth is not None and len(truth) != len(labels):
        raise InputError("`truth` needs one column for each column of `labels`.")
    tables = []
    for number, (name, cells) in enumerate(datasets.items()):
        try:
            table = _one_dataset(cells.obs, name, labels, groups, scored[name])
            table = _with_truth(table, cells.obs, truth if scored[name] else None)
        except InputError as error:
            raise InputError(f"In {name!r}: {error}") from error
        tables.append(table.assign(dataset=number))
    table = pd.concat(tables)
    for level, column in zip(("broad", "fine"), labels, strict=False):
        # Refuses labels that data sets spell differently.
        columns.labels(
            table[[level]].set_axis([column], axis=1), column, "labels", _MOST_LABELS
        )
    # A fine label that only repeats a broad one with subtypes says nothing more.
    divided = table["broad"][(table["fine"] != "") & (table["fine"] != table["broad"])]
    for broad, fine in ("broad", "fine"), ("true_broad", "true_fine"):
        repeats = (table[fine] == table[broad]) & table[broad].isin(divided)
        table[fine] = table[fine].mask(repeats, "")
    _require_nested(table, labels)
    return table


def _one_dataset(
    obs: pd.DataFrame,
    name: str,
    labels: Sequence[str],
    groups: str | None,
    scored: bool | str,
) -> pd.DataFrame:
    broad = _texts(obs, labels[0])
    fine = _texts(obs, labels[-1])
    table = pd.DataFrame(
        {"group": name, "broad": broad, "fine": fine, "scored": bool(scored)}
    )
    # Cells that are never held out, as those of profiles, need no group.
    if groups is not None and (scored or groups in obs):
        table["group"] = np.asarray(columns.labels(obs, groups, "groups"), object)
        if table["group"][broad != ""].isna().any():
            raise InputError(
                f"Some labelled cells have no {groups!r}. Fill in `groups`."
            )
    if isinstance(scored, str):
        flags = columns.column(obs, scored, "evaluate")
        if not pd.api.types.is_bool_dtype(flags):
            raise InputError(
                f"`evaluate` names {scored!r}. It must hold true or false."
            )
        table["scored"] = flags.to_numpy(bool, na_value=False)
    if (broad == "").all():
        raise InputError(f"No cell has a usable label in {labels[0]!r}. Leave it out.")
    return table[broad != ""]


def _with_truth(
    table: pd.DataFrame, obs: pd.DataFrame, truth: Sequence[str] | None
) -> pd.DataFrame:
    broad, fine = table["broad"], table["fine"]
    if truth is not None:
        broad, fine = (_texts(obs, truth[at], "truth")[table.index] for at in (0, -1))
    scored = table["scored"] & (broad != "")
    return table.assign(true_broad=broad, true_fine=fine, scored=scored)


def _texts(obs: pd.DataFrame, column: str, option: str = "labels") -> pd.Series:
    """Labels, with blanks for those that are missing or of the lowest quality."""
    found = columns.labels(obs, column, option, _MOST_LABELS)
    names = ["" if name.lower() in _NO_LABEL else name for name in found.categories]
    texts = pd.Series(np.array([*names, ""], object)[found.codes], dtype=str)
    if (quality := obs.get(f"{column}_quality")) is not None:
        texts[
            (pd.to_numeric(quality, errors="coerce") == 1).to_numpy(
                bool, na_value=False
            )
        ] = ""
    return texts


def _require_nested(table: pd.DataFrame, labels: Sequence[str]) -> None:
    pairs = table[["broad", "fine"]].drop_duplicates()
    pairs["fine"] = pairs["fine"].where(pairs["fine"] != "", pairs["broad"])
    for fine, parents in pairs.drop_duplicates().groupby("fine")["broad"]:
        if len(parents) > 1:
            raise InputError(
                f"The label {fine!r} of {labels[-1]!r} occurs under {listing(parents)} of "
                f"{labels[0]!r}. Put the coarser column first in `labels`, and keep "
                "each fine label within one broad label."
            )

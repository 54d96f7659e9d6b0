"""What annotations, gatings and models have in common."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from cellshap.store import Stored
from cellshap.terms import UNKNOWN

LEVELS = ("broad", "fine")


@dataclass(repr=False, eq=False, kw_only=True)
class Described(Stored):
    """Stored tables that can say what they hold."""

    def sentences(self) -> list[str]:
        """The answer in plain words."""
        raise NotImplementedError

    def _overview(self) -> pd.DataFrame:
        raise NotImplementedError

    def summary(self) -> str:
        """A few sentences, the main table, and any notes and cautions."""
        table = self._overview().to_string(index=False, float_format="{:.3f}".format)
        remarks = [f"Note: {note}" for note in self.info["notes"]]
        remarks += [f"Caution: {caution}" for caution in self.info["cautions"]]
        return "\n\n".join(
            filter(None, ["\n".join(self.sentences()), table, "\n".join(remarks)])
        )

    def __repr__(self) -> str:
        return self.summary()

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML file that works offline."""
        from cellshap.report import write_report

        write_report(self, path)


@dataclass(repr=False, eq=False, kw_only=True)
class Labelled(Described):
    """Labels for each cell of a data set, and a table that counts them."""

    cells: pd.DataFrame
    labels: pd.DataFrame

    def __post_init__(self) -> None:
        # Files keep no index, so the names are a column too.
        if isinstance(self.cells.index, pd.RangeIndex):
            self.cells.index = pd.Index(self.cells["cell"]).rename(None)

    def add_to(self, obs: pd.DataFrame, prefix: str) -> None:
        """Write the columns of `cells` into `obs`, as `prefix_broad` and so on."""
        for name, values in self.cells.drop(columns="cell").items():
            obs[f"{prefix}_{name}"] = values.array.copy()

    def _commonest(self) -> str:
        broad = self.labels[self.labels["level"] == "broad"]
        top = broad[broad["label"] != UNKNOWN].nlargest(4, "n_cells")
        return ", ".join(f"{row.label} ({row.share:.0%})" for row in top.itertuples())


def stacked(tables: Iterable[pd.DataFrame]) -> Any:
    """One table from one for each level."""
    both = pd.concat(dict(zip(LEVELS, tables, strict=False)), names=["level", None])
    return both.reset_index("level").reset_index(drop=True)

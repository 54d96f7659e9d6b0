"""The shipped model's held-out figures on tissues, mouse and blood.

Run as `python -m benchmarks.annotator.tissues`. It reads what `scripts.build_model`
measured with each study held out, and adds the labelled cells that it never trains on.
"""

import pandas as pd

import cellshap
from benchmarks.annotator.data import print_frame
from benchmarks.common import data_dir
from cellshap.annotation.model.model import shipped_model
from scripts.model_recipe import tissues

_NOT_IN_BLOOD = [
    "Macrophage",
    "Neutrophil",
    "Mast",
    "Erythroid",
    "Epithelial",
    "Endothelial",
    "Stromal",
]


def outcomes() -> pd.DataFrame:
    """A row for each held-out cell and level. Unknown counts as wrong."""
    table = shipped_model().outcomes
    cells = table.loc[table.index.repeat(table["n_cells"])].drop(columns="n_cells")
    cells = pd.concat([cells, _never_trained_on()], ignore_index=True)
    cells["predicted"] = cells["predicted"].mask(cells["unknown"], "Unknown")
    cells["right"] &= ~cells["unknown"] | (cells["truth"] == "Neural")
    kinds = dict.fromkeys(tissues.HUMAN, "tissue") | dict.fromkeys(
        tissues.MOUSE, "mouse"
    )
    return cells.assign(kind=cells["dataset"].map(kinds).fillna("blood"))


def _never_trained_on() -> pd.DataFrame:
    """Neural cells, which should be Unknown, and ILCs, which are always wrong."""
    tables = []
    for name in [*tissues.HUMAN, *tissues.MOUSE]:
        adata = tissues.read(data_dir() / "annotate", name)
        obs = adata.obs
        if (rows := obs["given"].notna() & obs["broad"].isna()).any():
            found = cellshap.annotate(adata[rows]).cells
            truth = obs["given"][rows]
            table = {
                "group": obs["study_group"][rows].astype(str),
                "truth": truth,
                "predicted": found["broad"].astype(str),
                "right": found["broad"].astype(str)
                == truth.replace("Neural", "Unknown"),
                "high": found["broad_confidence"] == "high",
                "unknown": found["broad"] == "Unknown",
            }
            tables.append(pd.DataFrame(table).assign(level="broad", dataset=name))
    return pd.concat(tables)


def summary(cells: pd.DataFrame, by: list[str], level: str = "broad") -> pd.DataFrame:
    cells = cells[cells["level"] == level]
    cells = cells.assign(
        wrong_of_high=(~cells["right"]).astype(float).where(cells["high"]),
        tissue_class=cells["predicted"].isin(_NOT_IN_BLOOD),
    )
    return cells.groupby(by).agg(
        cells=("right", "size"),
        accuracy=("right", "mean"),
        high=("high", "mean"),
        wrong_of_high=("wrong_of_high", "mean"),
        unknown=("unknown", "mean"),
        tissue_class=("tissue_class", "mean"),
    )


def by_label(cells: pd.DataFrame, level: str) -> pd.DataFrame:
    """Precision leaves out the right calls on cells with only a coarse label."""
    cells = cells[cells["level"] == level]
    table = cells.groupby("truth")["right"].agg(cells="size", recall="mean")
    judged = cells[~cells["right"] | (cells["truth"] == cells["predicted"])]
    return table.assign(precision=judged.groupby("predicted")["right"].mean())


def blood_studies(cells: pd.DataFrame) -> pd.DataFrame:
    """Accuracy in each study, less the CD34+ library, which holds many mature cells.

    The lymphoma's gated memory CD4 T cells hold Tregs, which only the last column accepts.
    """
    blood = cells[(cells["kind"] == "blood") & (cells["truth"] != "Progenitor")]
    is_excused = blood.eval(
        "group == '10x_malt' and truth == 'Memory CD4 T' and predicted == 'Treg'"
    )
    lenient = blood.assign(right=blood["right"] | is_excused)
    table = blood.pivot_table("right", "group", "level")
    table["fine, Treg accepted"] = lenient.pivot_table("right", "group", "level")[
        "fine"
    ]
    return pd.concat([table, table.agg(["median", "mean"])])


def main() -> None:
    cells = outcomes()
    print_frame(summary(cells, ["kind"]))
    print_frame(summary(cells, ["kind"], "fine").rename_axis("Fine labels"))
    print_frame(summary(cells, ["kind", "group"]))
    rest = cells[~cells["group"].isin(["vangalen2019", "tosti2021"])]
    print_frame(
        summary(rest, ["kind"]).rename_axis("Without the marrow and the nuclei")
    )
    print_frame(blood_studies(cells))
    for kind, own in cells.groupby("kind"):
        for level in ("broad", "fine"):
            print_frame(by_label(own, level).rename_axis(f"{kind}, {level}"))


if __name__ == "__main__":
    main()

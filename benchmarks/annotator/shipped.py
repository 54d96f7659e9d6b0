"""The shipped model on data that it has not seen, and the gates against published labels.

Run as `python -m benchmarks.annotator.shipped`.
"""

import anndata
import numpy as np
import pandas as pd

import cellshap
from benchmarks.annotator import data
from benchmarks.common import data_dir, print_table
from cellshap.annotation.train.metrics import macro_f1

_PUBLISHED_GATES = {
    "B cells": "B",
    "CD4+ T cells": "CD4 T",
    "CD8+ T cells": "CD8 T",
    "NK cells": "NK",
    "CD14+ monocytes": "Monocyte",
    "CD16+ monocytes": "Monocyte",
    "Dendritic cells": "DC",
}
_MARROW = {
    "B Cells": "B",
    "Plasma cells": "Plasma cell",
    "CD4+ T Cells": "CD4 T",
    "CD8+ T Cells": "CD8 T",
    "NK Cells": "NK",
    "BM Monocytes": "Monocyte",
    "PBMC Monocytes": "Monocyte",
    "Dendritic cells": "DC",
    "Plasmacytoid dendritic cells": "Plasmacytoid DC",
    "Primitive": "Progenitor",
}


def read(name: str) -> anndata.AnnData:
    return anndata.read_h5ad(data_dir() / "annotate" / f"{name}.h5ad")


def kang() -> pd.DataFrame:
    rows = []
    for name, cells in data.degraded(data.kang()).items():
        found = cellshap.annotate(cells).cells["broad"].astype(str)
        for condition, truth in cells.obs.groupby("condition", observed=True)["broad"]:
            own = found[truth.index]
            figures = (
                (own == truth).mean(),
                macro_f1(truth, own),
                (own == "Unknown").mean(),
            )
            rows.append((name, condition, *figures))
    return pd.DataFrame(
        rows, columns=["Kang", "condition", "accuracy", "macro-F1", "Unknown"]
    )


def kang_naive_cells() -> pd.DataFrame:
    """Whether the published naive CD4 cells that we call CD8 T express CD8 genes."""
    cells = data.kang()
    cells = cells[cells.obs["cell_type"] == "CD4 Naive T"]
    found = cellshap.annotate(cells).cells["broad"].rename("Kang's CD4 Naive T, called")
    has_cd8 = cells[:, ["CD8A", "CD8B"]].to_df().any(axis=1)
    table = has_cd8.groupby(found, observed=True).agg(["size", "mean"])
    return table.set_axis(["cells", "share with CD8A or CD8B"], axis=1).reset_index()


def marrow() -> pd.DataFrame:
    """Marrow and blood on a panel of 462 genes, from another platform (Triana 2021)."""
    cells = anndata.read_h5ad(data_dir() / "formats" / "h5ad" / "AML_citeseq.h5ad")
    truth = cells.obs["condensed_cell_type"].astype(object).map(_MARROW)
    found = cellshap.annotate(cells).cells[["broad", "fine"]].astype(str)
    right = found.eq(truth, axis=0).any(axis=1).groupby(truth.rename("Triana et al."))
    return right.agg(cells="size", right="sum").reset_index()


def brain_nuclei() -> pd.DataFrame:
    """Microglia are macrophages, and astrocytes Unknown (Velmeshev et al. 2019)."""
    cells = anndata.read_h5ad(data_dir() / "compare" / "brain_23_donors.h5ad")
    truth = cells.obs["cell_type"].map({"Microglia": "Macrophage", "AST-FB": "Unknown"})
    found = cellshap.annotate(cells).cells
    is_right = found["broad"].astype(str) == truth.astype(str)
    table = {
        "right": is_right,
        "wrong with high confidence": ~is_right & (found["broad_confidence"] == "high"),
    }
    by_type = pd.DataFrame(table).groupby(cells.obs["cell_type"], observed=True)
    return by_type.mean().reset_index()


def cancer_lines() -> pd.DataFrame:
    cells = cellshap.annotate(read("nonimmune_tian2019_lung_cell_lines")).cells
    shares = cells["broad"].value_counts(normalize=True)
    return shares.rename_axis("Lung cancer lines").reset_index(name="share")


def without_monocytes() -> pd.DataFrame:
    """The paper's test, training on one study and annotating another."""
    from sklearn.metrics import roc_auc_score

    training = read("rna_10x_pbmc_5prime")
    training = training[training.obs["author_label_broad"] != "mono"]
    model = cellshap.train(training, labels="author_label_broad", evaluate=False)
    query = read("rna_10x_pbmc3k")
    is_monocyte = query.obs["author_label"].str.contains("Mono").to_numpy(bool)
    is_taught = query.obs["author_label"].str.contains("T$|^B$|NK").to_numpy(bool)
    cells = cellshap.annotate(query, model=model).cells
    cells["Unknown"] = cells["broad"] == "Unknown"
    either = is_monocyte | is_taught
    rows = [
        (
            measure,
            np.mean(cells[measure][is_monocyte]),
            np.mean(cells[measure][is_taught]),
            roc_auc_score(is_monocyte[either], cells[measure][either]),
        )
        for measure in ("broad_entropy", "novelty", "Unknown")
    ]
    return pd.DataFrame(rows, columns=["Mean", "monocytes", "known classes", "AUC"])


def gates() -> pd.DataFrame:
    cells = read("panel_cite_10x_pbmc10k_protein_v3")
    published = cells.obs["author_label"].astype(object).map(_PUBLISHED_GATES)
    ours = cellshap.gate(cells).cells["broad"].astype(object)
    both = ours.notna() & published.notna()
    agreement = (ours[both] == published[both]).mean()
    return pd.DataFrame({"Labelled by both": [both.mean()], "agreement": [agreement]})


def main() -> None:
    measures = (
        kang,
        kang_naive_cells,
        marrow,
        brain_nuclei,
        cancer_lines,
        without_monocytes,
        gates,
    )
    for measure in measures:
        table = (
            measure()
            .astype(object)
            .map(lambda x: f"{x:.3f}" if isinstance(x, float | np.floating) else x)
        )
        print_table(table.columns, table.to_numpy())


if __name__ == "__main__":
    main()

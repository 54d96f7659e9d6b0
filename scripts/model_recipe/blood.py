"""The public data sets of blood, labelled in the model's own terms.

Each gets the columns `broad` and `fine`, and `scored`: true where the label came from
protein gates, sorting or the source's authors, and false where our RNA rules gave it.
"""

import warnings
from pathlib import Path

import anndata
import pandas as pd

import cellshap
from scripts.model_recipe.classes import BROAD, levels
from scripts.model_recipe.doubts import is_erythroid, n_shown
from scripts.model_recipe.rna_rules import label_by_rules

# The sources' own names for each class. Names that are not here stay unlabelled.
_SPELLINGS = {
    "B": ["B", "B cells", "b_cells"],
    "Naive B": ["bnaive", "B.Naive"],
    "Memory B": ["bmem", "B.Activated"],
    "CD4 T": ["CD4 T", "CD4 T cells", "cd4_t_helper"],
    "Naive CD4 T": ["cd4naive", "T.CD4.Naive", "naive_t"],
    "Memory CD4 T": ["cd4mem", "T.CD4.Memory", "memory_t", "Memory CD4 T"],
    "Treg": ["treg", "regulatory_t"],
    "CD8 T": ["CD8 T", "CD8 T cells", "cytotoxic_t"],
    "Naive CD8 T": ["cd8naive", "T.CD8.Naive", "naive_cytotoxic"],
    "Memory CD8 T": ["cd8mem", "cd8eff", "T.CD8.Effector"],
    "NK": ["NK", "nk", "NK cells", "cd56_nk"],
    "Monocyte": ["Mono", "cd14_monocytes"],
    "Classical monocyte": ["mono14", "Mono.CD14", "CD14+ Mono", "CD14+ Monocytes"],
    "Non-classical monocyte": [
        "mono16",
        "Mono.CD16",
        "FCGR3A+ Mono",
        "FCGR3A+ Monocytes",
    ],
    "DC": ["DC", "Dendritic Cells"],
    "Myeloid DC": ["adc", "DC.Myeloid"],
    "Plasmacytoid DC": ["pdc"],
    "Progenitor": ["cd34", "hsc"],
    "Platelet": ["mk", "Platelet", "Platelets", "Megakaryocytes"],
}
_GATED = [
    "cite_10x_malt10k_protein_v3",
    "cite_10x_pbmc10k_protein_v3_200cells",
    "cite_10x_pbmc1k_protein_v3",
    "cite_10x_pbmc1k_totalseqb_lt",
    "cite_mimitou2019_eccite_pbmc",
    "panel_cite_10x_pbmc10k_protein_v3",
]
_PUBLISHED = [
    "cite_swanson2021_teaseq_pbmc",
    "panel_rna_symphony_10x_pbmcs",
    "rna_10x_pbmc3k",
    "rna_10x_pbmc4k",
    "rna_10x_pbmc_5prime",
    "rna_hao2021_pbmc",
    "sorted_zheng2017",
    "sorted_zheng2017_more_8k_genes",
]
_UNLABELLED = ["cite_reap_peterson2017_pbmc", "unlabelled_combat2022_pbmc"]
# The populations of this run overlap, but its valleys are plain in the histograms.
_THRESHOLDS = {"cite_10x_pbmc1k_totalseqb_lt": {"CD3": 4.2, "CD19": 4.7}}
# Symphony's cells come from the runs, or the donors, of three other groups.
_SYMPHONY_GROUPS = {
    "3pv1": "10x_pbmc3k_6k_v1",
    "3pv2": "10x_pbmc4k_8k_v2",
    "5p": "10x_pbmc_5prime",
}


def blood_datasets(folder: Path) -> dict[str, anndata.AnnData]:
    datasets = {}
    for name in [*_GATED, *_PUBLISHED, *_UNLABELLED]:
        adata = anndata.read_h5ad(folder / f"{name}.h5ad")
        # One file has its antibody counts among the genes, which would give labels away.
        adata = adata[:, ~adata.var_names.str.contains("TotalSeq")].copy()
        label = _gated(adata, name) if name in _GATED else _published(adata, name)
        scored = label.notna()
        if "symphony" in name:
            adata.obs["study_group"] = adata.obs["sample"].map(_SYMPHONY_GROUPS)
            scored[:] = False
        if not name.startswith(("panel", "cite_swanson")):
            label = label.fillna(label_by_rules(adata, name))
        adata.obs = adata.obs.assign(**levels(label), scored=scored)
        datasets[name] = adata
    return datasets


def _gated(adata: anndata.AnnData, name: str) -> pd.Series:
    # Labels from unclear gates are dropped below, so their caution is no news.
    with warnings.catch_warnings(action="ignore", category=cellshap.CellshapWarning):
        cells = cellshap.gate(adata, thresholds=_THRESHOLDS.get(name)).cells
    broad = cells["broad"].astype(object).where(cells["broad_quality"] > 1)
    # CD56 bright NK cells are too few to learn, so NK stays whole.
    has_fine = (cells["fine_quality"] > 1) & cells["fine"].isin(BROAD)
    return cells["fine"].astype(object).where(has_fine, broad)


def _published(adata: anndata.AnnData, name: str) -> pd.Series:
    obs = adata.obs
    if name in _UNLABELLED:
        return pd.Series(None, obs.index, dtype=object)
    given = obs["population" if "population" in obs else "author_label"].astype(object)
    ours = {theirs: label for label, names in _SPELLINGS.items() for theirs in names}
    label = given.map(ours).astype(object)
    if name == "rna_10x_pbmc4k":
        # Two published annotations of these cells disagree on many lymphocytes.
        second = obs["soupx_label"].map(
            {"T_CD4": "CD4 T", "T_CD8": "CD8 T", "NK": "NK"}
        )
        doubted = label.isin(["CD4 T", "CD8 T", "NK"]) & (
            label != second.astype(object)
        )
        return label.mask(doubted)
    if name.startswith("sorted"):
        # The bead-purified monocytes and progenitors hold dendritic cells too. Erythroid
        # progenitors have FCER1A as well.
        dendritic = (n_shown(adata, "FCER1A") > 0) & ~is_erythroid(adata)
        return label.mask(label.isin(["Monocyte", "Progenitor"]) & dendritic)
    return label

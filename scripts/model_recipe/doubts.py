"""What a cell teaches where its markers put its given label in doubt.

Sorted and gated populations are impure. Taken at their word, they teach that any memory
T cell may be a Treg, and that cells with CD1C or C1QA are monocytes. Held-out cells are
still scored against their given labels.
"""

import anndata
import numpy as np
import pandas as pd

from scripts.model_recipe.classes import levels

TAUGHT = ["taught_broad", "taught_fine"]

_TREG = "FOXP3 IL2RA IKZF2 RTKN2 CTLA4 TIGIT"
_DENDRITIC = "CD1C CD1E FCER1A CLEC10A CLEC9A FLT3 ENHO"
_MACROPHAGE = "C1QA C1QB C1QC APOE MRC1 FOLR2 TREM2 SELENOP"
_ERYTHROID = "KLF1 GATA1 CA1 AHSP APOC1 CNRIP1 HBD"


def n_shown(adata: anndata.AnnData, genes: str) -> np.ndarray:
    """How many of these genes each cell has a count of."""
    return np.ravel((adata.X[:, adata.var_names.isin(genes.split())] > 0).sum(axis=1))


def is_erythroid(adata: anndata.AnnData) -> np.ndarray:
    return n_shown(adata, _ERYTHROID) >= 2


def _is_other_t(adata: anndata.AnnData) -> pd.Series:
    """A CD4 T cell with both chains of CD8, or a CD8 T cell with only marks of CD4."""
    broad, chains = adata.obs["broad"], n_shown(adata, "CD8A CD8B")
    only_cd4 = (chains == 0) & (n_shown(adata, "CD4 CD40LG") > 0)
    return (broad == "CD4 T") & (chains == 2) | (broad == "CD8 T") & only_cd4


def with_taught_labels(adata: anndata.AnnData) -> anndata.AnnData:
    """The data set, with the columns `TAUGHT`."""
    obs = adata.obs
    label = obs["fine"].fillna(obs["broad"])
    unsure = (label == "Treg") & (n_shown(adata, _TREG) < 2)
    # The lymphoma's gates find no Tregs, yet many of its memory cells express FOXP3.
    unsure |= (label == "Memory CD4 T") & (obs["study_group"] == "10x_malt")
    unlike = (n_shown(adata, _DENDRITIC) >= 2) | (n_shown(adata, _MACROPHAGE) >= 3)
    # A CD34+ library holds the cells that atlases of marrow call early erythroid.
    is_cd34 = (label == "Progenitor") & (obs["study_group"] == "zheng2017")
    label = label.mask(unsure, "Memory CD4 T or Treg")
    label = label.mask(unlike & (obs["broad"] == "Monocyte"), "Myeloid")
    label = label.mask(_is_other_t(adata), "T")
    label = label.mask(is_cd34 & is_erythroid(adata), "Erythroid")
    adata.obs = obs.assign(**dict(zip(TAUGHT, levels(label).values(), strict=True)))
    return adata

"""Model-labelled cells: marker rules on RNA, for cells that no source labels.

They add donors, diseases and rare types to the training data, and are never scored.
A rule sees one data set only, so nothing passes from a held-out study to the others.
"""

import anndata
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize

_NEIGHBOURS = 12


def label_by_rules(adata: anndata.AnnData, name: str) -> pd.Series:
    """A label for each cell that plainly belongs to one class."""
    values = normalize(sparse.csr_array(adata.X, dtype=np.float32), "l1") * 1e4
    graph = _neighbours(values.log1p())

    def own(genes: str) -> np.ndarray:
        """Counts per 10,000, summed over genes."""
        return values @ adata.var_names.isin(genes.split())

    def near(genes: str) -> np.ndarray:
        return graph @ own(genes)

    t, b = near("CD3D CD3G"), near("MS4A1 CD79A")
    myeloid, killer = near("CST3 LST1 TYMP"), near("NKG7 GNLY")
    is_t = (t > 5) & (b < 2) & (myeloid < 5)
    is_b = (b > 8) & (t < 1.5) & (myeloid < 5) & (killer < 5)
    is_myeloid = (myeloid > 15) & (t < 1.5) & (b < 2) & (killer < 8)
    is_nk = (near("KLRF1") > 1.5) & (killer > 30) & (t < 2) & (myeloid < 5) & (b < 2)
    dendritic = near("FCER1A CD1C CLEC10A CLEC9A")
    is_monocyte = is_myeloid & (dendritic < 2)
    cd8 = near("CD8A CD8B")
    is_cd4, is_cd8 = (cd8 < 0.6) & (near("CD4 CD40LG") > 0.7), cd8 > 6
    if "peterson" in name:
        # CD3 failed to stain in this study, but CD4 and CD8 divide its T cells.
        protein = adata.obsm["protein"]
        cd4_tags = protein.filter(regex="^CD4_").sum(axis=1).to_numpy()
        cd8_tags = protein.filter(regex="^CD8a?_").sum(axis=1).to_numpy()
        is_cd4 = (cd4_tags > 30) & (cd8_tags < 60)
        is_cd8 = (cd8_tags > 200) & (cd4_tags < 10)
    resting, seasoned = near("CCR7 LEF1"), near("S100A4 CCL5")
    naive_t, memory_t = seasoned < 2 * resting, seasoned > 5 * resting + 8
    naive_b, memory_b = near("TCL1A"), near("TNFRSF13B CD27 AIM2")
    rules = {
        "Platelet": (own("PPBP PF4") > 150) & (own("CST3 LYZ CD3D NKG7 CD79A") < 40),
        "Plasmacytoid DC": (own("LILRA4 CLEC4C IL3RA SERPINF1") > 8)
        & (near("LILRA4 CLEC4C") > 2),
        "Plasma cell": (own("MZB1 TNFRSF17 DERL3") > 8)
        & (own("TNFRSF17") > 0)
        & (own("XBP1 FKBP11 SEC11C") > 5)
        & (own("MS4A1 GZMB") < 5),
        "Myeloid DC": is_myeloid & (dendritic > 7) & (own("CD14 FCGR3A") < 4),
        "Non-classical monocyte": is_monocyte
        & (near("FCGR3A") > 8)
        & (near("CD14") < 2),
        "Classical monocyte": is_monocyte
        & (near("FCGR3A") < 2)
        & (near("S100A8") > 15),
        "Monocyte": is_monocyte,
        "NK": is_nk,
        "Naive B": is_b & (naive_b > 4) & (memory_b < 1),
        "Memory B": is_b & (naive_b < 1) & (memory_b > 2),
        "B": is_b,
        "Naive CD8 T": is_t & is_cd8 & naive_t,
        "Memory CD8 T": is_t & is_cd8 & memory_t,
        "Naive CD4 T": is_t & is_cd4 & naive_t,
        "Treg": is_t & (own("FOXP3") > 0) & (own("CD8A CD8B CCL5") == 0),
        "Memory CD4 T": is_t & is_cd4 & memory_t & (near("FOXP3") < 0.2),
        "CD8 T": is_t & is_cd8,
        "CD4 T": is_t & is_cd4,
    }
    label = np.select(list(rules.values()), list(rules), "")
    return pd.Series(label, adata.obs_names, dtype=object).where(label != "")


def _neighbours(logs: sparse.csr_array) -> sparse.csr_array:
    """A matrix that averages over each cell's neighbours."""
    mean = logs.mean(axis=0)
    dispersion = ((logs * logs).mean(axis=0) - mean**2) / (mean + 0.05)
    variable = logs[:, np.argsort(-dispersion)[:1500]].toarray()
    axes = PCA(25, random_state=0).fit_transform(variable)
    return kneighbors_graph(axes, _NEIGHBOURS, include_self=True) / _NEIGHBOURS

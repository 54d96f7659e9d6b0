"""Simulated cells: blood cells, changed as activation or a tissue is known to change them.

The public data are nearly all resting blood, where a class can be told by a few markers
that it loses elsewhere. These cells are trained on, with the study that they came from,
and are never scored.
"""

from typing import NamedTuple

import anndata
import numpy as np
import pandas as pd
from scipy import sparse

from scripts.model_recipe.sources import levels


class State(NamedTuple):
    labels: list[str]  # of the cells that can enter it
    up: str
    down: str
    becomes: str | None = None  # the new label, if the old one no longer holds


# A response that several classes share must be given to them all, or the model would
# take it for a mark of one.
_INFLAMMATION = """IL1B IL1RN IL6 TNF CXCL2 CXCL3 CXCL8 CCL2 CCL3 CCL4 CCL20 SOD2 PTGS2 PLAUR
TIMP1 FTH1 CD83 BIRC3 IL7R"""
STATES = {
    "mature DC": State(
        ["Myeloid DC", "DC"],
        up=f"""CCR7 LAMP3 FSCN1 CCL17 CCL19 CCL22 MARCKSL1 CD40 CD80 CD86 CD274 IDO1 EBI3
        IL4I1 RELB TRAF1 LAD1 CSF2RA TXN {_INFLAMMATION}""",
        down="""FCER1A CD1C CD1E CLEC10A CLEC9A CPVL CD33 FCGR2B MS4A6A MNDA AIF1 LST1
        TYROBP FCER1G LYZ CTSS FCGRT HLA-DMA HLA-DMB""",
    ),
    "activated pDC": State(
        ["Plasmacytoid DC"],
        up="CCR7 CD83 CD40 CD80 CD86 CD274 BIRC3 LAMP3 CCL3 CCL4 TNF",
        down="LILRA4 CLEC4C PLD4 FCER1A PTCRA SCT",
    ),
    "macrophage": State(
        ["Classical monocyte", "Non-classical monocyte", "Monocyte"],
        up="""C1QA C1QB C1QC APOE APOC1 CD68 CD163 MRC1 MSR1 MS4A4A FOLR2 TREM2 GPNMB SPP1
        CTSB CTSD CTSL LGMN RNASE1 SELENOP FTL CD74 HLA-DRA HLA-DRB1 HLA-DPA1 HLA-DPB1""",
        down="FCN1 S100A8 S100A9 S100A12 VCAN SELL LYZ CFP LST1 CSF3R",
        becomes="Monocyte",
    ),
    "inflamed myeloid cell": State(
        [
            "Classical monocyte",
            "Non-classical monocyte",
            "Monocyte",
            "Myeloid DC",
            "DC",
        ],
        up=_INFLAMMATION,
        down="FCN1 MNDA MS4A6A CSF1R CCR2 LYZ CST3 AIF1 PYCARD",
    ),
    "plasma cell": State(
        ["Memory B", "B"],
        up="MZB1 XBP1 JCHAIN DERL3 SSR4 FKBP11 SEC11C TNFRSF17 SDC1 PRDM1 CD38 CD27 ITM2C",
        down="""MS4A1 BANK1 CD19 CD22 CD37 CD52 CD79B LTB TCL1A IGHD CD74 HLA-DRA HLA-DRB1
        HLA-DPA1 HLA-DPB1 HLA-DQA1 HLA-DQB1""",
        becomes="Plasma cell",
    ),
    "activated B": State(
        ["Naive B", "Memory B", "B"],
        up="CD83 CD86 CD40 CCR7 MYC NME1 BIRC3 TRAF1 CCL22 EBI3 BCL2A1",
        down="IGHD TCL1A SELL CD79B VPREB3 LTB",
    ),
    "activated or exhausted T": State(
        ["Memory CD4 T", "Memory CD8 T"],
        up="""PDCD1 LAG3 HAVCR2 TIGIT CTLA4 TOX CXCL13 ICOS TNFRSF9 TNFRSF18 DUSP4 RGS1 CREM
        SRGN ITGAE CXCR6 CD38 CD74 HLA-DRA HLA-DRB1 GZMB IFNG""",
        down="IL7R TCF7 LEF1 CCR7 SELL KLF2 S1PR1 S1PR5 KLRG1 CX3CR1 FGFBP2 LTB",
    ),
    "tissue NK": State(
        ["NK"],
        up="XCL1 XCL2 KLRC1 GZMK NCAM1 AREG RGS1 CREM ITGA1 CXCR6 TNFRSF18",
        down="FCGR3A FGFBP2 SPON2 CX3CR1 S1PR5 GZMH GZMB PRF1",
    ),
}
# Cells of a data set that enter each state: a share of many, and all of a few.
_SHARE, _FEW = 0.1, 60
# Of a cell's counts, what a gene that is switched on typically holds.
_LEVEL = 5e-4
_GENES_THAT_FOLLOW = 0.8


def with_states(adata: anndata.AnnData, rng: np.random.Generator) -> anndata.AnnData:
    """The labelled data set, followed by changed copies of some of its cells."""
    label = adata.obs["fine"].fillna(adata.obs["broad"])
    parts = [adata]
    for state in STATES.values():
        able = np.flatnonzero(label.isin(state.labels))
        chosen = rng.permutation(able)[: max(_FEW, int(_SHARE * len(able)))]
        cells = adata[chosen].copy()
        cells.X = _changed(cells.X, state, adata.var_names, rng)
        cells.obs["scored"] = False
        if state.becomes:
            cells.obs = cells.obs.assign(
                **levels(pd.Series(state.becomes, cells.obs_names))
            )
        parts.append(cells)
    return anndata.concat(parts, index_unique="-", merge="same")


def _changed(
    counts: sparse.csr_matrix, state: State, names: pd.Index, rng: np.random.Generator
) -> sparse.csr_matrix:
    genes = np.flatnonzero(names.isin(f"{state.up} {state.down}".split()))
    before = counts[:, genes].toarray().astype(np.int64)
    strength = rng.uniform(0.5, 1, (len(before), 1))
    strength = strength * (rng.random(before.shape) < _GENES_THAT_FOLLOW)
    level = _LEVEL * np.asarray(counts.sum(axis=1)) * rng.lognormal(0, 1, before.shape)
    change = np.where(
        names[genes].isin(state.up.split()),
        rng.poisson(strength * (before + level)),
        -rng.binomial(before, strength),
    )
    placing = sparse.eye(len(names), dtype=np.int64, format="csr")[genes]
    return counts + sparse.csr_matrix(change) @ placing

"""The shipped model's classes, and the given labels that stand for several of them."""

import pandas as pd

# label: (broad label, Cell Ontology id). A broad label stands for itself.
CLASSES = {
    "B": ("B", "CL:0000236"),
    "Naive B": ("B", "CL:0000788"),
    "Memory B": ("B", "CL:0000787"),
    "Plasma cell": ("B", "CL:0000786"),
    "CD4 T": ("CD4 T", "CL:0000624"),
    "Naive CD4 T": ("CD4 T", "CL:0000895"),
    "Memory CD4 T": ("CD4 T", "CL:0000897"),
    "Treg": ("CD4 T", "CL:0000815"),
    "CD8 T": ("CD8 T", "CL:0000625"),
    "Naive CD8 T": ("CD8 T", "CL:0000900"),
    "Memory CD8 T": ("CD8 T", "CL:0000909"),
    "NK": ("NK", "CL:0000623"),
    "Monocyte": ("Monocyte", "CL:0000576"),
    "Classical monocyte": ("Monocyte", "CL:0000860"),
    "Non-classical monocyte": ("Monocyte", "CL:0000875"),
    "Macrophage": ("Macrophage", "CL:0000235"),
    "DC": ("DC", "CL:0000451"),
    "cDC1": ("DC", "CL:0002394"),
    "cDC2": ("DC", "CL:0002399"),
    "Mature DC": ("DC", "CL:0000841"),
    "Plasmacytoid DC": ("DC", "CL:0000784"),
    "Neutrophil": ("Neutrophil", "CL:0000775"),
    "Mast": ("Mast", "CL:0000097"),
    "Progenitor": ("Progenitor", "CL:0008001"),
    "Platelet": ("Platelet", "CL:0000233"),
    "Erythroid": ("Erythroid", "CL:0000764"),
    "Epithelial": ("Epithelial", "CL:0000066"),
    "Endothelial": ("Endothelial", "CL:0000115"),
    "Stromal": ("Stromal", "CL:0000499"),
}
COARSE = {
    "T": ["CD4 T", "CD8 T"],
    "Myeloid": ["Monocyte", "Macrophage", "DC", "Neutrophil"],
    "Myeloid DC": ["cDC1", "cDC2", "Mature DC"],
    "Memory CD4 T or Treg": ["Memory CD4 T", "Treg"],
}
# Most training cells are from blood, where these are rarer than in tissues.
PRIOR = {"Macrophage": 2.5, "cDC2": 1.5, "Treg": 1.3}
BROAD = {label: parent for label, (parent, _) in CLASSES.items()}
BROAD |= {"T": "T", "Myeloid": "Myeloid", "Myeloid DC": "DC"}
BROAD["Memory CD4 T or Treg"] = "CD4 T"
_DIVIDED = {parent for label, parent in BROAD.items() if label != parent}


def levels(label: pd.Series) -> dict[str, pd.Series]:
    """The columns `broad` and `fine`, from the finest label that each cell has."""
    broad = label.map(BROAD)
    return {"broad": broad, "fine": label.where(broad.notna() & ~label.isin(_DIVIDED))}


def teachers_of(label: str) -> list[str]:
    """A broad class, and the coarse labels that may be it."""
    return [label, *(name for name, kinds in COARSE.items() if label in kinds)]

"""The public data sets of tissues and of mouse, and the mean profiles, in the model's terms."""

from pathlib import Path

import anndata
import numpy as np
import pandas as pd

from cellshap.annotation.model.gene_matching import find_genes, find_orthologues
from cellshap.cells.blocks import as_block
from scripts.model_recipe.classes import levels
from scripts.model_recipe.genes import on_known_genes

HUMAN = [
    "gut_kong2023",
    "liver_aizarani2019",
    "liver_he2020",
    "lung_tumour_kim2020",
    "marrow_vangalen2019",
    "pancreas_baron2016_more",
    "pancreas_cellhint",
    "panel_pbmc_hao2021_rare",
    "smartseq_bcells_croote2018",
    "smartseq_blood_zanini2018",
    "smartseq_brain_darmanis2015",
]
MOUSE = ["mouse_10x_tabulamuris", "mouse_smartseq_tabulamuris"]

_BULK = ["benayoun2019", "hoek2015"]
# The Human Protein Atlas may be share-alike, and adds nothing.
_ATLAS = "uhlen2019"
_TISSUE_T_CELLS = [
    "bronchoalveolar_lavage_fluid_czi2020",
    "immunodeficiency_nasal_swabs_czi2020",
    "macparland2018",
    "madissoon2019",
    "smillie2019",
    "soleboldo2020",
    "ventotormo2018",
]
# Types that are too few to learn as classes of their own.
_WITHIN = {
    "B progenitor": "Progenitor",
    "CD56-bright or tissue NK": "NK",
    "Gamma-delta T": "T",
    "Germinal centre B": "B",
    "MAIT": "T",
    "Promonocyte": "Monocyte",
}
# Profiles whose markers contradict their harmonised label, and what they show instead.
_CORRECTED = {
    "Retina_HCA:retinal.rod.cell.type.B": None,  # no PTPRC or MS4A1
    "Retina_HCA:retinal.bipolar.neuron.type.B": None,
    "Brain_Darmanis:Vascular.Type.1": "Stromal",  # COL1A2, and no CLDN5 or PECAM1
    "Brain_Darmanis:Vascular.Type.3": "Stromal",
    "Decidua_HCA:decidual.perivascular.cell.type.1": "Stromal",
    "Decidua_HCA:decidual.perivascular.cell.type.2": "Stromal",
    "Muscle_DeMicheli:Platelets": "Endothelial",  # CLDN5, PECAM1 and RGS5
    "Muscle_DeMicheli:Inflammatory.macrophages": "Myeloid",  # FCN1, and no C1QA
    "Muscle_DeMicheli:Macrophages": "Myeloid",  # CD1C and FCER1A beside C1QA
    "Testis_Guo:Macrophages": "Myeloid",
    "Liver_HCA:Inflammatory.macrophages": "Myeloid",
    "Colon_Smillie:Cycling Monocytes": "Myeloid",  # C1QA, and no FCN1
    "Esophagus_HCA:dendritic.cell": "Myeloid",
    "Covid_Airway_COVID:DCs": "Myeloid",
    "PBMCs_COVID:DC": "Myeloid",  # more FCN1 than CD1C
    "MGH_Broad_COVID:Dendritic.Cell": "Myeloid",
    "Placenta_HCA:granulocyte": None,  # keratins, and little CPA3
    # Mixed with other lineages.
    "Skin_HCA:Erythrocytes": None,
    "Immunodeficiency_PBMCs_COVID:Intermediate.monocytes": None,
    "Immunodeficiency_PBMCs_COVID:Activated.monocytes": None,
    # Mouse. Lymphocytes or macrophages in a soup of haemoglobin, with no Car1 or Klf1.
    "Liver_MCA:T.cell.Trbc2.high": None,
    "Liver_MCA:Erythroblast.Hbb.bs.high": None,
    "Liver_MCA:Erythroblast.Hbb.bt.high": None,
    "PeripheralBlood_MCA:Erythroblast.Car2.high": None,
    "PeripheralBlood_MCA:Erythroblast.Hba.a2.high": None,
    "SmallIntestine_MCA:Erythroblast": None,
    # Mouse. Mixed with neutrophils or their precursors (Ngp, Mmp8, Elane).
    "BoneMarrow_MCA:Neutrophil.progenitor": None,
    "BoneMarrow_MCA:Macrophage.Ms4a6c.high": None,
    "BoneMarrow_MCA:Macrophage.S100a4.high": None,
    "BoneMarrow_MCA:Monocyte.Prtn3.high": None,
    "BoneMarrow_MCA:Pre.pro.B.cell": None,
    "BoneMarrow_cKit_MCA:Macrophage.S100a4.high": None,
    "BoneMarrow_cKit_MCA:Macrophage.Cd74.high": None,
    "Liver_MCA:Macrophage.Chil3.high": None,
    "PeripheralBlood_MCA:Monocyte.Pf4.high": None,
    "PeripheralBlood_MCA:Monocyte.Elane.high": None,
    "PeripheralBlood_MCA:B.cell.Vpreb3.high": None,
    "Lung_MCA:Dendritic.cell.Gngt2.high": None,  # Ace, and no Flt3: monocytes
}


def read(folder: Path, name: str) -> anndata.AnnData:
    """One file, with `given`, its finest harmonised label, and our `broad` and `fine`."""
    adata = anndata.read_h5ad(folder / "tissue" / f"{name}.h5ad")
    broad, fine = (
        adata.obs[c].astype(object).replace("", None) for c in ("broad", "fine")
    )
    given = fine.fillna(broad).mask(adata.obs["label"] == "Myeloid cells", "Myeloid")
    label = given.replace(_WITHIN)
    corrected = [profile for profile in _CORRECTED if profile in label.index]
    label.loc[corrected] = [_CORRECTED[profile] for profile in corrected]
    adata.obs = adata.obs.assign(given=given, **levels(label), scored=True)
    return adata


def tissue_datasets(folder: Path, genes: pd.DataFrame) -> dict[str, anndata.AnnData]:
    datasets = {name: on_known_genes(read(folder, name), genes) for name in HUMAN}
    return datasets | {name: _as_human(read(folder, name), genes) for name in MOUSE}


def mean_profiles(folder: Path, genes: pd.DataFrame) -> dict[str, anndata.AnnData]:
    human, mouse = (read(folder, f"profiles_{it}") for it in ("human", "mouse"))
    mouse.X = np.nan_to_num(mouse.X)
    both = {
        "profiles_human": _under_one_name(human, genes),
        "profiles_mouse": _as_human(mouse, genes),
    }
    return {name: _usable(it) for name, it in both.items()}


def _usable(profiles: anndata.AnnData) -> anndata.AnnData:
    obs = profiles.obs
    # Clusters of T cells mix CD4 and CD8 cells, and blood has better labels than theirs.
    is_t = obs["broad"].isin(["T", "CD4 T", "CD8 T"]) & (obs["fine"] != "Treg")
    is_blood_t = is_t & ~obs["study_group"].isin(_TISSUE_T_CELLS)
    obs.loc[is_t, ["broad", "fine"]] = "T"
    # Bulk samples hold nuclear RNA, which made DCs of the monocytes of TEA-seq.
    is_bulk_dc = obs["study_group"].isin(_BULK) & (obs["broad"] == "DC")
    is_out = is_blood_t | is_bulk_dc | (obs["study_group"] == _ATLAS)
    return profiles[obs["broad"].notna() & ~is_out].copy()


def _under_one_name(profiles: anndata.AnnData, genes: pd.DataFrame) -> anndata.AnnData:
    """The file has a column for each of a gene's names, filled by different studies."""
    first = find_genes(genes, profiles.var)
    rest = np.setdiff1d(np.arange(profiles.n_vars), first)
    second = find_genes(genes, profiles.var.iloc[rest])
    is_twice = (first >= 0) & (second >= 0)
    kept, other = first[is_twice], rest[second[is_twice]]
    profiles.X[:, kept] = np.fmax(profiles.X[:, kept], profiles.X[:, other])
    return on_known_genes(profiles, genes)


def _as_human(mouse: anndata.AnnData, genes: pd.DataFrame) -> anndata.AnnData:
    """Summed over orthologues, as `annotate` reads mouse cells."""
    match = find_orthologues(genes, mouse.var)
    counts = match.counts(as_block(mouse.X))[:, match.found]
    var = pd.DataFrame(index=genes["gene"].to_numpy()[match.found])
    return anndata.AnnData(counts, obs=mouse.obs, var=var)

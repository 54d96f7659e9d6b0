"""The `genes` table of the shipped model: other names, and each gene's role."""

import re
from collections import Counter
from pathlib import Path

import anndata
import pandas as pd
from scipy import sparse

from cellshap.annotation.model.flags import is_cycle_gene
from cellshap.annotation.model.gene_matching import find_genes
from cellshap.cells.blocks import as_block

# Genes of the lineages that the model knows: blood, red cells, epithelium and its glands,
# stroma and muscle, and vessels.
_INSIDE = """
PTPRC LAPTM5 CD53 CORO1A CD37 CD48 CD52 LCP1 LCP2 HCST RAC2 PTPRCAP CYTIP EVI2B ITGB2
ITGAL ARHGAP15 ARHGAP30 ARHGAP9 DOCK2 NCKAP1L WAS FERMT3 SASH3 SAMSN1 GPSM3 IL10RA
IL2RG CYTH4 MYO1F BIN2 PTPN7 RHOH IKZF1 FYB1 SELPLG RGS1 GPR183 LTB SELL CD84 SLA CD2
CD3D CD3E CD3G CD7 CD8A CD27 CD96 CD247 LCK TRAC TRBC1 TRBC2 TIGIT NKG7 GNLY GZMA GZMB
GZMK PRF1 CST7 CTSW KLRB1 KLRD1 CCL4 CD79A CD79B MS4A1 BANK1 CD19 VPREB3 MZB1 TNFRSF17
POU2AF1 FCRL5 TYROBP FCER1G AIF1 LST1 SPI1 CSF1R CYBB MS4A6A MS4A7 MS4A4A FCGR3A
FCGR2A CD163 C1QA C1QB C1QC FCN1 MNDA NCF2 PLEK CD86 LILRB4 IGSF6 CSF3R FPR1 CLEC7A
CLEC10A FCER1A CD1C LILRA4 CLEC4C PPBP PF4 GP9 TUBB1 ITGA2B RGS18 TREML1 SPINK2
CCR7 CD83 TAGAP PRSS57
ALAS2 AHSP CA1 SLC4A1 HBM HBD GYPA KLF1 TPSAB1 TPSB2 CPA3 MS4A2 MPO
S100A8 S100A9 FCGR3B JCHAIN DERL3
EPCAM KRT5 KRT6A KRT7 KRT8 KRT14 KRT15 KRT17 KRT18 KRT19 CLDN3 CLDN4 CLDN7 ELF3 DSP
TACSTD2 SFN S100A14 MUC1 AGR2 WFDC2 MAL2 TFF3 SFTPB SCGB1A1 LGALS4 PHGR1 SPINT1 SLPI
CHGA TTR INS GCG SST PPY ALB APOA1 APOA2 APOH SERPINA1 PRSS1 CPA1 SPINK1 ALDOB MIOX
COL1A1 COL1A2 COL3A1 COL6A3 DCN LUM BGN C1R MGP MFAP4 FBLN1 PDGFRB TAGLN ACTA2 MYH11
MYL9 TPM2 RGS5 NOTCH3 DES TNNT2 MYH7 ACTA1 ADIPOQ
CDH5 CLDN5 PLVAP RAMP2 RAMP3 EMCN FLT1 KDR ADGRL4 CALCRL MMRN2 CCL21 VWF PECAM1 ESAM
EGFL7 CLEC14A ECSCR
"""
# Genes of those that it lacks: neurons, glia, retina, melanocytes and germ cells.
_OUTSIDE = """
SYT1 SNAP25 NRXN1 STMN2 STMN4 GAP43 NEFL NEFM RBFOX3 SLC17A7 GAD1 GRIN1 GRIN2B GABRA1
GABRB2 DCX TUBB4A GFAP AQP4 SLC1A2 GJB6 ATP1B2 PTPRZ1 GPM6A GPM6B BCAN NCAN
FABP7 OLIG1 OLIG2 PLP1 MOG MAG MOBP ERMN OPALIN MPZ CDH19 SOX10 S100B RHO SAG
RCVRN PDC GNAT1 RLBP1 PMEL MLANA TYR DCT TYRP1 PRM1 PRM2 TNP1 SYCP3 DDX4 DAZL
"""
# Genes that follow a cell's state, its donor or the soup around it, not its type.
_IGNORED = r"""(?x)
  IG[HKL][VJ]\d.* | IG[KL]C\d? | IGH[AG]\d | IGLL5 | TR[ABGD][VJ]\d.*  # clones
| HBB | HBA\d | XIST | RPS4Y1 | DDX3Y | EIF1AY | KDM5D | UTY | HLA-DRB5 | HLA-DQA2
| EEF\d.* | EIF\d.* | FAU | UBA52 | TPT1 | NACA | BTF3 | RACK1 | PABPC1 | NPM1  # growth
| ATP5.* | COX\d.* | NDUF.* | UQCR.* | TOMM\d+ | SNRP.* | HNRNP.*
| MALAT1 | NEAT1 | MTRNR2L\d+ | MT[12][A-Z]
| ISG15 | ISG20 | IFI(6|27|35|44|44L|H1) | IFIT\d | IFITM[123] | MX[12]
| OAS[123L] | RSAD2
| IRF[17] | STAT1 | LY6E | XAF1 | GBP\d | CXCL(9|10|11) | TNFSF10 | EPSTI1  # interferon
| FOSB? | JUN[BD]? | EGR1 | IER[23] | DUSP[12] | ZFP36 | NR4A\d | HSP.* | DNAJ[AB]1
| NFKBIA | TNFAIP3 | PPP1R15A | CD69 | CXCR4  # stress of handling
| STMN1 | PCNA | TUBA1B | TUBB | TUBB4B | CKS[12]B? | CDK4 | MCM\d+ | CENP[A-Z] | SMC[24]
| DUT | PTTG1 | RAN | RANBP1 | NME1 | PAICS | DHFR | FEN1 | NASP | DEK | UBE2[ST] | MAD2L1
| HELLS | GMNN | RRM1 | KPNA2 | DTYMK | NUCKS1 | TMPO
| HMG[BN]\d | H[1-4](-|[ABC]).*  # cycle
"""
_SYMBOLS = [
    "symbol_gencode44",
    "symbol_ensembl",
    "symbol_10x_GRCh38_2020A",
    "symbol_10x_GRCh38_1.2",
    "symbol_10x_hg19",
]


def gene_table(folder: Path) -> pd.DataFrame:
    """A row for each human gene that may be read, with the aliases that are its alone."""
    known = pd.read_csv(folder / "gene_ids_symbols.tsv.gz", sep="\t", dtype=str)
    known["gene"] = known[_SYMBOLS].bfill(axis=1).iloc[:, 0]
    known = known.dropna(subset="gene").fillna("")
    symbols: dict[str, dict[str, None]] = {}
    synonyms: dict[str, list[str]] = {}
    for gene, others, *names in known[
        ["gene", "synonyms", "ensembl_id", *_SYMBOLS]
    ].values:
        symbols.setdefault(gene, {}).update(dict.fromkeys(filter(None, names)))
        synonyms.setdefault(gene, others.split("|"))
    official = Counter(name for names in symbols.values() for name in names)
    informal = Counter(name for names in synonyms.values() for name in set(names))
    aliases = {
        gene: [name for name in names if name not in symbols and official[name] == 1]
        + [n for n in synonyms[gene] if n not in official and informal[n] == 1]
        + [gene.upper()] * ("orf" in gene)
        for gene, names in symbols.items()
    }
    table = pd.DataFrame(
        {"gene": aliases.keys(), "aliases": map("|".join, aliases.values())}
    )
    # Long non-coding genes come and go between references.
    is_coding = known["gene_type"].str.fullmatch("protein_coding|(IG|TR)_C_gene")
    ignored = table["gene"].map(re.compile(_IGNORED).fullmatch).notna()
    ignored |= is_cycle_gene(table) | ~table["gene"].isin(known["gene"][is_coding])
    table["role"] = ignored.map({True: "ignore", False: ""})
    table.loc[table["gene"].isin(_INSIDE.split()), "role"] = "inside"
    table.loc[table["gene"].isin(_OUTSIDE.split()), "role"] = "outside"
    is_read = (table["role"] != "ignore") | is_cycle_gene(table)
    return table[is_read].reset_index(drop=True)


def on_known_genes(adata: anndata.AnnData, genes: pd.DataFrame) -> anndata.AnnData:
    """Only the table's genes, under its names. An unknown name would mark a data set."""
    columns = find_genes(genes, adata.var)
    kept = adata[:, columns[columns >= 0]].copy()
    kept.var = pd.DataFrame(index=genes["gene"].to_numpy()[columns >= 0])
    if sparse.issparse(kept.X):
        kept.X = as_block(kept.X)
    return kept

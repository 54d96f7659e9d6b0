"""What the shipped model's recipe makes of its sources."""

import anndata
import numpy as np
import pandas as pd
from scipy import sparse

from scripts.model_recipe.classes import levels
from scripts.model_recipe.doubts import with_taught_labels
from scripts.model_recipe.nuclei import nuclear_profiles


def labelled(values, genes, labels, study="one"):
    obs = pd.DataFrame(levels(pd.Series(labels))).assign(study_group=study)
    return anndata.AnnData(values, obs.rename(index=str), pd.DataFrame(index=genes))


def test_a_label_in_doubt_teaches_less_and_stays_the_truth():
    cases = [
        ("Treg", "FOXP3 IL2RA", "Treg"),
        ("Treg", "IL2RA", "Memory CD4 T or Treg"),
        ("Classical monocyte", "CD1C", "Classical monocyte"),
        ("Classical monocyte", "CD1C FCER1A", "Myeloid"),
        ("Naive CD4 T", "CD8A CD8B", "T"),
        ("Progenitor", "KLF1 GATA1", "Erythroid"),
    ]
    given, shown, taught = map(list, zip(*cases, strict=True))
    genes = sorted(set(" ".join(shown).split()))
    counts = sparse.csr_array([np.isin(genes, it.split()) * 3 for it in shown])
    obs = with_taught_labels(labelled(counts, genes, given, "zheng2017")).obs
    assert obs["taught_fine"].tolist() == taught
    assert obs["fine"].tolist() == given


def test_nuclei_favour_long_genes_and_keep_their_study():
    genes = ["B2M", "DOCK4", "PLXDC2"]
    means = labelled(np.array([[5, 5, np.nan]]), genes, ["Macrophage"])
    nuclei = nuclear_profiles([], [means], np.random.default_rng(0))
    short, long, absent = nuclei.X[0]
    assert long > 5 * short > 0
    assert np.isnan(absent)
    assert nuclei.obs[["study_group", "fine"]].to_numpy().tolist() == [
        ["one", "Macrophage"]
    ]

"""The shipped model and gates on real data. The benchmarks print the same figures."""

import anndata
import numpy as np
import pytest
from scipy import sparse

import cellshap
from benchmarks.annotator import shipped

pytestmark = pytest.mark.usefixtures("data_dir")


def test_held_out_studies_are_labelled_well_and_high_means_right():
    figures = shipped.held_out_studies().set_index("level")
    assert figures.loc["broad", "median accuracy"] >= 0.96
    assert figures.loc["fine", "median accuracy"] >= 0.86
    assert figures.loc["broad", "share of high confidence"] >= 0.5
    assert (figures["accuracy of those"] >= 0.98).all()


def test_stimulated_cells_are_labelled_well_and_degraded_ones_lose_little():
    figures = shipped.kang().set_index(["Kang", "condition"])
    whole = figures.loc["as measured"]
    assert whole["accuracy"].min() >= 0.92
    assert whole["macro-F1"].min() >= 0.86
    assert whole["Unknown"].max() <= 0.02
    assert (whole["accuracy"] - figures["accuracy"]).max() <= 0.03


def test_marrow_cells_of_another_platform_are_labelled_well():
    figures = shipped.marrow().set_index("Triana et al.")
    assert figures["right"].sum() >= 0.9 * figures["cells"].sum()
    assert figures.loc["Plasma cell", "right"] >= 20


def test_other_tissues_are_unknown_but_their_macrophages_are_not():
    *others, macrophages = shipped.other_tissues()["Unknown"]
    assert min(others) >= 0.95
    assert macrophages <= 0.15


def test_few_counts_neither_hide_an_immune_cell_nor_make_one(read):
    for name, least, most in (
        ("sorted_zheng2017", 0, 0.005),
        ("nonimmune_tian2019_lung_cell_lines", 0.95, 1),
    ):
        cells = read(name)
        share = np.minimum(500 / cells.X.sum(axis=1).A1, 1)
        cells.X.data = np.random.default_rng(0).binomial(
            cells.X.data, np.repeat(share, np.diff(cells.X.indptr))
        )
        unknown = cellshap.annotate(cells).cells["broad"] == "Unknown"
        assert least <= unknown.mean() <= most


def test_blood_cells_stay_known_beside_a_tumours_genes_and_soup(blood, read):
    # An inner join drops the genes that only blood cells express.
    both = anndata.concat([blood, read("nonimmune_tian2019_lung_cell_lines")[:300]])
    own, tumour = both.X[:300], both.X[300:].astype(int)
    share = 0.05 * own.sum(axis=1).A1 / tumour.sum(axis=1).A1
    soup = np.random.default_rng(0).binomial(tumour.toarray(), share[:, None])
    mixed = anndata.AnnData(own + sparse.csr_matrix(soup), var=both.var)
    assert (cellshap.annotate(mixed).cells["broad"] == "Unknown").mean() <= 0.05


def test_monocytes_stand_out_to_a_model_that_never_saw_them():
    figures = shipped.without_monocytes().set_index("Mean")
    assert figures.loc[["broad_entropy", "novelty"], "AUC"].min() > 0.9
    assert figures.loc["Unknown", "known classes"] < 0.02


def test_gates_agree_with_the_published_protein_labels():
    figures = shipped.gates().iloc[0]
    assert figures["agreement"] >= 0.95
    assert figures["Labelled by both"] >= 0.9

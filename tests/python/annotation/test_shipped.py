"""The shipped model and gates on real data. The benchmarks print the same figures."""

import anndata
import numpy as np
import pytest
from scipy import sparse

import cellshap
from benchmarks.annotator import flags, shipped, tissues

pytestmark = pytest.mark.usefixtures("data_dir")


def test_the_models_record_of_held_out_studies_meets_the_targets():
    cells = tissues.outcomes()
    figures, blood = tissues.summary(cells, ["kind"]), tissues.blood_studies(cells)
    assert blood.loc["median", "broad"] >= 0.956
    assert blood.loc["median", "fine"] >= 0.86
    assert blood.loc["median", "fine, Treg accepted"] >= 0.88
    assert figures.loc["blood", "high"] >= 0.5
    assert figures.loc["blood", "wrong_of_high"] <= 0.02
    assert figures.loc["blood", "tissue_class"] <= 0.01
    assert figures.loc["tissue", "high"] >= 0.4
    assert figures.loc["tissue", "wrong_of_high"] <= 0.02
    assert figures.loc["mouse", "accuracy"] >= 0.88
    tissue = tissues.by_label(cells[cells["kind"] == "tissue"], "fine")
    least = {"Mast": 0.85, "Macrophage": 0.75, "Endothelial": 0.8, "Stromal": 0.8}
    for label, recall in (least | {"Treg": 0.7}).items():
        assert tissue.loc[label, "recall"] >= recall, label
    assert tissue.loc["Treg", "precision"] >= 0.6


def test_brain_nuclei_are_macrophages_or_unknown():
    figures = shipped.brain_nuclei()
    assert figures["right"].min() >= 0.9
    assert figures["wrong with high confidence"].max() <= 0.005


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


def test_cancer_lines_are_epithelial_and_neural_cells_unknown(read):
    lines = cellshap.annotate(read("nonimmune_tian2019_lung_cell_lines")).cells
    assert (lines["broad"] == "Epithelial").mean() >= 0.95
    brain = read("tissue/smartseq_brain_darmanis2015")
    found = (
        cellshap.annotate(brain).cells["broad"].groupby(brain.obs["fine"].astype(str))
    )
    assert (found.get_group("Neural") == "Unknown").mean() >= 0.9
    assert (found.get_group("Macrophage") == "Unknown").mean() <= 0.15


def test_few_counts_neither_hide_an_immune_cell_nor_make_one(read):
    def shallow(name):
        cells = read(name)
        share = np.minimum(500 / cells.X.sum(axis=1).A1, 1)
        cells.X.data = np.random.default_rng(0).binomial(
            cells.X.data, np.repeat(share, np.diff(cells.X.indptr))
        )
        return cellshap.annotate(cells).cells

    assert (shallow("sorted_zheng2017")["broad"] == "Unknown").mean() <= 0.005
    lines = shallow("nonimmune_tian2019_lung_cell_lines")
    is_right_or_unsure = lines.eval(
        "broad == 'Epithelial' or broad_confidence == 'low'"
    )
    assert is_right_or_unsure.mean() >= 0.99


def test_flags_agree_with_published_calls_and_made_doublets():
    cycling, doublets = flags.cycling(), flags.doublets()
    assert cycling["cycling"].min() >= 0.6
    assert cycling["others"].max() <= 0.1
    assert doublets["made doublets"].min() >= 0.5
    assert doublets["real cells"].max() <= 0.05


def test_blood_cells_stay_known_beside_a_tumours_genes_and_soup(blood, read):
    # An inner join drops the genes that only blood cells express.
    both = anndata.concat([blood, read("nonimmune_tian2019_lung_cell_lines")[:300]])
    own, tumour = both.X[:300], both.X[300:].astype(int)
    share = 0.05 * own.sum(axis=1).A1 / tumour.sum(axis=1).A1
    soup = np.random.default_rng(0).binomial(tumour.toarray(), share[:, None])
    mixed = anndata.AnnData(own + sparse.csr_matrix(soup), var=both.var)
    found = cellshap.annotate(mixed).cells["broad"]
    assert found.isin(["Unknown", "Epithelial", "Stromal"]).mean() <= 0.05


def test_monocytes_stand_out_to_a_model_that_never_saw_them():
    figures = shipped.without_monocytes().set_index("Mean")
    assert figures.loc[["broad_entropy", "novelty"], "AUC"].min() > 0.9
    assert figures.loc["Unknown", "known classes"] < 0.02


def test_gates_agree_with_the_published_protein_labels():
    figures = shipped.gates().iloc[0]
    assert figures["agreement"] >= 0.95
    assert figures["Labelled by both"] >= 0.9

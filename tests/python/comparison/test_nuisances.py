"""Depth, ambient RNA, sex and odd donors, in simulated cells."""

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy import sparse

import cellshap
from benchmarks import messy_studies as messy
from benchmarks.studies import Study
from cellshap import CellshapWarning, InputError


@pytest.fixture
def null():
    cells = cellshap.example(6000)
    return Study.from_anndata(cells[cells.obs["condition"] == "ctrl"], 0).paired()


def changed(result):
    return set(result.cell_types.query("padj < 0.05")["cell_type"])


def with_genes(cells, **columns):
    more = sparse.csr_matrix(np.column_stack(list(columns.values())))
    var = pd.DataFrame(index=[*cells.var_names, *columns])
    return AnnData(sparse.hstack([cells.X, more], format="csr"), cells.obs, var)


def test_half_the_depth_is_no_response(null):
    result = null.shallower(null.in_b, 0.5).compare()
    assert changed(result) == set()
    assert result.cell_types["distance"].max() < 1.5


def test_a_few_shallow_cells_cost_other_contrasts_nothing(null):
    study = null.planted(null.common_genes(30), 2)
    few = null.rng.random(len(null.obs)) < 0.04
    third = study.shallower(few, 0.05).labelled(
        condition=study.obs["condition"].mask(few, "c")
    )
    found = third.compare().cell_types.query("contrast == 'b vs a'")["distance"]
    np.testing.assert_allclose(
        found, study.keeping(~few).compare().cell_types["distance"], rtol=0.03
    )


@pytest.mark.parametrize(
    "name",
    [
        "Depth as a covariate",
        "Donors with their own slopes",
        "An interaction with equal folds",
        "Equal ambient RNA; one type responds",
    ],
)
def test_nuisances_are_no_response(null, name):
    assert messy.false_alarms(null, name)["type"].sum() <= 1


def test_ambient_rna_is_measured_and_discounted(null):
    study = null.with_soup(0.03, 0.15)
    with pytest.warns(CellshapWarning, match="Ambient RNA explains"):
        result = study.compare(embedding="pca")
    assert changed(result) == set()
    assert (result.cell_types["shap_padj"] > 0.05).all()
    assert result.cell_types["ambient"].median() == pytest.approx(0.1, abs=0.035)
    assert len(changed(study.compare(ambient=False))) >= 4
    flags = result.genes.query("cell_type == 'CD4 T'").set_index("gene")["flag"]
    assert flags["LYZ"] == "ambient"
    assert flags.ne("").is_monotonic_increasing


def test_haemoglobin_and_sex_decide_nothing_unless_asked_about(null, compare):
    cells = messy.halves(null).to_anndata()
    in_b = (cells.obs["condition"] == "b").to_numpy()
    cells = with_genes(
        cells, HBB=null.rng.poisson(30 * in_b), XIST=null.rng.poisson(5 * in_b)
    )
    with pytest.warns(CellshapWarning, match="HBB|XIST"):
        result = compare(cells)
    assert changed(result) == set()
    flags = result.genes.groupby("gene")["flag"].agg(set)
    assert (flags["HBB"], flags["XIST"]) == ({"ambient"}, {"sex"})
    assert len(changed(compare(cells, features=["HBB", "CD74"]))) == 5
    cells.obs["condition"] = np.where(in_b, "female", "male")
    assert compare(cells).genes["gene"][0] == "XIST"


@pytest.mark.parametrize("follows_depth", [True, False])
def test_haemoglobin_that_dilutes_every_gene_is_no_response(
    null, compare, follows_depth
):
    cells = null.to_anndata()
    depth = np.ravel(cells.X.sum(axis=1))
    amount = 0.15 * (depth if follows_depth else np.median(depth)) * null.in_b
    assert changed(compare(with_genes(cells, HBB=null.rng.poisson(amount)))) == set()


def test_excluded_features_are_as_if_never_measured(cells, compare):
    more = with_genes(
        cells,
        **{
            "MT-CO1": 300 * (cells.obs["condition"] == "stim"),
            "X": np.ones(cells.n_obs),
        },
    )
    ours = compare(more, exclude=["mito", "X"])
    pd.testing.assert_frame_equal(ours.genes, compare(cells).genes)
    with pytest.raises(InputError, match="Did you mean 'ribosomal'"):
        compare(cells, exclude="ribosomes!")


def test_cell_filters_keep_the_cells_within_their_limits(cells, compare):
    cells = with_genes(
        cells, **{"MT-CO1": np.random.default_rng(0).integers(0, 120, cells.n_obs)}
    )
    counts = cells.to_df()
    totals, genes = counts.sum(axis=1), (counts > 0).sum(axis=1)
    low, high = genes.quantile([0.2, 0.7])
    kept = {
        ("max_mito", 10): counts["MT-CO1"] / totals <= 0.1,
        ("max_genes", high): genes <= high,
        ("min_genes", low): genes >= low,
        ("max_counts", 1100): totals <= 1100,
    }
    for (name, limit), expected in kept.items():
        assert compare(cells, **{name: limit}).info["n_cells"] == expected.sum()


def test_one_response_among_many_types_is_not_hidden_by_the_floor(compare):
    rng, n = np.random.default_rng(0), 60 * 20 * 3
    unit = np.arange(n) // 3
    obs = pd.DataFrame(
        {"cell_type": unit // 20, "donor": unit // 2 % 10, "condition": unit % 2},
        np.arange(n).astype(str),
    )
    values = (
        rng.normal(size=(n, 200))
        + 0.35 * (obs["condition"] * (obs["cell_type"] == 7)).to_numpy()[:, None]
    )
    result = compare(AnnData(values, obs), transform="none")
    assert changed(result) == {"7"}


def test_a_swapped_donor_is_named_and_kept(cells, compare):
    assert messy.named_donors(compare(cells)) == []
    with pytest.warns(
        CellshapWarning, match="'donor 3' responds the opposite way.*without it, 4"
    ):
        result = compare(messy.swapped(cells, "donor 3"))
    assert messy.named_donors(result) == ["donor 3"]
    assert result.info["n_cells"] == cells.n_obs


def test_a_swapped_donor_among_many_is_named_without_a_second_run(compare, monkeypatch):
    monkeypatch.setattr("cellshap.comparison.pipeline._judge_without", pytest.fail)
    rng, unit = np.random.default_rng(0), np.arange(30 * 2 * 20) // 20
    obs = pd.DataFrame({"cell_type": "T", "donor": unit // 2, "condition": unit % 2})
    responds = (obs["condition"] == 1) != (obs["donor"] == 7)
    values = rng.normal(size=(len(obs), 50)) + 0.5 * responds.to_numpy()[:, None]
    with pytest.warns(
        CellshapWarning, match="'7' responds the opposite.*in spite of it"
    ):
        result = compare(AnnData(values, obs.rename(index=str)), transform="none")
    assert messy.named_donors(result) == ["7"]


def test_a_mislabelled_sample_looks_like_the_other_condition(cells, compare):
    cells.obs["donor"] = cells.obs["donor"].astype(str) + cells.obs["condition"].astype(
        str
    )
    cells.obs.loc[cells.obs["donor"] == "donor 2ctrl", "condition"] = "stim"
    with pytest.warns(
        CellshapWarning, match="'donor 2ctrl' looks like the other condition"
    ):
        compare(cells)


def test_a_finding_that_rests_on_one_donor_is_marked(null):
    """Its arm's other replicate has a handful of cells, and so hardly any weight."""
    study = null.keeping(null.among("cell_type", "CD4 T"))
    study = study.labelled(
        condition=np.where(study.among("donor", "donor 1", "donor 2"), "b", "a")
    )
    study = study.fewer(study.among("donor", "donor 2"), 0.03)
    genes = study.common_genes(60)
    with pytest.warns(CellshapWarning, match="rests on one replicate, 'donor 1'"):
        result = study.planted(genes, -3, study.among("donor", "donor 1")).compare()
    assert "rests on one replicate" in result.cell_types["note"][0]
    assert study.planted(genes, -3).compare().cell_types["note"][0] == ""

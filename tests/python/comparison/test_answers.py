"""Pathways, abundance, specific genes, contrasts and the summary, in simulated cells."""

import numpy as np
import pandas as pd
import pytest

import cellshap
from benchmarks.studies import Study
from cellshap import InputError

INTERFERON = ["ISG15", "IFI6", "MX1", "IRF7", "OAS1"]


def of(table, cell_type):
    return table[table["cell_type"] == cell_type]


@pytest.mark.parametrize("spell", [str, str.capitalize], ids=["human", "mouse"])
def test_hallmark_finds_interferon(cells, compare, spell):
    cells.var_names = cells.var_names.map(spell)
    pathways = compare(cells).pathways
    top = of(pathways, "B").head(2)
    best = top[top["gene_set"].str.contains("INTERFERON")].iloc[0]
    assert best["effect"] > 0.5
    assert best["padj"] < 0.05
    assert set(best["leading_genes"].split(", ")) & set(map(spell, INTERFERON))
    assert of(pathways, "NK")["padj"].min() > 0.05


def test_gene_sets_come_in_any_form(cells, compare, tmp_path):
    (tmp_path / "sets.gmt").write_text(
        "\t".join(["ifn", "about", *INTERFERON]) + "\r\n"
    )
    forms = [
        tmp_path / "sets.gmt",
        pd.DataFrame({"gs_name": "ifn", "gene_symbol": INTERFERON, "gs_id": 1}),
        pd.DataFrame({"source": "ifn", "target": INTERFERON, "weight": 2.5}),
    ]
    expected = compare(cells, gene_sets={"ifn": INTERFERON}).pathways
    for form in forms:
        pd.testing.assert_frame_equal(compare(cells, gene_sets=form).pathways, expected)
    lowered = compare(cells, gene_sets=forms[2].assign(weight=-1)).pathways
    np.testing.assert_allclose(lowered["effect"], -expected["effect"])
    assert compare(cells, gene_sets=None).pathways.empty
    with pytest.raises(InputError, match="No set in `gene_sets`"):
        compare(cells, gene_sets={"none": ["a", "b", "c"]})


def test_abundance_is_against_the_types_that_did_not_move(compare):
    study = Study.from_anndata(cellshap.example(6000), 0).paired()
    study = study.fewer(study.among("cell_type", "CD4 T") & ~study.in_b, 1 / 3)
    table = study.compare().abundance
    grown = of(table, "CD4 T").iloc[0]
    assert table.query("padj < 0.05")["cell_type"].tolist() == ["CD4 T"]
    assert grown["log2_fold_low"] < np.log2(3) < grown["log2_fold_high"]
    alone = compare(study.obs)
    pd.testing.assert_frame_equal(alone.abundance, table)
    assert "Abundance changed for CD4 T" in alone.summary()


def test_specific_genes_are_those_of_one_type(mapped):
    genes = mapped.genes.set_index(["cell_type", "gene"])
    assert genes.loc[("Monocyte", "CCL8"), "specific"]
    assert not genes.loc[("CD4 T", "ISG15"), "specific"]
    pairs = mapped.type_pairs.set_index(["cell_type", "other"])["correlation"]
    assert pairs.get(("CD4 T", "CD8 T"), pairs.get(("CD8 T", "CD4 T"))) > 0.9


def test_only_genes_that_move_a_type_have_a_significant_shap_score(mapped):
    genes = mapped.genes.query("shap_padj < 0.05")
    assert set(INTERFERON) & set(of(genes, "Monocyte")["gene"])
    assert len(of(genes, "NK")) <= 1


def test_the_same_response_at_less_depth_is_as_large():
    cells = cellshap.example(6000)
    study = Study.from_anndata(cells[cells.obs["cell_type"] == "CD4 T"], 0)
    small = study.rng.random(len(study.obs)) < 0.5
    pair = (
        study.shallower(small, 0.25)
        .labelled(cell_type=small)
        .compare()
        .type_pairs.iloc[0]
    )
    assert pair["pvalue"] > 0.05
    assert pair["difference"] < 0.05


def test_pooled_conditions_are_one(cells, compare):
    expected = compare(cells).genes.drop(columns="contrast")
    grades = np.random.default_rng(0).choice(["mild", "critical"], cells.n_obs)
    cells.obs["condition"] = np.where(
        cells.obs["condition"] == "stim", grades, "healthy"
    )
    for test in (["mild", "critical"], "mild+critical"):
        result = compare(cells, contrasts=[(test, "healthy")])
        assert result.contrasts["contrast"].tolist() == ["mild + critical vs healthy"]
        pd.testing.assert_frame_equal(result.genes.drop(columns="contrast"), expected)


def test_a_trend_runs_over_ordered_categories(cells, compare):
    step = np.where(
        np.arange(cells.n_obs) % 3, 2 * (cells.obs["condition"] == "stim"), 1
    )
    cells.obs["condition"] = step
    expected = compare(cells, trend=True).genes
    order = ["none", "low", "high"]
    cells.obs["condition"] = np.array(order)[step]
    pd.testing.assert_frame_equal(compare(cells, trend=order).genes, expected)
    with pytest.raises(InputError, match="lowest first"):
        compare(cells, trend=True)
    cells.obs["condition"] = pd.Categorical(cells.obs["condition"], order, ordered=True)
    pd.testing.assert_frame_equal(compare(cells, trend=True).genes, expected)


@pytest.mark.parametrize(
    ("levels", "ordered", "reference"),
    [
        (["COVID", "healthy"], False, "healthy"),
        (["KO", "WT"], False, "WT"),
        (["IFN 24h", "Untreated_24h"], False, "Untreated_24h"),
        (["Diabetic", "non-diabetic"], False, "non-diabetic"),
        (["COVID", "healthy"], True, "COVID"),
        (["stim", "ctrl"], False, "stim"),  # no sorting gives this order
        (["a", "controlled asthma"], False, "a"),
    ],
)
def test_the_reference_is_the_control_unless_levels_are_ordered(
    cells, compare, levels, ordered, reference
):
    cells.obs["condition"] = pd.Categorical.from_codes(
        cells.obs["condition"].cat.codes, levels, ordered
    )
    result = compare(cells.obs)
    assert result.contrasts["reference"].tolist() == [reference]
    assert f"The reference is {reference!r}" in result.summary()


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("seqBatch", [3, 17, 17, 40, 40, 52], "categories"),
        ("x", [210304, 210511, 220119] * 2, "categories"),
        ("age", [30, 40, 50] * 2, "a number"),
    ],
)
def test_batch_numbers_are_categories_however_they_run(
    cells, compare, name, values, kind
):
    cells.obs[name] = np.array(values)[cells.obs["donor"].cat.codes]
    assert (
        f"{name} ({kind})"
        in compare(cells.obs, covariates=name, paired=False).contrasts["design"][0]
    )


def test_clusters_are_found_on_the_given_features_and_have_markers(cells, compare):
    result = compare(cells, cell_type=None, clusters=2, cluster_on=["MS4A1", "CD79A"])
    assert "CD79A" in of(result.markers, "cluster 2")["gene"].head(5).tolist()


def test_the_summary_gives_direction_kind_and_pathway_for_changed_types_only(mapped):
    text = " ".join(mapped.sentences())
    assert "The largest change is in Monocyte" in text
    assert all(word in text for word in ("shift as a whole", " up", "INTERFERON"))
    (row,) = (line for line in mapped.summary().splitlines() if line.startswith("NK"))
    assert row.split()[-1][-1].isdigit()


def test_equal_responses_get_a_first_place_no_more_often_than_chance(compare):
    def has_first_place(seed):
        cells = cellshap.example(1500, rng=seed)
        cells = cells[cells.obs["cell_type"].isin(["CD4 T", "CD8 T"])]
        return "no first place" not in " ".join(compare(cells).sentences())

    assert np.mean([has_first_place(seed) for seed in range(20)]) <= 0.05


def test_without_a_finding_the_summary_says_what_could_have_been_found(cells):
    study = Study.from_anndata(cells[cells.obs["condition"] == "ctrl"], 0).paired()
    result = study.compare()
    assert "two-fold change would need" in " ".join(result.sentences())
    types = result.cell_types.set_index("cell_type")
    for column in ("detectable_fold", "replicates_needed"):
        assert 1 < types.loc["CD4 T", column] < types.loc["NK", column]

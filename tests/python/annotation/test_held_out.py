"""Training and scoring from end to end, on simulated studies that are hard to label."""

import anndata
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import cellshap
from cellshap.cli import main

# Each type's blocks of marker genes. NK cells share most of theirs with CD8 T cells.
BLOCKS = {
    "CD4 T": [0, 1],
    "CD8 T": [0, 2, 3],
    "NK": [3, 4],
    "B": [5, 6],
    "Mono": [7, 8],
}


def log_means(labels, rng):
    logs = np.tile(np.random.default_rng(0).normal(0, 1, 400), (len(labels), 1))
    for label, blocks in BLOCKS.items():
        logs[np.ix_(labels == label, np.isin(np.arange(400) // 12, blocks))] += 1.8
    return logs + rng.normal(0, 0.3, 400)  # the study's own batch effect


def study(seed, kinds=tuple(BLOCKS), n_cells=400, depth=500):
    rng = np.random.default_rng(seed)
    labels = rng.choice(kinds, n_cells)
    rates = np.exp(log_means(labels, rng)) * rng.gamma(3, size=(n_cells, 400))
    return table(rng.poisson(depth * rates / rates.sum(axis=1, keepdims=True)), labels)


def table(values, labels):
    return anndata.AnnData(
        values,
        obs=pd.DataFrame({"label": labels}, [f"c{n}" for n in range(len(labels))]),
        var=pd.DataFrame(index=[f"gene{n}" for n in range(400)]),
    )


def accuracy(model, data):
    found = cellshap.annotate(data, model=model).cells["broad"].astype(str)
    return (found == data.obs["label"]).mean()


def test_the_held_out_table_is_what_a_model_trained_without_the_study_scores():
    studies = {"a": study(1), "b": study(2), "shallow": study(3, depth=50)}
    model = cellshap.train(studies, labels="label", n_genes=200)
    stated = model.accuracy.query("level == 'broad'").set_index("group")["accuracy"]
    test = studies.pop("shallow")
    measured = accuracy(cellshap.train(studies, labels="label", n_genes=200), test)
    assert 0.85 < measured < 0.99
    assert stated["shallow"] == pytest.approx(measured, abs=0.03)
    assert stated[["a", "b"]].min() > 0.98
    right = model.outcomes.query("level == 'broad' and right").groupby("group")[
        "n_cells"
    ]
    np.testing.assert_allclose(right.sum() / 400, stated)


@pytest.mark.parametrize("absent", ["NK", "CD4 T", "Mono"])
def test_a_type_that_the_model_lacks_seldom_gets_high_confidence(absent):
    kinds = [kind for kind in BLOCKS if kind != absent]
    model = cellshap.train(
        [study(1, kinds), study(2, kinds)], labels="label", n_genes=200
    )
    test = study(3)
    is_high = cellshap.annotate(test, model=model).cells["broad_confidence"] == "high"
    assert is_high[test.obs["label"] == absent].mean() <= 0.1
    assert is_high[test.obs["label"] != absent].mean() >= 0.6


def test_the_record_of_high_confidence_is_what_annotate_gives():
    model = cellshap.train(study(1, n_cells=1500), labels="label", n_genes=200)
    stated = model.accuracy.query("level == 'broad'")["share_high"].mean()
    cells = cellshap.annotate(study(1, n_cells=1500), model=model).cells
    assert 0.6 < stated <= 0.81
    assert (cells["broad_confidence"] == "high").mean() == pytest.approx(
        stated, abs=0.06
    )


@pytest.mark.parametrize("scale", [lambda x: x, lambda x: np.log2(1 + x), np.rint])
def test_mean_profiles_alone_train_a_model(scale):
    labels = np.array(2 * list(BLOCKS))
    means = np.exp(log_means(labels, np.random.default_rng(1)))
    means = scale(1e6 * means / means.sum(axis=1, keepdims=True))
    means[:5, :40] = np.nan
    with pytest.warns(cellshap.CellshapWarning, match="not evaluated"):
        model = cellshap.train(
            profiles=table(means, labels), labels="label", n_genes=200
        )
        assert accuracy(model, study(2)) > 0.95
    with pytest.raises(cellshap.InputError, match="give them as `profiles`"):
        cellshap.train(table(np.nan_to_num(means), labels), labels="label")


def test_profiles_add_a_class_and_are_never_scored():
    labels = np.array(["B", "Mono"])
    means = table(100 * np.exp(log_means(labels, np.random.default_rng(1))), labels)
    cells = [study(seed, list(BLOCKS)[:4]) for seed in (1, 2)]
    model = cellshap.train(cells, profiles=means, labels="label", n_genes=200)
    assert accuracy(model, study(3, ["Mono"])) > 0.9
    assert model.outcomes.query("level == 'broad'")["n_cells"].sum() == 800


def test_a_plain_t_teaches_its_children_and_is_right_for_either():
    vague = study(2)
    vague.obs["label"] = vague.obs["label"].replace({"CD4 T": "T", "CD8 T": "T"})
    parts = {"a": study(1), "b": study(3), "vague": vague}
    model = cellshap.train(parts, labels="label", n_genes=200)
    assert set(model.classes["fine"]) == set(BLOCKS)
    assert model.info["n_cells"] == 1200
    assert "'T' were taken for any of 'CD4 T', 'CD8 T'" in model.summary()
    assert model.accuracy["accuracy"].min() > 0.97
    assert model.per_class["precision"].min() > 0.95
    own_class = cellshap.train(
        parts, labels="label", coarse={}, n_genes=20, evaluate=False
    )
    assert "T" in set(own_class.classes["fine"])


def test_a_prior_multiplies_the_odds_of_its_label():
    def odds(**options):
        model = cellshap.train(study(1), labels="label", evaluate=False, **options)
        found = cellshap.annotate(study(2, depth=60), model=model).probabilities
        return np.log(found["NK"] / found["CD8 T"]).median()

    assert odds(prior={"NK": 4}) - odds() == pytest.approx(np.log(4), abs=0.2)


def test_held_out_cells_are_scored_against_the_truth_and_not_what_they_teach():
    parts = {"a": study(1), "b": study(2), "c": study(3)}
    for cells in parts.values():
        cells.obs["gated"] = cells.obs["label"].replace({"NK": "B"})
    parts["b"].obs.loc[parts["b"].obs_names[:100], "gated"] = None
    parts["c"].obs["gated"] = "unlabelled"
    model = cellshap.train(parts, labels="label", truth="gated", n_genes=200)
    assert "NK" in set(model.classes["fine"])
    found = model.accuracy.query("level == 'broad'").set_index("group")
    assert found["n_cells"].to_dict() == {"a": 400, "b": 300}
    share = (parts["a"].obs["label"] == "NK").mean()
    assert found.loc["a", "accuracy"] == pytest.approx(1 - share, abs=0.03)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prior": {"CD8T": 2}}, "Did you mean 'CD8 T'"),
        ({"prior": {"NK": 0}}, "a factor above 0"),
        ({"prior": {"NK": "2"}}, "a factor above 0"),
        ({"truth": "gated"}, "`truth`.*'gated'"),
        ({"truth": ["label", "label"]}, "one column for each"),
    ],
)
def test_a_bad_prior_or_truth_is_named(options, message):
    with pytest.raises(cellshap.InputError, match=message):
        cellshap.train(study(1), labels="label", **options)


@pytest.mark.parametrize(
    ("coarse", "message"),
    [
        ({"Lymphoid": ["B"]}, "no cell has"),
        ({"NK": ["CD8T"]}, "Did you mean 'CD8 T'"),
        ({"NK": []}, "no class"),
    ],
)
def test_bad_coarse_labels_are_named(coarse, message):
    with pytest.raises(cellshap.InputError, match=message):
        cellshap.train(study(1), labels="label", coarse=coarse)


def test_the_command_takes_profiles_and_coarse_labels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    labels = np.array(["B", "B", "Mono"])
    means = 100 * np.exp(log_means(labels, np.random.default_rng(1)))
    means[0, :40] = np.nan
    table(means, labels).write_h5ad("means.h5ad")
    study(1, list(BLOCKS)[:3]).write_h5ad("cells.h5ad")
    line = "train cells.h5ad --profiles means.h5ad --labels label --no-evaluate"
    coarse = ["--coarse", "NK", "CD4 T", "--coarse", "NK", "CD8 T"]
    more = ["--prior", "B", "2", "--truth", "label"]
    result = CliRunner().invoke(main, [*line.split(), *coarse, *more])
    assert result.exit_code == 0, result.output
    model = cellshap.load("cellshap-results/model.cellshap")
    assert model.hierarchy.broad == ["B", "CD4 T", "CD8 T", "Mono"]
    settings = model.info["settings"]
    assert (settings["prior"], settings["truth"]) == ({"B": 2}, ["label"])

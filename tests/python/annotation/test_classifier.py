"""The fast kernels, against XGBoost and plain NumPy."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, sparse
from scipy.special import comb, softmax
from sklearn.linear_model import LogisticRegression

from cellshap.annotation.model import normalise, novelty
from cellshap.annotation.model.atypicality import Markers
from cellshap.annotation.model.classifier import Classifier, ScoreExplainer
from cellshap.annotation.model.confidence import Hierarchy, calibrate
from cellshap.annotation.train.augment import disturbed
from cellshap.annotation.train.fitting import Examples, Settings, fit_linear, fit_trees
from cellshap.cells.blocks import as_block
from cellshap.shapley import read_leaves

seeds = st.integers(0, 10**6)
HIERARCHY = Hierarchy(["a", "b"], ["a1", "a2", "b"], np.array([0, 0, 1]), {})


def random_examples(rng, n_cells=300, n_genes=12):
    dense = rng.gamma(2, size=(n_cells, n_genes)) * (
        rng.random((n_cells, n_genes)) < 0.5
    )
    labels = (dense[:, :3] + rng.normal(size=(n_cells, 3))).argmax(axis=1)
    weights = rng.uniform(0.5, 1.5, n_cells).astype(np.float32)
    return Examples(
        as_block(dense),
        labels[:, None] == np.arange(3),
        weights,
        np.zeros((n_cells, 3), np.float32),
    )


def fitted(seed, depth):
    rng = np.random.default_rng(seed)
    examples = random_examples(rng)
    boosters = fit_trees(examples, Settings(rounds=4, max_depth=depth), rng)
    weights = rng.normal(size=(12, 3)).astype(np.float32)
    return examples.values, boosters, Classifier(weights, read_leaves(boosters))


@given(seeds, st.integers(1, 5))
def test_scores_equal_xgboosts_plus_the_linear_term(seed, depth):
    values, boosters, classifier = fitted(seed, depth)
    trees = [b.inplace_predict(sparse.csr_matrix(values)) for b in boosters]
    expected = np.transpose(trees) + values @ classifier.weights
    np.testing.assert_allclose(classifier.scores(values), expected, atol=1e-4)


def test_shap_values_equal_the_sum_over_all_subsets_of_genes():
    values, _, classifier = fitted(0, 3)
    background, cell = values[:4], values[[4]]
    mix = np.float32([0.25, 0.75, 0])
    subsets = np.arange(2**12)
    from_cell = subsets[:, None] >> np.arange(12) & 1
    mixed = np.where(from_cell[:, None], cell.toarray(), background.toarray())
    worth = (
        (classifier.scores(as_block(mixed.reshape(-1, 12))) @ mix)
        .reshape(-1, 4)
        .mean(1)
    )
    weight = 1 / (12 * comb(11, from_cell.sum(axis=1).clip(max=11)))
    expected = [weight @ (worth[subsets | 1 << gene] - worth) for gene in range(12)]
    explainer = ScoreExplainer(classifier, background)
    np.testing.assert_allclose(
        explainer.values(cell, mix[None])[0], expected, atol=1e-4
    )
    assert explainer.expected @ mix == pytest.approx(worth[0], abs=1e-4)


@given(seeds)
def test_features_equal_the_plain_formula(seed):
    rng = np.random.default_rng(seed)
    counts = rng.poisson(rng.lognormal(0, 3, 30), (20, 30)) * (
        rng.random((20, 1)) < 0.9
    )
    columns = np.where(rng.random(12) < 0.8, rng.permutation(30)[:12], -1)
    is_used = np.arange(12) < 9
    picked = normalise.pick(as_block(counts), normalise.slots_of(columns, 30), 12)
    plain = counts[:, columns] * (columns >= 0)
    scaled = (
        plain * 0.8 * normalise.TOTAL / plain[:, is_used].sum(1, keepdims=True).clip(1)
    )
    expected = np.log1p(np.where(scaled >= normalise.FLOOR, scaled, 0))
    found = normalise.normalise(picked, is_used, 0.8).toarray()
    np.testing.assert_allclose(found, expected, atol=1e-5)


@given(seeds)
def test_similarity_is_pearsons_correlation_on_the_compared_genes(seed):
    rng = np.random.default_rng(seed)
    values = random_examples(rng, 10, 60).values
    means, classes = rng.random((60, 3), np.float32), rng.integers(3, size=10)
    compared = rng.random(60) < 0.8
    found, detected, _ = novelty.Profiles(means, compared).compare(values, classes)
    dense = values.toarray()[:, compared]
    expected = [
        np.corrcoef(x, means[compared, k])[0, 1]
        for x, k in zip(dense, classes, strict=True)
    ]
    np.testing.assert_allclose(found, expected, atol=1e-4)
    np.testing.assert_array_equal(detected, (dense > 0).sum(axis=1))


def test_a_coarse_label_allows_classes_with_subtypes_and_without():
    classes = pd.DataFrame({"broad": list("aabc"), "fine": ["a1", "a2", "b", "c"]})
    hierarchy = Hierarchy.of(classes, {"ab": ["a", "b"]})
    assert hierarchy.allowed(["ab", "ab"], ["ab", ""]).tolist() == [[1, 1, 1, 0]] * 2


def test_the_gradient_is_the_slope_of_the_loss_with_partial_labels():
    rng = np.random.default_rng(0)
    allowed = HIERARCHY.allowed(["a", "a", "b", "a"], ["a1", "", "b", "too rare"])
    assert allowed.tolist() == [[1, 0, 0], [1, 1, 0], [0, 0, 1], [1, 1, 0]]
    examples = Examples(None, allowed, rng.random(4), rng.normal(size=(4, 3)))
    scores = rng.normal(size=(4, 3))

    def loss(flat):
        chances = softmax(flat.reshape(4, 3) + examples.offsets, axis=1)
        return -examples.weights @ np.log((chances * np.where(allowed, 1, 0.01)).sum(1))

    slope = optimize.approx_fprime(scores.ravel(), loss)
    np.testing.assert_allclose(
        examples.derivatives(scores)[0].ravel(), slope, atol=1e-5
    )


def test_the_linear_fit_finds_scikit_learns_solution(monkeypatch):
    monkeypatch.setattr("cellshap.annotation.train.fitting._MISLABELLED", 0)
    rng = np.random.default_rng(0)
    examples = random_examples(rng, 3000)
    weights, intercepts = fit_linear(examples, Settings(ridge=0.03), rng)
    dense = examples.values.toarray()
    standard = dense / np.sqrt(dense.var(axis=0) + 0.02)
    # Its penalty is 1 against the summed loss, so the weights carry ours.
    plain = LogisticRegression().fit(
        standard, examples.allowed.argmax(axis=1), examples.weights / (0.03 * 3000)
    )
    found = softmax(dense @ weights + intercepts, axis=1)
    np.testing.assert_allclose(found, plain.predict_proba(standard), atol=0.02)


def test_atypicality_is_the_mean_shortfall_in_markers_and_in_correlation():
    rng = np.random.default_rng(0)
    values, classes = random_examples(rng, 6000, 30).values, rng.integers(3, size=6000)
    weights = rng.normal(0, 1, (30, 3)).astype(np.float32)
    means, every = rng.random((30, 3), np.float32), np.ones(30, bool)
    likeness = novelty.Profiles(means, every).compare(values, classes)
    measures = Markers(weights, means, every).measures(values, classes, likeness)
    found = measures.atypicality(measures.trends(classes), classes)

    is_on, worth = values.toarray()[classes == 1] > 0, weights[:, 1].clip(min=0) ** 3
    depth, expected = np.log1p(is_on.sum(axis=1)), 0
    for own in np.sqrt(is_on @ worth / worth.sum()), likeness.correlation[classes == 1]:
        slope = np.cov(depth, own, bias=True)[0, 1] / (depth.var() + 1e-3)  # damped
        short = own.mean() + slope * (depth - depth.mean()) - own
        expected += short / short.std() / 2
    np.testing.assert_allclose(found[classes == 1], expected, atol=0.02)


def test_disturbed_cells_keep_their_genes_and_take_a_little_soup():
    kinds = np.repeat(np.eye(2), 50, axis=1)[np.arange(4000) % 2]
    rng = np.random.default_rng(0)
    values = disturbed(as_block(20 * kinds), np.ones(4000), rng, induce=False)
    counts = np.expm1(values.toarray())
    # A mean of 8% / 3 is soup, and half of that is from the other kind.
    assert (counts * (1 - kinds)).sum() / counts.sum() == pytest.approx(
        0.013, abs=0.002
    )
    # A sixth of the genes are absent, on average.
    assert (counts[kinds > 0] == 0).mean() == pytest.approx(1 / 6, abs=0.02)


def test_the_fine_label_lies_within_the_broad_one_even_if_another_is_likelier():
    broad, fine = HIERARCHY.calls(np.float32([[0.31, 0.29, 0.4], [0, 0, 1]]))
    assert broad.label.tolist() == [0, 1]
    assert fine.label.tolist() == [0, 2]
    np.testing.assert_allclose(broad.entropy, [0.971, 0], atol=1e-3)
    assert broad.confidence.tolist() == [2, 0]


def test_calibration_undoes_overconfidence():
    rng = np.random.default_rng(0)
    flat = Hierarchy(list("abc"), list("abc"), np.arange(3), {})
    scores = rng.normal(0, 1.5, (4000, 3)).astype(np.float32)
    truth = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    temperatures = calibrate([(flat, 2 * scores, truth[:, None] == np.arange(3))])
    assert temperatures == pytest.approx([2, 1], abs=0.25)
    found = flat.probabilities(2 * scores, [2, 1])
    np.testing.assert_allclose(found, softmax(scores, axis=1), atol=1e-5)

"""Genes that a data set lacks: left out of a panel, or filtered as unexpressed."""

import numpy as np
import pytest

from cellshap.annotation.model.gene_matching import GeneMatch
from cellshap.annotation.model.model import shipped_model
from cellshap.annotation.model.predictor import Predictor
from cellshap.cells.blocks import as_block


def scores(model, cells, found, classifier_for):
    centred = model.classifier(classifier_for).scores(as_block(cells * found))
    return centred - centred.mean(axis=1, keepdims=True)


@pytest.fixture(scope="module")
def model():
    return shipped_model()


def test_with_every_gene_the_classifier_is_the_fitted_one(model):
    classifier = model.classifier(np.ones(len(model.genes), bool))
    np.testing.assert_array_equal(classifier.weights, model.weights)
    np.testing.assert_array_equal(classifier.leaves.intercept, model.leaf_intercept)


def test_a_panel_keeps_most_of_the_scores_that_zeros_would_lose(model):
    every = np.ones(len(model.genes), bool)
    panel = np.random.default_rng(0).random(len(every)) < 0.4
    cells = model.means.T
    whole = scores(model, cells, every, every)
    imputed, as_zeros = (
        np.abs(scores(model, cells, panel, it) - whole).mean() for it in (panel, every)
    )
    assert imputed < as_zeros / 2


def test_genes_that_were_filtered_as_unexpressed_stay_zero(model):
    is_t = model.classes["broad"].str.endswith(" T").to_numpy()
    expressed = model.detected[:, is_t].max(axis=1) > 0.02
    assert expressed.mean() < 0.7
    cells = model.means.T[is_t]
    as_zeros = scores(model, cells, expressed, np.ones(len(expressed), bool))
    assert np.abs(scores(model, cells, expressed, expressed) - as_zeros).max() < 0.2


def test_a_panel_that_favours_one_type_leaves_each_types_values_as_they_were(model):
    names = model.hierarchy.fine
    own, other = (names.index(it) for it in ("Classical monocyte", "Naive CD4 T"))
    kinds = np.repeat([own, other], 100)
    rate, mean = model.detected.T[kinds], model.means.T[kinds]
    is_on = np.random.default_rng(0).random(rate.shape) < rate
    counts = np.expm1(mean / rate.clip(min=1e-3)) * is_on
    every = np.arange(len(model.genes))
    panel = (model.means[:, own] > 2 * model.means[:, other]) | (every % 4 == 0)
    whole, part = (
        Predictor(model, GeneMatch.of(columns, len(every)))(as_block(counts))
        for columns in (every, np.where(panel, every, -1))
    )
    found, expected = (np.expm1(it.values.toarray()[:, panel]) for it in (part, whole))
    ratios = found.sum(axis=1) / expected.sum(axis=1)
    np.testing.assert_allclose(ratios.reshape(2, -1).mean(axis=1), 1, atol=0.1)

"""What is said about the number of clusters and of components follows from the charts."""

import numpy as np
import pytest
from sklearn.metrics import rand_score

import imsdash
from imsdash import Recipe
from imsdash.analysis import validity
from imsdash.figures import catalogue
from imsdash.figures.display import Display
from imsdash.figures.view import View
from imsdash.pipeline.applied import Applied
from imsdash.pipeline.clustering import Analysis
from imsdash.pipeline.evidence.choosing_components import enough_components
from imsdash.pipeline.evidence.choosing_k import advise
from tests.support.sections import from_matrix


def tissues(count, seed=0, contrast=0.5, pixels=420):
    """Make a section of equally large tissues, each with a spectrum of its own."""
    rng = np.random.default_rng(seed)
    spectra = contrast * rng.normal(size=(count, 40))
    truth = np.arange(pixels) * count // pixels
    return from_matrix(np.exp(6 + spectra[truth] + 0.3 * rng.normal(size=(pixels, 40))))


def figure(name, section, **settings):
    return catalogue.finished(name, View(Analysis(section, Recipe(**settings))))


def criteria(**columns):
    """Return a table for k = 2 to 6 in which only the given columns point anywhere."""
    falling = [0.9, 0.8, 0.7, 0.6, 0.5]
    table = dict.fromkeys(("within", "silhouette", "bic", "aic"), falling)
    return table | {"k": [2, 3, 4, 5, 6], "total": [1], "prediction_strength": [0.5] * 5} | columns


@pytest.mark.parametrize("count", range(2, 8))
def test_the_true_k_is_suggested(count):
    shown = figure("k", tissues(count, seed=count), k=9)
    assert shown.offers == {f"Use k = {count}": {"k": count}}
    elbow = shown.parts[0]
    assert elbow.series[0].x == list(range(1, 11))
    assert elbow.mark_x == count
    assert f"The elbow is at {count}." in shown.finding


@pytest.mark.parametrize("settings", [{}, {"distance": "euclidean"}, {"method": "bisecting"}])
def test_nothing_is_suggested_without_clusters(settings):
    shown = figure("k", tissues(1), **settings)
    assert shown.finding.startswith("No criterion points")
    assert not shown.offers
    assert [chart.mark_x for chart in shown.parts] == [None] * 5
    assert not any(imsdash.evidence(tissues(1), "k", Recipe(**settings))["suggested"])


def test_a_cloud_of_two_components_is_called_arbitrary():
    assert "may be arbitrary" in figure("k", tissues(1, pixels=1200), pca=2).finding


@pytest.mark.parametrize(
    ("within", "expected"),
    [
        ([100, 40, 39, 38, 37, 36, 35], 2),
        ([100, 50, 35, 20, 19, 18, 17], 4),  # the steep part ends at the second corner
        ([100, 40, 20, 19.5, 19, 18.99, 18.98], 3),  # the kink at 5 is too small to see
        ([100, 90, 80, 70, 60, 50, 40], None),
        ([100, 80, 64, 51, 41, 33, 26], None),
        ([100, 50, 90, 45, 85, 40, 80], None),
        ([5, 5, 5, 5], None),
        ([100, 10], None),
    ],
)
def test_elbow(within, expected):
    assert validity.elbow(np.arange(1, len(within) + 1), np.array(within)) == expected


@pytest.mark.parametrize(
    ("columns", "votes"),
    [
        ({}, {}),
        ({"silhouette": [0.3, 0.4, 0.5, 0.6, 0.7]}, {}),
        ({"silhouette": [0.1, 0.2, 0.1, 0.1, 0.1]}, {}),
        ({"silhouette": [0.3, 0.6, 0.5, 0.4, 0.3]}, {"silhouette": 3}),
        ({"prediction_strength": [0.5, 0.79, 0.5, 0.5, 0.5]}, {}),
        ({"prediction_strength": [1, 1, 0.5, 0.9, 0.9]}, {}),
        ({"prediction_strength": [1, 0.5, 0.8, 0.5, 0.5]}, {"prediction_strength": 4}),
        ({"bic": [3, 2, 1, 2, 3]}, {}),
    ],
)
def test_only_a_clear_best_inside_the_range_votes(columns, votes):
    assert advise(criteria(**columns), Recipe()).votes == votes


@pytest.mark.parametrize("settings", [{"method": "pam"}, {"smooth": 1}])
def test_prediction_strength_votes_only_for_what_it_tests(settings):
    table = criteria(prediction_strength=[1, 1, 0.5, 0.5, 0.5])
    assert advise(table, Recipe()).suggested == 3
    assert advise(table, Recipe(**settings)).suggested is None


def test_a_model_is_offered_no_other_k():
    section = tissues(3)
    analysis = Applied(section, imsdash.make_model(section, Recipe(k=5, transform="none")))
    view = View(analysis, Display(model="saved"))
    shown = catalogue.finished("k", view)
    assert "afresh" in shown.finding
    assert not shown.offers
    link = catalogue.finished("k-maps", view).maps[0].link
    assert (link["model"], link["k"], link["transform"]) == ("", "2", "none")


@pytest.mark.parametrize(
    ("indices", "whole", "expected"),
    [
        ([0.5, 0.99, 1, 1, 1], 100, 2),
        ([0.5, 1, 0.74, 1, 1], 100, 10),
        ([1, 1, None, 1, 1], 100, 10),
        ([1, 1, 1, 1, 0.9], 100, None),
        ([0.5, 0.5, 0.5, 0.5, 1], 100, None),
        ([0.5, 0.5, 0.5, 1, 1], 20, None),
    ],
)
def test_enough_means_staying_above_the_line(indices, whole, expected):
    assert enough_components([1, 2, 5, 10, 20], indices, whole) == expected


@pytest.mark.parametrize(
    "settings",
    [
        {"transform": "none", "normalisation": "max", "distance": "euclidean"},
        {"transform": "none", "distance": "cosine"},
        {"transform": "none", "distance": "pearson"},
        {"distance": "manhattan", "method": "pam"},
    ],
)
def test_the_curve_is_what_the_user_would_get(settings):
    section, recipe = tissues(4), Recipe(**settings)
    table = imsdash.evidence(section, "pcs", recipe)
    assert list(table)[:4] == ["components", "euclidean", "cosine", "angles_between_scores"]
    full = imsdash.segment(section, recipe).labels
    for count in (1, 2, 5):
        reduced = imsdash.segment(section, recipe.but(pca=count)).labels
        drawn = table[recipe.distance][table["components"].index(count)]
        assert drawn == pytest.approx(rand_score(full, reduced), abs=0.005)


def test_curves_of_other_data_are_not_served_from_the_cache():
    plain = Analysis(tissues(4, contrast=0.15), Recipe(transform="none"))
    catalogue.finished("pcs", View(plain))
    recipe = plain.recipe.but(normalisation="max")
    warm = catalogue.finished("pcs", View(plain.using(recipe))).data
    assert warm == imsdash.evidence(plain.section, "pcs", recipe)


def test_ovarian_sentence_is_about_the_users_distance(samples):
    shown = figure("pcs", imsdash.read(samples / "ovarian/presence.csv"), pca=10)
    at_ten = shown.data["cosine"][shown.data["components"].index(10)]
    assert at_ten == pytest.approx(0.74, abs=0.02)
    assert "cosine distance" in shown.finding
    assert "Euclidean" not in shown.finding
    assert f"At your 10 it is {at_ten:.3f}" in shown.finding

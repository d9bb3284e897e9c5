"""Markers, smoothing and the measures of a clustering, against their definitions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats
from scipy.spatial.distance import cdist
from sklearn.metrics import silhouette_score

import imsdash
from imsdash.analysis import validity
from imsdash.analysis.markers import markers
from imsdash.analysis.rows import Rows
from imsdash.analysis.smoothing import Neighbourhoods
from imsdash.analysis.space import Space
from tests.support.sections import from_matrix, random_section


@given(st.integers(0, 10**6))
def test_markers_match_their_definitions(seed):
    rng = np.random.default_rng(seed)
    values, side = rng.integers(0, 4, (40, 70)).astype(float), rng.permutation(40) % 3
    inside, outside = values[side == 0], values[side == 1]
    found = markers(Rows.of(sparse.csr_array(values)), np.arange(70.0), side == 0, side == 1)
    np.testing.assert_allclose(
        found.auc, stats.mannwhitneyu(inside, outside).statistic / len(inside) / len(outside)
    )
    np.testing.assert_allclose(found.dipps, (inside > 0).mean(axis=0) - (outside > 0).mean(axis=0))
    floor = (
        (inside.mean(axis=0) + outside.mean(axis=0)).sum()
        / (found.share_inside + found.share_outside).sum()
        / 20
    )
    np.testing.assert_allclose(
        2**found.log2_fold_change, (inside.mean(axis=0) + floor) / (outside.mean(axis=0) + floor)
    )


def test_published_dipps(samples):
    section = imsdash.read(samples / "ovarian/presence.csv")
    regions = imsdash.read_regions(samples / "ovarian/annotations.xml", section)
    found = imsdash.markers(section, imsdash.Pixels.union(region.pixels for region in regions))
    assert found["mz"][:3] == pytest.approx([1406.706, 2854.410, 2484.298], abs=1e-3)
    assert found["dipps"][:3] == pytest.approx([0.884, 0.881, 0.862], abs=6e-4)


@given(st.integers(0, 10**6), st.integers(1, 2), st.booleans())
def test_smoothing_matches_its_definition(seed, radius, adaptive):
    section = random_section(seed)
    values = np.random.default_rng(seed).random((len(section), 3), np.float32)
    places = np.c_[section.x, section.y]
    near = cdist(places, places, "chebyshev") <= radius
    weights = near * np.exp(
        -cdist(places, places, "sqeuclidean") / (2 * ((2 * radius + 1) / 4) ** 2)
    )
    if adaptive:
        gaps = cdist(values, values) * near
        weights *= np.exp(-(gaps**2) / (2 * (gaps.max(axis=1, keepdims=True) / 2) ** 2 + 1e-30))
    found = Neighbourhoods.of(section.grid, np.arange(len(section)), radius).average(
        values, adaptive=adaptive
    )
    np.testing.assert_allclose(
        found, weights @ values / weights.sum(axis=1, keepdims=True), atol=1e-5
    )


def test_smoothing_never_crosses_sections():
    study = imsdash.join([from_matrix(np.full((9, 1), height)) for height in (1, 2)])
    values = study.member_of[:, None].astype(np.float32)
    np.testing.assert_allclose(
        Neighbourhoods.of(study.grid, np.arange(18), 5).average(values), values, atol=1e-6
    )


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_silhouette_matches_scikit_learn(metric):
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 3, 200, np.int32)
    values = rng.random((200, 6)) + np.eye(6)[labels]
    space = (
        Space(Rows.of(values).unit(), angular=True)
        if metric == "cosine"
        else Space(Rows.of(values))
    )
    assert validity.Silhouettes(space)(labels) == pytest.approx(
        silhouette_score(values, labels, metric=metric), abs=1e-4
    )


def test_hand_worked_measures():
    space, labels = (
        Space(Rows.of(np.array([[0.0], [2], [10], [14], [30]]))),
        np.int32([0, 0, 1, 1, 2]),
    )
    centres = space.centroids(labels, 3)
    assert validity.homogeneity(space, labels, centres) == pytest.approx(6 / 5, abs=0.01)
    assert validity.separation(space, labels, centres) == pytest.approx(
        (4 * 11 + 2 * 29 + 2 * 18) / 8
    )
    assert validity.wadp([1, 1, 1, 2, 2], [1, 1, 2, 2, 2]) == pytest.approx(3 / 5 * 2 / 3)
    assert validity.redundancy(labels, np.array([[0, 1, 2, 3], [1, 2, 3, 4]])) == pytest.approx(
        0.8 - 0.5
    )
    assert validity.elbow(np.arange(1, 6), np.array([100, 60, 25, 23, 22])) == 3
    likelihood = (
        stats.norm.logpdf([-1, 1, -2, 2, 0], scale=2**0.5) + np.log([0.4] * 4 + [0.2])
    ).sum()
    assert validity.information_criteria(10, labels, 1) == pytest.approx(
        (-2 * likelihood + 6 * np.log(5), -2 * likelihood + 12)
    )


def test_prediction_strength_falls_past_the_true_k():
    values = np.random.default_rng(0).normal(size=(600, 8)) + 20 * np.eye(8)[np.arange(600) % 3]
    strengths = [validity.prediction_strength(Space(Rows.of(values)), k) for k in (3, 5)]
    assert strengths[0] == 1
    assert strengths[1] < 0.8

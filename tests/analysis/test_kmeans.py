from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

import imsdash
from imsdash import ImsdashError, kmeans
from imsdash.compute import threads
from tests.support import sections


def test_hand_worked_case():
    found = kmeans([[0, 0], [0, 2], [1, 1], [10, 0], [10, 4]], k=2)
    assert found.labels.tolist() == [0, 0, 0, 1, 1]
    np.testing.assert_allclose(found.centroids, [[1 / 3, 1], [10, 2]], atol=1e-6)
    assert found.objective == pytest.approx(2 + 2 / 3 + 8)


def test_cosine_groups_by_direction_alone():
    found = kmeans([[1, 0], [100, 0], [7, 0], [3, 4], [0, 50]], k=2, distance="cosine")
    assert found.labels.tolist() == [0, 0, 0, 1, 1]
    assert found.objective == pytest.approx(2 - np.hypot(0.6, 1.8), abs=1e-6)


@given(st.integers(0, 10**6), st.sampled_from(["euclidean", "cosine"]), st.booleans())
def test_result_is_a_fixed_point_of_the_definition(seed, distance, dense):
    rng = np.random.default_rng(seed)
    count, width, k = rng.integers(30, 300), rng.integers(3, 40), rng.integers(2, 12)
    values = rng.lognormal(0, 1, (count, width)) * (rng.random((count, width)) < 0.6)
    values[:, :2] += rng.random((count, 2))
    matrix = values.copy() if dense else sparse.csc_array(values)
    found = kmeans(matrix, k, distance, seed)
    points = normalize(values) if distance == "cosine" else values
    means = np.array([points[found.labels == cluster].mean(axis=0) for cluster in range(k)])
    means = normalize(means) if distance == "cosine" else means
    gaps = cdist(points, means, "cosine" if distance == "cosine" else "sqeuclidean")
    own = gaps[np.arange(count), found.labels]
    np.testing.assert_allclose(found.centroids, means, atol=1e-4)
    np.testing.assert_allclose(own, gaps.min(axis=1), rtol=1e-3, atol=1e-5)
    assert found.objective == pytest.approx(own.sum(), rel=1e-4, abs=1e-5)
    assert np.array_equal(matrix if dense else matrix.toarray(), values)


@pytest.mark.parametrize("transform", ["none", "log", "binary"])
@pytest.mark.parametrize("k", [4, 8])
def test_as_good_as_ten_starts(small, transform, k):
    matrix = sections.features(small.section, transform=transform)
    reference = KMeans(k, n_init=10, random_state=0).fit(matrix).labels_
    ours = sections.euclidean_objective(matrix, kmeans(matrix, k).labels)
    assert ours <= 1.001 * sections.euclidean_objective(matrix, reference)
    assert kmeans(matrix, k, "cosine").objective <= 1.001 * sections.spherical_reference(matrix, k)


@pytest.mark.parametrize("seed", range(4))
def test_finds_a_group_of_half_a_percent(demo, seed):
    matrix, rare = sections.with_rare_group(demo.section, seed=seed)
    labels = kmeans(matrix, 5, seed=seed).labels
    assert np.flatnonzero(labels == 4).tolist() == rare.tolist()


def test_same_labels_on_any_number_of_threads(demo, monkeypatch):
    matrix = sections.features(demo.section)
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(lambda _: kmeans(matrix, 9, seed=5).labels, range(6)))
    monkeypatch.setattr(threads, "THREADS", 1)
    alone = kmeans(matrix, 9, seed=5).labels
    assert all(np.array_equal(alone, labels) for labels in together)
    assert not np.array_equal(alone, kmeans(matrix, 9, seed=6).labels)


def test_a_large_offset_costs_no_accuracy():
    values = np.r_[np.zeros((20, 3)), np.ones((10, 3))] + 1e9
    assert np.bincount(kmeans(values, 2).labels).tolist() == [20, 10]


@pytest.mark.parametrize(
    ("matrix", "options", "message"),
    [
        (np.ones((50, 3)), {"k": 2}, "too few different"),
        (np.eye(3), {"k": 4}, "too few different"),
        ([[1, np.nan], [2, 3], [4, 5]], {"k": 2}, "missing"),
        (np.eye(3), {"k": 2.5}, "whole number"),
        (np.eye(3), {"k": 2, "distance": "manhattan"}, "euclidean or cosine"),
        ([1, 2, 3], {"k": 2}, "matrix"),
    ],
)
def test_refusals(matrix, options, message):
    with pytest.raises(ImsdashError, match=message):
        kmeans(matrix, **options)


def test_published_ovarian_optimum(samples):
    section = imsdash.read(samples / "ovarian/presence.csv")
    found = imsdash.segment(section, imsdash.Recipe(transform="binary", distance="euclidean"))
    assert np.bincount(found.labels).tolist() == [339, 6696, 3154, 2965, 762]
    assert kmeans(sections.features(section, transform="binary")).objective == pytest.approx(
        56060.45, abs=0.01
    )
    regions = imsdash.read_regions(samples / "ovarian/annotations.xml", section)
    tumour = imsdash.Pixels.union(region.pixels for region in regions)
    assert (len(tumour), (found.labels[tumour.mask] == 4).sum()) == (515, 474)

"""The thesis's findings have to come out of the synthetic data."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import imsdash
from imsdash import Recipe, segment
from tests.support.sections import features, thinned


def recovery(made, **settings):
    return adjusted_rand_score(made.truth, segment(made.section, Recipe(**settings)).labels)


def test_demo_is_thesis_sized_and_seeded(demo):
    assert len(demo.section) == 14_000
    assert 100 < len(demo.section.mz) / 14_000 < 140
    assert 300 < features(demo.section).shape[1] < 1.2 * len(demo.ions.mz)
    assert "synthetic" in demo.section.title.lower()
    digests = [imsdash.demo(500, seed).section.digest for seed in (1, 1, 2)]
    assert digests[0] == digests[1] != digests[2]


def test_raw_euclidean_follows_the_gain(demo):
    labels = segment(demo.section, Recipe(transform="none", distance="euclidean")).labels
    total = np.add.reduceat(demo.section.intensity, demo.section.offsets[:-1])
    by_total = np.searchsorted(
        np.quantile(total, np.cumsum(np.bincount(labels))[1:-1] / 14_000), total
    )
    assert adjusted_rand_score(demo.truth, labels) < 0.1
    assert adjusted_rand_score(by_total, labels) > 0.5


@pytest.mark.parametrize("normalisation", ["l1", "median", "pic"])
def test_cosine_ignores_normalisation(demo, normalisation):
    plain = segment(demo.section, Recipe(transform="none")).labels
    other = segment(demo.section, Recipe(transform="none", normalisation=normalisation)).labels
    assert np.array_equal(plain, other)


@pytest.mark.parametrize("distance", ["euclidean", "cosine"])
@pytest.mark.parametrize("data", [{"transform": "binary"}, {}, {"normalisation": "pic"}])
def test_binary_log_and_log_pic_recover_the_tissue(demo, distance, data):
    assert recovery(demo, distance=distance, **data) > 0.9


def test_pic_without_log_is_the_odd_one_out(demo):
    table = imsdash.evidence(demo.section, "four-way")
    for a, b, loss in zip(
        table["clustering"], table["against"], table["prediction_error_loss"], strict=True
    ):
        assert (loss > 0.1) == ((a == "PIC") != (b == "PIC"))


def test_ten_components_are_enough(demo):
    table = imsdash.evidence(demo.section, "pcs")
    assert table["euclidean"][table["components"].index(10)] >= 0.99 > table["euclidean"][0]


def test_first_calibrant_drifts(demo):
    assert imsdash.qc(demo.section)["drifting"] == 1296.685


@pytest.mark.parametrize("smoothing", ["plain", "adaptive"])
def test_smoothing_rescues_a_sparse_section(demo, smoothing):
    sparse = replace(demo, section=thinned(demo.section, 0.88))
    assert recovery(sparse) < 0.6
    assert recovery(sparse, smooth=2, smoothing=smoothing) >= 0.85


def test_evidence_suggests_the_true_k(demo):
    table = imsdash.evidence(demo.section, "k")
    assert table["k"][table["suggested"].index(True)] == 4


def test_margin_is_where_the_doubt_is(small):
    section, tumour = small.section, small.section.regions[0].pixels
    steady = imsdash.evidence(section, "steadiness", cancer=tumour)["under_noise"]
    distance = imsdash.distance_map(section, Recipe(), tumour)
    doubtful = (steady > 0) & (steady < 1)
    assert np.median(steady[tumour.mask]) == 1
    assert np.median(steady[~tumour.mask]) == 0
    assert np.median(distance[tumour.mask]) < np.median(distance[doubtful]) < np.median(distance)


def test_bladder_agrees_with_cardinal_as_published(samples):
    section = imsdash.read(samples / "bladder/intensities.csv")
    from imsdash.io.labels import read_labels

    theirs = read_labels(samples / "bladder/cardinal_segments.csv", section)
    plain, smooth = (
        segment(section, Recipe(k=6, distance="euclidean", smooth=radius)).labels
        for radius in (0, 2)
    )
    assert 0.39 < imsdash.compare(plain, theirs)["adjusted_rand"] < 0.48
    assert imsdash.compare(smooth, theirs)["adjusted_rand"] > 0.55

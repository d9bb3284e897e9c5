"""Normalising, binning and transforming."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import imsdash
from imsdash import ImsdashError, Recipe
from imsdash.analysis import normalise
from imsdash.analysis.impute import impute
from imsdash.pipeline.clustering import Analysis
from tests.support.sections import features, from_matrix, random_section


@pytest.mark.parametrize(
    ("kind", "summary"),
    [("l1", np.sum), ("l2", np.linalg.norm), ("max", np.max), ("median", np.median)],
)
def test_factors_come_from_the_peak_list(kind, summary):
    section = random_section(1)
    own = np.array([summary(section.spectrum(at)[1]) for at in range(len(section))])
    found = normalise.by_summary(section.spectra, kind).values
    np.testing.assert_allclose(found, own / np.exp(np.log(own).mean()), rtol=1e-5)


@given(st.integers(0, 10**6))
def test_pic_is_least_squares_over_present_calibrants(seed):
    rng = np.random.default_rng(seed)
    heights = rng.lognormal(5, 1, (25, 4)) * (rng.random((25, 4)) < 0.75)
    heights[0], heights[1] = 100, 0
    pixel, calibrant = np.nonzero(heights)
    design = np.c_[np.eye(25)[pixel], np.eye(4)[calibrant]]
    levels = np.linalg.lstsq(design, np.log(heights[pixel, calibrant]))[0][:25]
    having = heights.any(axis=1)
    found = normalise.pic(heights)
    np.testing.assert_allclose(found.values, np.exp((levels - levels[having].mean()) * having))
    assert found.uncorrected == (~having).sum()


def test_published_leave_one_out_table(samples):
    rows = imsdash.qc(imsdash.read(samples / "ovarian/calibrant_peaks.csv"))["calibrants"]
    assert [row["pixels"] for row in rows] == [13585, 11223, 13344, 13697]
    assert [row["cv"]["none"] for row in rows] == pytest.approx(
        [0.957, 0.874, 0.961, 0.995], abs=6e-4
    )
    assert [row["cv"]["pic"] for row in rows] == pytest.approx(
        [0.685, 0.560, 0.473, 0.760], abs=6e-4
    )


def test_pic_needs_calibrants():
    with pytest.raises(ImsdashError, match="calibrant"):
        imsdash.segment(random_section(0), Recipe(normalisation="pic", k=2))


def test_bins_have_edges_at_multiples_and_add_up():
    section = from_matrix([[1, 2, 4, 0], [0, 0, 8, 16]], [100.0, 100.24, 100.25, 300.1])
    assert features(section, transform="none", bin_width=0.25).toarray().tolist() == [
        [3, 4, 0],
        [0, 8, 16],
    ]


@pytest.mark.parametrize("settings", [{}, {"bin_ppm": 10}])
def test_close_peaks_are_grouped(settings):
    values = np.kron(np.eye(2), np.ones((1, 4)))
    centres = np.array([500.0, 500.05, 600.0, 600.05])
    order = np.argsort(mz := np.r_[centres, centres * (1 + 3e-6)])
    binned = Analysis(from_matrix(values[:, order], mz[order]), Recipe(**settings)).binned()
    assert binned.rows.matrix().toarray().tolist() == [[1] * 4] * 2


@pytest.mark.parametrize(
    ("name", "unit"),
    [
        ("imzml/scils_export.imzML", "grouped"),
        ("ovarian/peaklists", "grouped"),
        ("bladder/intensities.csv", "shared"),
    ],
)
def test_default_bins_of_real_files(samples, name, unit):
    assert Analysis(imsdash.read(samples / name), Recipe()).all_bins().unit == unit


def test_gaussian_kernel_keeps_the_height():
    row = features(from_matrix([[10]], [100.125]), transform="none", kernel=0.25).toarray()[0]
    weights = np.exp(-(np.arange(-3, 4) ** 2) / 2)
    np.testing.assert_allclose(row, 10 * weights / weights.sum(), rtol=1e-5)


def test_transforms():
    values = np.array([[100, 0, 300], [0, 200, 400.0]])
    np.testing.assert_allclose(features(from_matrix(values)).toarray(), np.log1p(values), rtol=1e-6)
    assert np.array_equal(features(from_matrix(values), transform="binary").toarray(), values > 0)
    tiny = features(from_matrix(values / 1e6)).toarray()
    np.testing.assert_allclose(tiny, np.log1p(values * 100 / 250), rtol=1e-5)


def test_left_out_mz_and_pixels():
    section = from_matrix([[5, 1], [7, 0], [1, 2], [3, 9]])
    out = imsdash.Pixels([False, False, False, True])
    analysis = Analysis(section, Recipe(transform="none", without_mz=[100.1], leave_out=[out]))
    assert analysis.peaks().pixels.tolist() == [0, 2]
    assert analysis.features().matrix().toarray().tolist() == [[1], [2]]


@pytest.mark.parametrize(("method", "tolerance"), [("knn", 0.1), ("svd", 0.02)])
def test_imputation_recovers_a_low_rank_table(method, tolerance):
    rng = np.random.default_rng(0)
    whole = (rng.uniform(1, 5, (300, 1)) * rng.uniform(1, 5, 12)).astype(np.float32)
    missing = rng.random(whole.shape) < 0.05
    filled = impute(np.where(missing, np.nan, whole), method)
    assert np.array_equal(filled[~missing], whole[~missing])
    assert np.abs(filled / whole - 1)[missing].mean() < tolerance

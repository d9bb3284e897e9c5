"""No normalisation is judged on a calibrant that had a part in its factor."""

from dataclasses import replace

import numpy as np
import pytest

import imsdash
from imsdash import Recipe
from imsdash.core.recipe import CALIBRANTS
from imsdash.figures import catalogue
from imsdash.figures.view import View
from imsdash.pipeline.clustering import Analysis
from tests.support.sections import from_matrix

SUMMARIES = {"l1": np.sum, "l2": np.linalg.norm, "max": np.max, "median": np.median}


def figure(name, section, **settings):
    return catalogue.finished(name, View(Analysis(section, Recipe(**settings))))


def cv(values):
    return values.std(ddof=1) / values.mean()


def summary_factors(others, summary):
    filled = others.any(axis=1)
    sizes = np.array([summary(row[row > 0]) for row in others[filled]])
    factors = np.ones(len(others))
    factors[filled] = sizes / np.exp(np.log(sizes).mean())
    return factors


def pic_factors(others):
    pixel, calibrant = np.nonzero(others)
    design = np.c_[np.eye(len(others))[pixel], np.eye(others.shape[1])[calibrant]]
    levels = np.linalg.lstsq(design, np.log(others[pixel, calibrant]))[0][: len(others)]
    filled = others.any(axis=1)
    return np.where(filled, np.exp(levels - levels[filled].mean()), 1)


def with_gain(columns, seed=0, pixels=400):
    """Return heights of about 100, under a gain that differs between pixels."""
    rng = np.random.default_rng(seed)
    return 100 * rng.lognormal(0, 0.6, (pixels, 1)) * rng.lognormal(0, 0.1, (pixels, columns))


@pytest.mark.parametrize("seed", range(3))
def test_table_and_maps_match_brute_force(seed):
    rng = np.random.default_rng(seed)
    values = rng.lognormal(5, 1, (60, 6)) * (rng.random((60, 6)) < 0.7)
    values[:3] = [0, 0, 500, 0, 0, 0]  # pixels with a calibrant and nothing else
    values = values[values.any(axis=1)]
    section = from_matrix(values, [800, 900, *CALIBRANTS])
    rows = imsdash.qc(section)["calibrants"]
    for kind in (*SUMMARIES, "pic"):
        maps = figure("calibrant-maps", section, normalisation=kind).maps[4:]
        for column, row, image in zip(range(2, 6), rows, maps, strict=True):
            others = np.delete(values, column, axis=1)
            if kind == "pic":
                factors = pic_factors(others[:, 2:])
            else:
                factors = summary_factors(others, SUMMARIES[kind])
            present = values[:, column] > 0
            expected = (values[:, column] / factors)[present]
            assert row["cv"][kind] == pytest.approx(cv(expected), rel=1e-5)
            np.testing.assert_allclose(image.values[present], expected, rtol=1e-5)
            assert np.isnan(image.values[~present]).all()


def test_ovarian_mean_cvs(samples):
    section = imsdash.read(samples / "ovarian/calibrant_peaks.csv")
    assert imsdash.qc(section)["best"] == "pic"
    # The reference values are of the calibrants alone. The file has 78 stray peaks besides.
    gaps = np.abs(section.mz[:, None] - CALIBRANTS).min(axis=1)
    alone = replace(section, **section.spectra.keep_points(gaps < 0.1999)._asdict())
    assert imsdash.qc(alone)["mean_cv"] == pytest.approx(
        {"none": 0.947, "l1": 1.176, "l2": 0.940, "max": 0.875, "median": 0.767, "pic": 0.619},
        abs=6e-4,
    )


def test_a_tall_calibrant_is_not_evened_by_its_own_isotope():
    rng = np.random.default_rng(0)
    calibrant = rng.lognormal(10, 0.5, 400)
    values = np.c_[rng.lognormal(4, 0.5, 400), calibrant, 0.7 * calibrant]
    report = imsdash.qc(from_matrix(values, [800, CALIBRANTS[0], CALIBRANTS[0] + 1.003]))
    assert report["best"] == "none"
    assert report["mean_cv"]["max"] > report["mean_cv"]["none"]


def test_one_calibrant_cannot_test_pic():
    section = from_matrix(with_gain(3), [800, 900, CALIBRANTS[0]])
    report = imsdash.qc(section)
    assert "pic" not in report["mean_cv"]
    assert report["best"] in SUMMARIES
    assert "PIC cannot be tested" in figure("calibrants", section).finding
    before, after = figure("calibrant-maps", section, normalisation="pic").maps
    assert before.values is not None
    assert after.values is None


def test_a_calibrant_with_no_other_peak_stays_as_it_is():
    heights = with_gain(1)
    report = imsdash.qc(from_matrix(heights, CALIBRANTS[:1]))
    assert report["mean_cv"] == pytest.approx(dict.fromkeys(("none", *SUMMARIES), cv(heights)))
    assert report["best"] == "none"


def test_pic_is_not_recommended_where_most_pixels_lack_calibrants():
    values = with_gain(3)
    values[:, 0] = np.random.default_rng(1).lognormal(9, 1, 400)
    values[160:, 1:] = 0
    section = from_matrix(values, [800, *CALIBRANTS[:2]])
    report = imsdash.qc(section)
    assert min(report["mean_cv"], key=report["mean_cv"].get) == "pic"
    assert report["best"] == "none"
    shown = figure("calibrants", section)
    assert "most pixels lack" in shown.finding
    assert not shown.offers


def test_a_rare_peak_does_not_sway_the_verdict():
    values = with_gain(3)
    values[5:, 2] = 0
    report = imsdash.qc(from_matrix(values, CALIBRANTS[:3]))
    assert report["mean_cv"]["none"] == pytest.approx((cv(values[:, 0]) + cv(values[:, 1])) / 2)
    rare_only = from_matrix(values, [800, 900, CALIBRANTS[0]])
    assert imsdash.qc(rare_only)["best"] is None
    assert "too few pixels" in figure("calibrants", rare_only).finding


def test_before_and_after_give_their_means_one_colour():
    before, after = figure("calibrant-maps", from_matrix(with_gain(2), [800, CALIBRANTS[0]])).maps
    assert before.values.mean() / before.range[1] == pytest.approx(
        after.values.mean() / after.range[1]
    )
    assert after.detail == f"CV {cv(after.values):.2f}"

"""One molecule, one column: recalibration, grouping and noise, on peak lists with known answers."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

import imsdash
from imsdash import ImsdashError, Recipe, Section
from imsdash.analysis.columns import errors
from imsdash.analysis.columns.scatter import measure_scatter
from imsdash.analysis.columns.sections import before_and_after, recalibrate
from imsdash.core import study
from imsdash.io.labels import read_labels
from imsdash.pipeline import whole
from imsdash.pipeline.clustering import Analysis
from tests.support.sections import from_matrix, shuffled

SIDE = 40
ROW, COLUMN = np.divmod(np.arange(SIDE * SIDE), SIDE)
LEFT = COLUMN < SIDE // 2
COMMON = np.sort(np.random.default_rng(0).choice(np.arange(400, 1600), 60, replace=False)) + 0.25


def peak_lists(ions=(), scatter_ppm=2.0, error_ppm=0.0, noise=0, seed=0, common=COMMON):
    """Make a section with the common ions in most pixels, and `ions` as (m/z, where) pairs.

    `error_ppm` is one value for each pixel, or a function of the peaks' pixels and m/z.
    """
    rng = np.random.default_rng(seed)
    ions = [*((mz, rng.random(len(ROW)) < 0.8) for mz in common), *ions]
    pixel = np.concatenate([np.flatnonzero(where) for _, where in ions])
    mz = np.concatenate([np.full(np.count_nonzero(where), mz) for mz, where in ions])
    error = error_ppm(pixel, mz) if callable(error_ppm) else (error_ppm + 0.0 * ROW)[pixel]
    mz *= 1 + 1e-6 * (error + scatter_ppm * rng.standard_normal(len(mz)))
    pixel = np.r_[pixel, np.repeat(np.arange(len(ROW)), noise)]
    mz = np.r_[mz, rng.uniform(400, 1600, noise * len(ROW))]
    order, offsets = np.lexsort((mz, pixel)), np.r_[0, np.cumsum(np.bincount(pixel))]
    return Section(
        "made", COLUMN + 1.0, ROW + 1.0, offsets, mz[order], rng.lognormal(6, 0.3, len(mz))
    )


def columns_near(section, mz, ppm=60):
    """Return the number of pixels in each column near an m/z."""
    table = imsdash.peaks(section)
    return table["pixels"][np.abs(table["mz"] / mz - 1) < ppm * 1e-6].tolist()


def sometimes(share, seed=1):
    return np.random.default_rng(seed).random(len(ROW)) < share


# Recalibration


@given(st.integers(0, 10**6))
def test_the_fit_is_weighted_least_squares_with_a_prior(seed):
    rng = np.random.default_rng(seed)
    scatter, root = rng.uniform(0.004, 0.008, len(COMMON)), rng.normal(0, 0.01, (3, 3))
    gaps = 0.01 + 0.004 * COMMON / 1000 + scatter * rng.uniform(-1, 1, len(COMMON))
    spectrum = from_matrix([np.ones(len(COMMON))], COMMON + gaps).spectra
    prior = root @ root.T + 1e-4 * np.eye(3)
    fit = errors.fit_errors(spectrum, errors.Landmarks.of(COMMON, scatter, prior, 1e-4))
    design = np.vander(COMMON / 1000, 3, increasing=True) / scatter[:, None]
    expected = np.linalg.solve(
        design.T @ design + np.linalg.inv(prior), design.T @ (gaps / scatter)
    )
    assert fit.matches.tolist() == [len(COMMON)]
    np.testing.assert_allclose(fit.errors[0], expected, atol=1e-8)


@pytest.mark.parametrize("ppm", [1.5, 6, 25, 100])
@pytest.mark.parametrize("noise", [0, 200])
def test_scatter_is_measured_whatever_the_noise(ppm, noise):
    sample = peak_lists(scatter_ppm=ppm, noise=noise).spectra.take(np.arange(300))
    assert measure_scatter(sample).ppm(1000.0) == pytest.approx(ppm, rel=0.2)


DRIFTS = {
    "down the rows": lambda pixel, _: 25 * (ROW[pixel] / 20 - 1),
    "a step": lambda pixel, _: 60.0 * (ROW[pixel] > 30),
    "one odd line": lambda pixel, _: 150.0 * (ROW[pixel] == 7),
    "every spectrum": lambda pixel, _: np.random.default_rng(2).normal(0, 30, len(ROW))[pixel],
    "constant in Da": lambda pixel, mz: 0.03 * (COLUMN[pixel] / 20 - 1) / mz * 1e6,
    "growing with m/z": lambda pixel, mz: 20 * (ROW[pixel] / 20 - 1) * mz / 1000,
}


@pytest.mark.parametrize("drift", DRIFTS)
def test_every_kind_of_drift_is_removed(drift):
    section = peak_lists(error_ppm=DRIFTS[drift], noise=30)
    found = errors.error_ppm(recalibrate(section).errors, 1000.0)
    left_over = found - DRIFTS[drift](np.arange(len(ROW)), 1000.0)
    assert np.abs(left_over - np.median(left_over)).max() < 2.5
    table = imsdash.peaks(section)
    assert len(table["mz"]) <= len(COMMON) + 2
    np.testing.assert_allclose(table["mz"][table["pixels"] > 1200], COMMON, rtol=15e-6)


def test_tissues_with_no_peak_in_common_are_each_recalibrated():
    ions = [(mz, (number % 2 == 0) == LEFT) for number, mz in enumerate(COMMON)]
    section = peak_lists(ions, error_ppm=ROW - 20.0, common=())
    assert imsdash.peaks(section)["pixels"].tolist() == [len(ROW) // 2] * len(COMMON)


def test_a_little_tissue_on_much_glass_is_recalibrated():
    tissue = COLUMN >= 32
    ions = [(777.7, ROW >= 0), *((mz, tissue) for mz in COMMON)]
    section = peak_lists(ions, error_ppm=3.0 * ROW, noise=4, common=())
    found = errors.error_ppm(recalibrate(section).errors, 1000.0)
    assert np.std((found - 3.0 * ROW)[tissue]) < 1
    assert len(imsdash.peaks(section)["mz"]) == len(ions)


@pytest.mark.parametrize("seed", range(3))
def test_noisy_glass_with_a_few_matrix_peaks_shares_their_columns_with_the_tissue(seed):
    tissue = np.hypot(ROW - 20, COLUMN - 20) < 14
    matrix = [(mz + 2.1, sometimes(0.9, number)) for number, mz in enumerate(COMMON[::12])]
    ions = [*matrix, *((mz, tissue) for mz in COMMON)]
    section = peak_lists(ions, error_ppm=ROW - 20.0, noise=100, seed=seed, common=())
    for mz, where in matrix:
        assert columns_near(section, mz) == [pytest.approx(where.sum(), rel=0.01)]


def test_a_pixel_without_landmarks_takes_its_neighbours_error():
    section = peak_lists([(777.7, ROW >= 0)], error_ppm=2.0 * ROW)
    lone = np.isin(np.arange(len(ROW)), [5, 1595])
    kept = section.spectra.keep_points(~np.repeat(lone, section.spectra.counts))
    stray = from_matrix(np.ones((1, 1)), [555.55]).spectra
    parts = [stray if lone[pixel] else kept.part(slice(pixel, pixel + 1)) for pixel in range(1600)]
    found = recalibrate(replace(section, **kept.joined(parts)._asdict())).errors
    assert np.diff(errors.error_ppm(found, 1000.0)[lone]) == pytest.approx(78, abs=4)


def test_the_error_after_is_measured_on_other_peaks_than_the_fit():
    section = peak_lists(scatter_ppm=10, error_ppm=ROW - 20.0)
    before, after = before_and_after(section, recalibrate(section))
    assert np.corrcoef(before, ROW)[0, 1] > 0.97
    assert abs(np.corrcoef(after, ROW)[0, 1]) < 0.15
    assert after.std() == pytest.approx(10 * np.sqrt(2 / 24), rel=0.25)  # two means of 24 peaks


def test_calibrants_are_followed_as_they_drift():
    calibrants = (1296.685, 1570.677)
    section = peak_lists([(mz, ROW >= 0) for mz in calibrants], error_ppm=10 * (ROW - 19.5))
    recipe = Recipe(normalisation="pic", calibrants=calibrants)
    assert Analysis(section, recipe).calibrant_heights().all()
    for calibrant in imsdash.qc(section, recipe)["calibrants"]:
        assert calibrant["pixels"] == len(ROW)
        assert calibrant["mass_error_sd_ppm"] == pytest.approx(10 * ROW.std(), rel=0.01)


def test_set_bins_take_the_masses_as_they_are():
    section = peak_lists(scatter_ppm=0, error_ppm=ROW - 19.5)  # every ion lies on a bin's edge
    assert len(imsdash.peaks(section, Recipe(bin_width=0.25))["mz"]) == 2 * len(COMMON)
    assert len(imsdash.peaks(section)["mz"]) == len(COMMON)


# Grouping


def test_close_molecules_of_one_pixel_get_a_column_each_and_lose_no_peak():
    everywhere = ROW >= 0
    section = peak_lists([(777.7, everywhere), (777.7 * (1 + 5.2e-6), everywhere)])
    first, second = columns_near(section, 777.7)
    assert min(first, second) > 0.995 * len(ROW)  # by their m/z alone, a tenth would go astray


def test_molecules_at_one_mz_stay_one_column():
    assert (
        len(columns_near(peak_lists([(777.7, sometimes(0.6, seed)) for seed in (1, 2)]), 777.7))
        == 1
    )


@pytest.mark.parametrize("scatter_ppm", [0, 2])
def test_close_molecules_of_different_tissues_stay_apart(scatter_ppm):
    isobars = [(mz + 3.3, LEFT) for mz in COMMON[:12]]
    isobars += [((mz + 3.3) * (1 + 20e-6), ~LEFT) for mz in COMMON[:12]]
    section = peak_lists(isobars, scatter_ppm)
    for mz in COMMON[:12]:
        assert columns_near(section, mz + 3.3) == [len(ROW) // 2] * 2


def test_close_molecules_of_mingled_cells_stay_apart():
    one_kind = sometimes(0.3)
    section = peak_lists([(777.7, one_kind), (777.736, ~one_kind)])
    assert columns_near(section, 777.7) == [one_kind.sum(), (~one_kind).sum()]


def test_a_peak_that_now_and_then_lands_aside_is_one_molecule():
    aside = sometimes(0.02)
    section = peak_lists([(777.7, ~aside), (777.76, aside)])
    assert columns_near(section, 777.7, ppm=200) == [len(ROW)]


@pytest.mark.parametrize(
    "coarsened",
    [
        lambda mz: mz.round(2),
        lambda mz: mz.round(1),
        lambda mz: (np.sqrt(mz) * 2000).round() ** 2 / 4e6,
    ],
    ids=["two decimals", "one decimal", "points of a time axis"],
)
def test_values_on_a_coarse_axis_are_one_molecule(coarsened):
    section = peak_lists(scatter_ppm=5, error_ppm=(ROW - 20.0) / 2)
    table = imsdash.peaks(replace(section, mz=coarsened(section.mz)))
    np.testing.assert_allclose(table["mz"], COMMON, atol=0.06)


def test_crowded_molecules_are_not_taken_for_noise():
    shares = np.random.default_rng(3).uniform(0.05, 0.9, 200)
    ions = [(500.0 + number, sometimes(share, number)) for number, share in enumerate(shares)]
    table = imsdash.peaks(peak_lists(ions, scatter_ppm=200, common=()))
    np.testing.assert_allclose(table["pixels"] / len(ROW), shares, atol=0.05)


# Noise


def test_noise_gets_no_column_but_still_shows_in_an_ion_image():
    section = peak_lists(noise=500)
    analysis = Analysis(section, Recipe())
    columns = analysis.all_bins()
    assert len(COMMON) <= len(columns.mz) <= len(COMMON) + 2
    assert columns.noise_share == pytest.approx(500 / 548, abs=0.01)
    stray = section.mz[np.abs(section.mz[:50, None] - columns.mz).min(axis=1).argmax()]
    assert analysis.window(*columns.around(stray))[0] > 0


def test_a_peak_confined_to_a_patch_is_kept_and_the_same_scattered_is_not():
    middles = {1111.1: (8, 8), 1222.2: (9, 22), 1333.3: (31, 17)}
    patches = {
        mz: (np.abs(ROW - row) <= 2) & (np.abs(COLUMN - column) <= 2)
        for mz, (row, column) in middles.items()
    }
    scattered = np.random.default_rng(4).permutation(patches[1111.1])
    section = peak_lists([*patches.items(), (1444.4, scattered)], scatter_ppm=3, noise=3500)
    assert [len(columns_near(section, mz, ppm=6)) for mz in patches] == [1, 1, 1]
    assert columns_near(section, 1444.4) == []


def test_noise_that_bunches_near_whole_masses_gets_few_columns():
    section, rng = peak_lists(), np.random.default_rng(7)
    chemical = rng.integers(400, 700, (len(ROW), 300)) + rng.normal(0.25, 0.06, (len(ROW), 300))
    pixel = np.r_[
        np.repeat(np.arange(len(ROW)), section.spectra.counts), np.repeat(ROW * SIDE + COLUMN, 300)
    ]
    mz = np.r_[section.mz, chemical.ravel()]
    noisy = replace(
        section,
        offsets=section.offsets + 300 * np.arange(len(ROW) + 1),
        mz=mz[np.lexsort((mz, pixel))],
        intensity=np.ones(len(mz)),
    )
    table = imsdash.peaks(noisy)
    np.testing.assert_allclose(table["mz"][table["pixels"] > 1200], COMMON, rtol=2e-6)
    assert len(table["mz"]) <= 1.2 * len(COMMON)


@pytest.mark.parametrize("noise", [30, 1000])
def test_pixels_with_only_noise_have_no_cluster(noise):
    ions = [(mz, LEFT) for mz in COMMON]
    found = imsdash.segment(peak_lists(ions, error_ppm=ROW - 20.0, noise=noise, common=()))
    assert found.labels[LEFT].all()
    assert np.count_nonzero(found.labels[~LEFT]) <= 8
    assert "have only noise, and no cluster." in found.notes[1]


def test_a_sampled_study_leaves_pixels_with_only_noise_out_of_every_result(monkeypatch):
    monkeypatch.setattr(study, "MOST_PIXELS", 1000)
    ions = [(mz, LEFT) for mz in COMMON]
    sections = [peak_lists(ions, noise=300, seed=seed, common=()) for seed in range(2)]
    sampled = study.join_within_memory(sections.__getitem__, 2, 2 * len(ROW), 0)
    analysis = Analysis(sampled, Recipe())
    clustered = whole.segmentation(analysis).labels > 0
    assert sampled.stride == 2
    assert np.mean(clustered == np.tile(LEFT, 2)) > 0.99

    distances = whole.distances(analysis, analysis.centroids()[:1])
    assert np.array_equal(np.isfinite(distances), clustered)
    heights = whole.raw_heights(analysis)
    assert np.array_equal(np.diff(heights.indptr) > 0, clustered)
    table, rows = whole.column_table(analysis), heights.toarray()[clustered]
    assert np.array_equal(table["pixels"], np.count_nonzero(rows, axis=0))
    np.testing.assert_allclose(table["mean"], rows.mean(axis=0), rtol=1e-4)


def test_one_matrix_peak_among_noise_makes_a_cluster_of_the_glass():
    ions = [(777.7, ROW >= 0), *((mz, LEFT) for mz in COMMON)]
    labels = imsdash.segment(peak_lists(ions, noise=30, common=()), Recipe(k=2)).labels
    assert adjusted_rand_score(LEFT, labels) > 0.98


def test_nothing_but_noise_is_refused():
    with pytest.raises(ImsdashError, match="more often than noise"):
        imsdash.segment(peak_lists([(777.7, np.arange(len(ROW)) == 0)], noise=5, common=()))


# The whole


@settings(max_examples=15)
@given(st.integers(0, 10**6))
def test_exact_peak_lists_give_the_matrix_that_they_came_from(seed):
    rng = np.random.default_rng(seed)
    pixels, width = rng.integers(1, 19), rng.integers(1, 40)
    values = rng.integers(1, 999, (pixels, width)) * (rng.random((pixels, width)) < 0.8)
    values[0], values[:, 0] = 7, 9
    mz = np.sort(rng.choice(40_000, width, replace=False)) * 0.0371 + 100.0003
    analysis = Analysis(from_matrix(values, mz), Recipe())
    assert whole.raw_heights(analysis).toarray().tolist() == values.tolist()
    np.testing.assert_allclose(analysis.binned().bins.mz, mz, rtol=1e-9)


@given(st.integers(0, 10**6))
def test_any_peak_lists_give_a_sound_matrix_or_a_message(seed):
    rng = np.random.default_rng(seed)
    low, high = [(0.1, 3), (100, 2000), (500, 500.01), (5000, 900_000)][seed % 4]
    pixels, width = rng.choice([1, 3, 20, 60]), rng.choice([1, 4, 50])
    present = rng.random((pixels, width)) < rng.choice([0.1, 0.9])
    present[0, 0] = True
    section = from_matrix(present, np.sort(rng.uniform(low, high, width)))
    mz = section.mz * (1 + rng.choice([0, 1e-6, 3e-3]) * rng.standard_normal(len(section.mz)))
    mz = mz.round(rng.choice([1, 9]))[np.lexsort((mz, np.nonzero(present)[0]))]
    try:
        rows, bins, _ = Analysis(replace(section, mz=mz), Recipe()).binned()
    except ImsdashError as error:
        refusal = str(error)
    else:
        refusal = ""
        assert rows.matrix().has_canonical_format
        assert (np.diff(np.c_[bins.low, bins.high].ravel()) >= 0).all()
        assert pixels >= 20 or rows.data.sum() == present.sum()
    assert not refusal or "noise" in refusal


def test_the_table_of_peaks_describes_the_matrix(cli, tmp_path):
    (tmp_path / "long.csv").write_text(
        "x,y,mz,intensity\n1,1,500.1,6\n1,1,600.2,3\n2,1,500.1,2\n3,1,500.1,1\n"
    )
    cli("peaks", tmp_path / "long.csv", "--out", tmp_path / "peaks.csv")
    header, *rows = (tmp_path / "peaks.csv").read_text().split()
    assert header == "mz,pixels,mean"
    assert [list(map(float, row.split(","))) for row in rows] == [[500.1, 3, 3], [600.2, 1, 1]]


@pytest.mark.parametrize("typed", ["777.7", "777.72", "777.68"])
def test_leaving_out_an_mz_takes_its_whole_column_though_it_drifts(typed):
    section = peak_lists([(777.7012, ROW >= 0)], error_ppm=10 * (ROW - 19.5))
    recipe = Recipe(without_mz=typed)
    np.testing.assert_allclose(imsdash.peaks(section, recipe)["mz"], COMMON, rtol=2e-5)
    assert len(imsdash.segment(section, recipe).notes) == 1


@pytest.mark.parametrize(
    "settings",
    [{}, {"bin_width": 0.25}, {"normalisation": "pic", "smooth": 1}, {"method": "pam", "pca": 5}],
    ids=str,
)
def test_the_order_of_the_pixels_changes_nothing(small, settings):
    other, order = shuffled(small.section)
    labels = imsdash.segment(small.section, Recipe(k=7, **settings)).labels
    assert np.array_equal(imsdash.segment(other, Recipe(k=7, **settings)).labels, labels[order])


def test_memberships_come_in_the_order_of_the_file(small):
    found = imsdash.segment(shuffled(small.section)[0], Recipe(method="fuzzy"))
    assert np.mean(found.extras["membership"].argmax(axis=0) + 1 == found.labels) > 0.999


def test_the_matrix_is_exported_in_the_order_of_the_file(small):
    other, order = shuffled(small.section)
    ours, theirs = (whole.raw_heights(Analysis(one, Recipe())) for one in (small.section, other))
    assert (ours[order] != theirs).nnz == 0


def test_sections_with_their_own_lists_share_columns():
    rng = np.random.default_rng(5)
    sections = []
    for number, offset_ppm in enumerate((-120, 0, 45)):
        mz = np.delete(COMMON, number) * (1 + 1e-6 * rng.normal(offset_ppm, 4, len(COMMON) - 1))
        mz = np.r_[mz, 1700.0 + number]
        values = rng.lognormal(6, 0.3, (30, len(mz)))
        values[1:, -1] = 0  # a listed peak is kept, however rare
        sections.append(from_matrix(values, mz, shared_mz=mz))
    pixels = imsdash.peaks(imsdash.join(sections))["pixels"]
    assert pixels.tolist() == [60] * 3 + [90] * (len(COMMON) - 3) + [1] * 3


def test_an_mz_of_either_section_can_be_left_out_of_a_study():
    study = imsdash.join([peak_lists(), peak_lists(error_ppm=150, seed=1)])
    assert len(imsdash.peaks(study, Recipe(without_mz=[COMMON[9]]))["mz"]) == len(COMMON) - 1


def test_unrelated_sections_are_not_moved_onto_each_other():
    other = np.sort(np.random.default_rng(6).uniform(400, 1600, 60))
    study = imsdash.join([peak_lists(), peak_lists(common=other)])
    expected = np.sort(np.r_[COMMON, other])
    np.testing.assert_allclose(imsdash.peaks(study)["mz"], expected, rtol=1e-6)


def test_the_small_drifting_case(samples):
    section = imsdash.read(samples / "cases/drift_3ppm.csv")
    truth = read_labels(samples / "cases/drift_3ppm_truth.csv", section)
    assert len(imsdash.peaks(section)["mz"]) == 20
    assert adjusted_rand_score(truth, imsdash.segment(section, Recipe(k=2)).labels) == 1


def test_the_close_pair(samples):
    mz = imsdash.peaks(imsdash.read(samples / "cases/close_pair.csv"))["mz"]
    assert (len(mz), mz[:2].tolist()) == (120, [500.06, 500.11])


def test_real_calibrants_get_one_column_each(samples):
    section = imsdash.read(samples / "ovarian/peaklists")
    for calibrant in imsdash.qc(section)["calibrants"]:
        assert columns_near(section, calibrant["mz"]) == [pytest.approx(calibrant["pixels"], abs=2)]

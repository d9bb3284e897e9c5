"""The generator makes what its conditions say, and its answers fit the section."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import imsdash
from imsdash import ImsdashError
from imsdash.synthetic.conditions import KINDS, LIPIDS, PEPTIDES, preset
from imsdash.synthetic.heights import DETECTION_LIMIT
from imsdash.synthetic.spectra import NOISE, TISSUES
from tests.support.accuracy import CENTROIDS_2000, CENTROIDS_10000

NO_MASS_ERROR = {
    "offset_sd_ppm": 0,
    "drift_ppm": 0,
    "mz_dependence": 0,
    "spectrum_error_ppm": 0,
    "scatter_ppm": 0,
    "outlier_share": 0,
}
NO_DIFFERENCES = {"patient_sd": 0, "slide_sd": 0, "crystals": 0, "gradient": 0}


def make(pixels=1500, seed=1, base=PEPTIDES, **changes):
    """Return a demo that has no mass errors but those that are named."""
    return imsdash.demo(pixels, seed, conditions=replace(base, **NO_MASS_ERROR | changes))


def errors(made):
    """Return the pixel, the exact m/z and the error in ppm of every real peak."""
    real = made.ion_of_peak != NOISE
    pixel = np.repeat(np.arange(len(made.section)), made.section.spectra.counts)[real]
    exact = made.ions.mz[made.ion_of_peak[real]]
    return pixel, exact, (made.section.mz[real] / exact - 1) * 1e6


def mean_by_pixel(pixel, values):
    return np.bincount(pixel, values) / np.bincount(pixel)


def step_to_next_in_row(section, values):
    return np.diff(values)[(np.diff(section.y) == 0) & (np.diff(section.x) == 1)]


def heights(made):
    """Return pixels by ions, with NaN for an absent peak."""
    clean = made.clean
    matrix = np.full((len(clean), len(made.ions)), np.nan)
    pixel = np.repeat(np.arange(len(clean)), clean.spectra.counts)
    matrix[pixel, np.searchsorted(made.ions.mz, clean.mz)] = clean.intensity
    return matrix


def log_change(**changes):
    """Return a demo, and what some conditions do to the log height of its most frequent ions."""
    plain = make(base=LIPIDS, **NO_DIFFERENCES)
    change = np.log(heights(make(base=LIPIDS, **NO_DIFFERENCES | changes)) / heights(plain))
    return plain, change[:, np.isfinite(change).mean(axis=0) > 0.6]


@pytest.mark.parametrize("kind", KINDS)
def test_a_seed_repeats_and_another_differs(kind):
    first, again, other = (imsdash.demo(300, seed, kind=kind) for seed in (1, 1, 2))
    assert first.section.digest == again.section.digest != other.section.digest
    assert np.array_equal(first.ions.mz, other.ions.mz)


@pytest.mark.parametrize("kind", KINDS)
def test_the_answers_fit_the_section(kind):
    made = imsdash.demo(1500, 1, kind=kind)
    section, clean, conditions = made.section, made.clean, preset(kind)
    for version in (section, clean):
        assert version.is_sound()
        assert version.synthetic
        assert "synthetic" in version.name.lower()
        pixel = np.repeat(np.arange(len(version)), version.spectra.counts)
        assert (np.diff(version.mz)[np.diff(pixel) == 0] > 0).all()
    assert len(made.ions) == conditions.ions + conditions.rare_ions
    assert np.array_equal(clean.shared_mz, made.ions.mz)
    assert np.array_equal(section.regions[0].pixels.mask, made.truth == len(TISSUES))

    real = made.ion_of_peak != NOISE
    assert len(clean.mz) == real.sum()
    in_clean = heights(made)[errors(made)[0], made.ion_of_peak[real]]
    assert np.array_equal(in_clean, section.intensity[real])


def test_the_default_demo_keeps_its_size_and_order_of_tissues(demo):
    background, stroma, adipose, tumour = np.bincount(demo.truth)[1:]
    assert stroma > background > adipose > tumour
    assert 100 < len(demo.section.mz) / len(demo.section) < 150


def test_mass_errors_and_noise_leave_anatomy_and_heights_alone():
    usual = imsdash.demo(1500, 1)
    other = make(offset_ppm=40, scatter_da=0.04, outlier_share=0.2, noise_share=0.4)
    assert np.array_equal(usual.truth, other.truth)
    assert usual.clean.digest == other.clean.digest
    assert usual.section.digest != other.section.digest


def test_a_fixed_offset_moves_every_peak_alike():
    np.testing.assert_allclose(errors(make(offset_ppm=-40))[2], -40)


def test_slides_draw_their_own_offsets():
    offsets = [errors(make(100, seed, offset_sd_ppm=30))[2].mean() for seed in range(20)]
    assert np.std(offsets) == pytest.approx(30, rel=0.35)


def test_drift_is_smooth_and_of_the_size_asked():
    made = make(drift_ppm=16)
    pixel, _, error = errors(made)
    drift = mean_by_pixel(pixel, error)
    assert drift.std() == pytest.approx(16)
    assert step_to_next_in_row(made.section, drift).std() < 2


def test_drift_depends_on_mz():
    pixel, exact, error = errors(make(drift_ppm=16, mz_dependence=0.3))
    ends = []
    for own in (pixel == number for number in range(0, pixel.max(), 10)):
        line = np.polynomial.Polynomial.fit(np.sqrt(exact[own]), error[own], 1)
        ends.append((line(np.sqrt(4500)) - line(np.sqrt(900))) / 2)
    assert np.std(ends) == pytest.approx(0.3 * 16, rel=0.1)


def test_each_spectrum_has_its_own_error():
    made = make(spectrum_error_ppm=7)
    pixel, _, error = errors(made)
    shift = mean_by_pixel(pixel, error)
    np.testing.assert_allclose(error, shift[pixel], atol=1e-6)
    assert step_to_next_in_row(made.section, shift).std() == pytest.approx(7 * 2**0.5, rel=0.1)


@pytest.mark.parametrize("base", [PEPTIDES, LIPIDS], ids=KINDS)
def test_scatter_is_of_the_size_asked_and_wider_for_weak_peaks(base):
    made = make(base=base, scatter_ppm=20)
    error, height = errors(made)[2], made.section.intensity[made.ion_of_peak != NOISE]
    assert error.std() == pytest.approx(20, rel=0.1)
    weak, strong = np.quantile(height, (0.1, 0.9))
    assert error[height < weak].std() > 1.2 * error[height > strong].std()


def test_scatter_can_be_constant_in_da():
    _, exact, error = errors(make(scatter_da=0.04))
    error_da = error * exact / 1e6
    assert error_da[exact < 1200].std() == pytest.approx(0.04, rel=0.1)
    assert error_da[exact > 2400].std() == pytest.approx(0.04, rel=0.1)


def test_outliers_make_the_tails_heavy():
    plain, heavy = (errors(make(scatter_ppm=5, outlier_share=share))[2] for share in (0, 0.03))
    assert stats.kurtosis(plain) < 0.5 < 3 < stats.kurtosis(heavy)


@pytest.mark.parametrize("share", [0, 0.1, 0.5])
def test_noise_has_its_share_and_is_faint(share):
    made = make(noise_share=share)
    noise = made.ion_of_peak == NOISE
    assert noise.mean() == pytest.approx(share, abs=0.02)
    assert len(np.unique(made.section.mz[noise])) == noise.sum()
    assert (made.section.intensity[noise] < 50 * DETECTION_LIMIT).all()


@pytest.mark.parametrize(
    ("conditions", "ions", "centroids"),
    [(CENTROIDS_2000, 1500, 2000), (CENTROIDS_10000, 7500, 10_000)],
)
def test_lipids_scale_to_many_centroids(conditions, ions, centroids):
    made = imsdash.demo(200, 1, conditions=conditions)
    assert len(made.ions) == ions
    assert len(made.section.mz) / 200 == pytest.approx(centroids, rel=0.05)
    assert (np.diff(made.ions.mz) / made.ions.mz[1:] < 15e-6).mean() > 0.05


def test_lipids_have_the_masses_of_their_formulas():
    ions = imsdash.demo(100, conditions=CENTROIDS_10000).ions
    # These were measured in a mouse bladder by Römpp et al. (2010).
    measured = {"SM 34:1;O2": 741.5306, "PC 32:0": 772.5253, "PC 34:1": 798.5411}
    for lipid, mz in measured.items():
        assert ions.mz[ions.names.index(f"{lipid} [M+K]+")] == pytest.approx(mz, rel=1e-6)


def test_isotopes_follow_their_parent_in_mass_and_height():
    made = make(base=LIPIDS)
    ions, matrix = made.ions, heights(made)
    frequent = np.flatnonzero((ions.isotope == 1) & (np.isfinite(matrix).mean(axis=0) > 0.9))
    assert len(frequent) > 10
    for isotope in frequent:
        parent = ions.names.index(ions.names[isotope])
        assert ions.mz[isotope] - ions.mz[parent] == pytest.approx(1.003355, abs=1e-6)
        ratio = matrix[:, isotope] / matrix[:, parent]
        assert 0.2 < np.nanmedian(ratio) < 0.9  # for 20 to 80 carbons
        assert np.nanstd(np.log(ratio)) < 0.2


def test_close_peptides_have_their_share_and_gap():
    ions = make(100, ions=2200, rare_ions=0, isotope_share=0, close_share=0.01).ions
    gaps = np.diff(ions.mz)
    assert np.count_nonzero(gaps < 0.3) == 22
    assert gaps.min() >= 0.1


@pytest.mark.parametrize("share", [0.005, 0.02, 0.09, 0.3])
def test_the_tumour_has_its_share(share):
    made = make(5000, tumour_share=share)
    assert np.mean(made.truth == len(TISSUES)) == pytest.approx(share, rel=0.06)


def test_a_slide_has_one_factor_for_each_ion():
    _, change = log_change(slide_sd=0.3)
    assert np.nanstd(change, axis=0).max() < 1e-5
    assert np.nanmean(change, axis=0).std() == pytest.approx(0.3, rel=0.25)


def test_a_patient_differs_in_each_tissue():
    made, change = log_change(patient_sd=0.3)
    stroma, tumour = (np.ma.masked_invalid(change[made.truth == tissue]) for tissue in (2, 4))
    difference = np.ma.median(stroma, axis=0) - np.ma.median(tumour, axis=0)
    assert difference.std() == pytest.approx(0.3 * 2**0.5, rel=0.3)


def test_crystals_fall_on_every_tissue():
    made, change = log_change(crystals=0.5)
    in_crystal = np.nanmax(np.abs(change), axis=1) > 0.01
    assert 0.03 < in_crystal.mean() < 0.1
    assert set(made.truth[in_crystal]) == {1, 2, 3, 4}


def test_the_gradient_is_a_plane():
    made, change = log_change(gradient=0.5)
    everywhere = change[:, np.isfinite(change).all(axis=0)]
    place = np.c_[made.section.x, made.section.y, np.ones(len(change))]
    plane = place @ np.linalg.lstsq(place, everywhere)[0]
    np.testing.assert_allclose(everywhere, plane, atol=1e-4)
    assert np.ptp(everywhere, axis=0).max() > 0.3


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: imsdash.demo(kind="glycans"), "kinds are: peptides, lipids"),
        (lambda: imsdash.demo(kind="peptides", conditions=LIPIDS), "for lipids, not peptides"),
        (lambda: replace(PEPTIDES, tumour_share=0.5), "tumour_share must be from 0.005 to 0.3"),
        (lambda: replace(PEPTIDES, drift_ppm=float("nan")), "drift_ppm must be"),
        (lambda: make(ions=7500), "peptides give only"),
        (lambda: imsdash.demo(1_000_000, conditions=CENTROIDS_10000), "peaks is past the limit"),
    ],
)
def test_impossible_conditions_are_refused(attempt, message):
    with pytest.raises(ImsdashError, match=message):
        attempt()

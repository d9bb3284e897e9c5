"""Data with known answers, and how well a recipe recovers them.

The accuracy benchmark runs every case at full size, and the tests run some at a small one.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.metrics import adjusted_rand_score

import imsdash
from imsdash import Pixels, Recipe, Section
from imsdash.core.arrays import F64, Array, Mask
from imsdash.io.labels import read_labels
from imsdash.pipeline.clustering import Analysis
from imsdash.synthetic.conditions import LIPIDS, PEPTIDES, Conditions
from tests.support.sections import SAMPLES

COMMON_SHARE = 0.05
"""A common ion is in at least this share of the pixels."""
CLOSE_SCATTERS = 5
"""Two common ions are too close to tell apart if their gap is under this many SDs of scatter."""
_REACH_SPREADS = 3  # a column belongs to the nearest ion, if within this many SDs of its peaks
_WHOLE = 0.8  # an ion's one column must be filled in this share of as many pixels as show the ion
_SPLINTER = 0.01  # a column with under this share of them does not count as a second one

# A tumour of 6% gets its own cluster on true columns, and often loses it to drift on wrong ones.
TOF = replace(PEPTIDES, tumour_share=0.06, scatter_ppm=20, drift_ppm=16, offset_sd_ppm=0)
MANY_PEPTIDES = replace(
    PEPTIDES,
    ions=2200,
    detected_share=0.1,
    isotope_share=0,
    close_share=0.01,
    rare_ions=0,
    scatter_ppm=0,
    scatter_da=0.04,
    drift_ppm=10,
)
CENTROIDS_2000 = replace(
    LIPIDS, ions=1500, detected_share=2 / 3, rare_ions=0, noise_share=0.5, scatter_ppm=3
)
CENTROIDS_10000 = replace(CENTROIDS_2000, ions=7500)
_STUDY_OFFSETS_PPM = (-61, 26, -9, 61, -44, 9, 44, -26)  # evenly spaced, with an SD of 40


# What is scored


class TrueColumns(NamedTuple):
    """Which molecule each peak of a section is."""

    mz: F64
    """Each ion's exact m/z, in rising order."""
    scatter_da: F64
    """The SD of each ion's peaks, after a perfect recalibration."""
    ion_of_peak: Array
    """-1 for noise."""


@dataclass(frozen=True)
class Trial:
    """A section, with whichever answers are known."""

    section: Section
    clean: Section | None = None
    """The same heights on their true columns."""
    truth: Array | None = None
    """Each pixel's tissue, or 0 where it is not known."""
    columns: TrueColumns | None = None
    tumour: Mask | None = None
    """Given where finding the tumour is the point."""
    marked: Pixels | None = None
    """Given where the best marker of these pixels is the point."""
    training: "Trial | None" = None
    """If given, the section is labelled by a model made from this one."""


class ColumnScores(NamedTuple):
    """How the columns match the ions."""

    count: int
    per_ion: float
    """All columns ÷ the real ions that have any, so dropping rare ions hides no extra columns."""
    one_column: float
    """The share of common ions with exactly one column, leaving out those that are too close."""
    close_ions: int
    """How many common ions are too close to another."""
    close_with_one_column: int


@dataclass(frozen=True)
class Scores:
    """What a recipe achieves on a trial. None stands for an answer that is not known."""

    seconds: float
    against_truth: float | None
    against_clean: float | None
    """Adjusted Rand indices."""
    clean_against_truth: float | None
    """What the default recipe reaches on the true columns."""
    columns: ColumnScores | None
    tumour_dice: float | None
    top_dipps: float | None
    clean_top_dipps: float | None


class Target(NamedTuple):
    """Something that the default recipe has to achieve."""

    text: str
    is_met: Callable[[Scores], bool]


LIKE_CLEAN = Target("ARI ≥ 0.95 against clean", lambda scores: scores.against_clean >= 0.95)
LIKE_TRUTH = Target("ARI ≥ 0.9 against truth", lambda scores: scores.against_truth >= 0.9)
ONE_COLUMN = Target("one column for 98%", lambda scores: scores.columns.one_column >= 0.98)
FEW_COLUMNS = Target("≤ 1.2 columns an ion", lambda scores: scores.columns.per_ion <= 1.2)
BLADDER_COLUMNS = Target("79 columns", lambda scores: scores.columns.count == 79)
_USUAL_TARGETS = (LIKE_CLEAN, ONE_COLUMN, FEW_COLUMNS)


# Scoring


def score(trial: Trial, recipe: Recipe) -> Scores:
    """Run a recipe, and compare what it finds with all that is known."""
    analysis = Analysis(trial.section, recipe)
    start = time.perf_counter()
    if trial.training is None:
        labels = analysis.segmentation().labels
    else:
        labels = _labels_by_model(trial.training.section, trial.section, recipe)
    seconds = time.perf_counter() - start

    clean_labels = _clean_labels(trial)
    return Scores(
        seconds=seconds,
        against_truth=_against_truth(trial.truth, labels),
        against_clean=None if clean_labels is None else adjusted_rand_score(clean_labels, labels),
        clean_against_truth=_against_truth(trial.truth, clean_labels),
        columns=_score_binned(trial, analysis),
        tumour_dice=None if trial.tumour is None else best_dice(labels, trial.tumour),
        top_dipps=_top_dipps(trial.section, trial.marked, recipe),
        clean_top_dipps=_top_dipps(trial.clean, trial.marked, Recipe()),
    )


def _labels_by_model(training: Section, section: Section, recipe: Recipe) -> Array:
    return imsdash.apply(imsdash.make_model(training, recipe), section).labels


def _clean_labels(trial: Trial) -> Array | None:
    if trial.clean is None:
        return None
    if trial.training is None:
        return imsdash.segment(trial.clean).labels
    return _labels_by_model(trial.training.clean, trial.clean, Recipe())


def _against_truth(truth: Array | None, labels: Array | None) -> float | None:
    if truth is None or labels is None:
        return None
    return adjusted_rand_score(truth[truth > 0], labels[truth > 0])


def _top_dipps(section: Section | None, marked: Pixels | None, recipe: Recipe) -> float | None:
    if section is None or marked is None:
        return None
    return float(imsdash.markers(section, marked, recipe=recipe)["dipps"].max())


def best_dice(labels: Array, chosen: Mask) -> float:
    """Return the highest Dice index of any cluster against some pixels."""
    sizes = np.bincount(labels)
    overlaps = np.bincount(labels[chosen], minlength=len(sizes))
    return float((2 * overlaps / (sizes + chosen.sum()))[1:].max())


def _score_binned(trial: Trial, analysis: Analysis) -> ColumnScores | None:
    if trial.columns is None:
        return None
    binned = analysis.binned()
    filled = np.bincount(binned.rows.indices, minlength=len(binned.bins.mz))
    return score_columns(trial.section, trial.columns, binned.bins.mz, filled)


def score_columns(
    section: Section, true: TrueColumns, column_mz: F64, filled: Array
) -> ColumnScores:
    """Match columns to ions. ``filled`` is the number of pixels that have a peak in each column."""
    peaks, mean_ppm, spread_ppm = _errors_by_ion(section, true)
    common = peaks >= COMMON_SHARE * len(section)
    expected_mz = _on_calibration_of_columns(true.mz, mean_ppm, peaks, common, column_mz, filled)

    # The spread of a few peaks says little, and without any error it would be 0.
    spread_ppm = np.maximum(spread_ppm, max(np.median(spread_ppm[common]), 1))
    shown = np.flatnonzero(peaks)
    owner = shown[_nearest(expected_mz[shown], column_mz)]
    owned = np.abs(_ppm(column_mz, expected_mz[owner])) <= _REACH_SPREADS * spread_ppm[owner]

    def columns_with(share: float) -> Array:
        """Count each ion's columns that are filled in at least a share of its pixels."""
        return np.bincount(owner[owned & (filled >= share * peaks[owner])], minlength=len(peaks))

    has_one = ((columns_with(_SPLINTER) == 1) & (columns_with(_WHOLE) == 1))[common]
    gaps = np.diff(true.mz[common], prepend=-np.inf, append=np.inf)
    close = np.minimum(gaps[:-1], gaps[1:]) < CLOSE_SCATTERS * true.scatter_da[common]
    return ColumnScores(
        count=len(column_mz),
        per_ion=len(column_mz) / max(int(np.count_nonzero(columns_with(0))), 1),
        one_column=float(has_one[~close].mean()),
        close_ions=int(close.sum()),
        close_with_one_column=int(has_one[close].sum()),
    )


def _errors_by_ion(section: Section, true: TrueColumns) -> tuple[Array, F64, F64]:
    """Return each ion's number of peaks, and the mean and SD of their errors in ppm."""
    real = true.ion_of_peak >= 0
    ion = true.ion_of_peak[real].astype(np.intp)
    error = _ppm(section.mz[real], true.mz[ion])
    peaks = np.bincount(ion, minlength=len(true.mz))
    mean = np.bincount(ion, error, len(peaks)) / np.maximum(peaks, 1)
    variance = np.bincount(ion, (error - mean[ion]) ** 2, len(peaks)) / np.maximum(peaks, 1)
    return peaks, mean, np.sqrt(variance)


def _on_calibration_of_columns(
    exact_mz: F64, mean_ppm: F64, peaks: Array, common: Mask, column_mz: F64, filled: Array
) -> F64:
    """Return where each ion's column should lie, allowing for an offset that is smooth in m/z."""
    # Start from where the peaks lie on average, then follow the well-filled columns near there.
    offset = np.polynomial.Polynomial.fit(exact_mz[common], mean_ppm[common], 2)
    expected = exact_mz * (1 + 1e-6 * offset(exact_mz))
    well_filled = column_mz[filled >= peaks[common].min() / 2]
    if len(well_filled) < 10:
        return expected
    found_ppm = _ppm(well_filled[_nearest(well_filled, expected[common])], exact_mz[common])
    residual = found_ppm - offset(exact_mz[common])
    deviation = np.abs(residual - np.median(residual))
    agree = deviation <= 4 * np.median(deviation)
    offset = np.polynomial.Polynomial.fit(exact_mz[common][agree], found_ppm[agree], 2)
    return exact_mz * (1 + 1e-6 * offset(exact_mz))


def _ppm(measured: F64, exact: F64) -> F64:
    return (measured / exact - 1) * 1e6


def _nearest(rising: F64, values: F64) -> Array:
    """Return the place in ``rising`` of the entry nearest to each value."""
    return np.searchsorted((rising[1:] + rising[:-1]) / 2, values)


# Making trials


def synthetic(conditions: Conditions, pixels: int, seed: int) -> Trial:
    """Return one synthetic section."""
    made = imsdash.demo(pixels, seed, conditions=conditions)
    scatter_da = np.hypot(conditions.scatter_ppm * 1e-6 * made.ions.mz, conditions.scatter_da)
    columns = TrueColumns(made.ions.mz, scatter_da, made.ion_of_peak)
    return Trial(made.section, made.clean, made.truth, columns)


def together(conditions: list[Conditions], pixels: int, seed: int) -> Trial:
    """Return a study with one patient for each of the conditions, which must share their ions."""
    parts = [synthetic(own, pixels, seed + number) for number, own in enumerate(conditions)]
    ion_of_peak = np.concatenate([part.columns.ion_of_peak for part in parts])
    return Trial(
        section=imsdash.join(part.section for part in parts),
        clean=imsdash.join(part.clean for part in parts),
        truth=np.concatenate([part.truth for part in parts]),
        columns=parts[0].columns._replace(ion_of_peak=ion_of_peak),
    )


def calibrated_apart(pixels: int, seed: int) -> Trial:
    """Return a study of eight TOF sections, each with its own calibration."""
    conditions = [replace(TOF, offset_ppm=offset) for offset in _STUDY_OFFSETS_PPM]
    return together(conditions, pixels, seed)


def under_a_model(pixels: int, seed: int) -> Trial:
    """Return a section that is calibrated 40 ppm off the three that its model is made from."""
    new = synthetic(replace(TOF, offset_ppm=40), pixels, seed + 3)
    return replace(new, columns=None, training=together([TOF] * 3, pixels, seed))


def many_peptides(pixels: int, seed: int) -> Trial:
    """Return a crowded TOF section, whose tumour has markers to find."""
    trial = synthetic(MANY_PEPTIDES, pixels, seed)
    return replace(trial, marked=trial.section.regions[0].pixels)


def with_tumour(share: float, pixels: int, seed: int) -> Trial:
    """Return the usual peptide section with a tumour of another size."""
    trial = synthetic(replace(PEPTIDES, tumour_share=share), pixels, seed)
    return replace(trial, tumour=trial.section.regions[0].pixels.mask)


def as_peak_lists(sample: str, drift_ppm: float) -> Trial:
    """Return a sample without its shared list, drifting from minus to plus down the rows."""
    clean = imsdash.read(SAMPLES / sample / "intensities.csv")
    error_ppm = np.interp(clean.y, (clean.y.min(), clean.y.max()), (-drift_ppm, drift_ppm))
    mz = clean.mz * (1 + 1e-6 * np.repeat(error_ppm, clean.spectra.counts))
    exact = clean.shared_mz
    columns = TrueColumns(exact, np.zeros(len(exact)), np.searchsorted(exact, clean.mz))
    return Trial(replace(clean, mz=mz, shared_mz=None), clean, columns=columns)


def ovarian() -> Trial:
    """Return the ovarian sample. Its peaks were chosen with the outlines: this is no accuracy."""
    section = imsdash.read(SAMPLES / "ovarian/presence.csv")
    outlines = imsdash.read_regions(SAMPLES / "ovarian/annotations.xml", section)
    return Trial(section, tumour=Pixels.union(outline.pixels for outline in outlines).mask)


def bladder() -> Trial:
    """Return the bladder, with another program's segments in the place of the truth."""
    section = imsdash.read(SAMPLES / "bladder/intensities.csv")
    return Trial(section, truth=read_labels(SAMPLES / "bladder/cardinal_segments.csv", section))


# The cases


class Case(NamedTuple):
    """One row of the scoreboard."""

    name: str
    make: Callable[[], Trial]
    targets: tuple[Target, ...] = ()


class Sizes(NamedTuple):
    """The number of pixels in each kind of synthetic section."""

    single: int
    in_study: int
    centroids_2000: int
    centroids_10000: int


FULL = Sizes(single=14_000, in_study=5000, centroids_2000=5000, centroids_10000=3000)
QUICK = Sizes(single=2500, in_study=1200, centroids_2000=1200, centroids_10000=1500)


def synthetic_cases(sizes: Sizes, seed: int) -> list[Case]:
    """Return the synthetic cases that have targets. They use 100 seeds from ``seed`` on."""

    def one(name: str, conditions: Conditions, pixels: int, number: int) -> Case:
        return Case(name, partial(synthetic, conditions, pixels, seed + number), _USUAL_TARGETS)

    return [
        one("Peptide demo", PEPTIDES, sizes.single, 0),
        one("Lipid demo", LIPIDS, sizes.single, 1),
        *(
            one(f"TOF section {number}: scatter 20 ppm, drift 16", TOF, sizes.single, 10 + number)
            for number in range(1, 9)
        ),
        Case(
            "Eight TOF sections, calibrations of SD 40 ppm",
            partial(calibrated_apart, sizes.in_study, seed + 20),
            (LIKE_TRUTH, ONE_COLUMN, FEW_COLUMNS),
        ),
        Case(
            "A TOF section 40 ppm off its model",
            partial(under_a_model, sizes.in_study, seed + 30),
            (LIKE_CLEAN,),
        ),
        Case(
            "2,200 peptides, scatter 0.04 Da",
            partial(many_peptides, sizes.single, seed + 40),
            _USUAL_TARGETS,
        ),
        one("2,000 centroids, 1,500 ions", CENTROIDS_2000, sizes.centroids_2000, 50),
        one("10,000 centroids, 7,500 ions", CENTROIDS_10000, sizes.centroids_10000, 51),
    ]


def cases_without_targets(sizes: Sizes, seed: int) -> list[Case]:
    """Return cases that need more than right columns."""
    # Where most peaks are present, tissues differ in height alone, and so factors matter most.
    dense = replace(PEPTIDES, detected_share=0.9)
    patients = [replace(dense, patient_sd=0.7)] * 8
    slides = [replace(dense, slide_sd=0.7)] * 8
    return [
        *(
            Case(f"Tumour of {100 * share:g}%", partial(with_tumour, share, sizes.single, seed))
            for share in (0.005, 0.02, 0.05, 0.3)
        ),
        Case("Eight patients, log SD 0.7", partial(together, patients, sizes.in_study, seed + 10)),
        Case("Eight slides, log SD 0.7", partial(together, slides, sizes.in_study, seed + 20)),
    ]


def sample_cases() -> list[Case]:
    """Return the cases that need the public samples."""
    return [
        *(
            Case(
                f"Peptide sample drifting ±{drift} ppm",
                partial(as_peak_lists, "peptides", drift),
                _USUAL_TARGETS,
            )
            for drift in (2, 5, 25)
        ),
        Case(
            "Bladder as peak lists",
            partial(as_peak_lists, "bladder", 0),
            (*_USUAL_TARGETS, BLADDER_COLUMNS),
        ),
        Case("Bladder against Cardinal's six segments, which are not the truth", bladder),
        Case("Ovarian outlines: a check of the software, not accuracy", ovarian),
    ]

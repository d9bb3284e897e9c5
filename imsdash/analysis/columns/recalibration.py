"""Learn from a sample which peaks the pixels share, and fit every spectrum's mass error to them."""

from dataclasses import dataclass

import numpy as np

from imsdash.analysis.columns.errors import (
    FARTHEST_PPM,
    LEAST_MATCHES,
    Fit,
    Landmarks,
    fit_errors,
    no_errors,
    recalibrated,
    terms,
)
from imsdash.analysis.columns.histogram import Histogram
from imsdash.analysis.columns.scatter import Scatter, from_rounding, measure_scatter
from imsdash.analysis.columns.twins import scatter_of_steps
from imsdash.analysis.columns.valleys import find_groups
from imsdash.core import progress
from imsdash.core.arrays import F64, I64
from imsdash.core.section import Spectra

_MOST_SAMPLED, _FEWEST_SAMPLED, _SAMPLED_PEAKS = 400, 40, 200_000
_RUN = 5  # samples' worth of adjacent pixels, in which a coarse m/z axis is looked for
_SEEDS, _SEED_PEAKS, _SEED_PASSES = 3, 300, 3
_ROUNDS = 2
_LANDMARKS_AT_ONCE, _MOST_COMMON = 200, 1000
_MATCHES_FOR_A_CURVE = 12
_TILT_PPM = 30  # how much an error may at first be thought to change along the m/z axis


@dataclass(frozen=True, eq=False)
class Calibration:
    """What a sample of spectra has shown."""

    landmarks: Landmarks | None
    """None if the spectra share too few peaks to be recalibrated."""
    scatter: Scatter
    """What is left after recalibration."""
    common_mz: F64
    """The most frequent peaks, on the calibration that is usual in the sample."""

    def fit(self, spectra: Spectra) -> Fit:
        """Return each spectrum's error."""
        if self.landmarks is None:
            return Fit(no_errors(spectra.size), np.zeros(spectra.size, np.int32))
        return fit_errors(spectra, self.landmarks)


@dataclass(frozen=True, eq=False)
class _SharedPeaks:
    """The groups of a sample, with the peaks that are in them."""

    mz: F64
    counts: I64
    pixel: I64
    group: I64
    gap: F64
    """Each peak's distance in Da from the mean of its group."""


def calibrate_section(spectra: Spectra, order: I64) -> Calibration:
    """Learn from pixels spread evenly along ``order``, in which each lies next to the last."""
    order = order[spectra.counts[order] > 0]
    affordable = _SAMPLED_PEAKS * len(order) // spectra.counts[order].sum()
    size = min(np.clip(affordable, _FEWEST_SAMPLED, _MOST_SAMPLED), len(order))
    # One pixel from anywhere in each stretch: even steps could keep to one column of the raster.
    stretches = np.arange(size + 1) * len(order) // size
    sample = spectra.take(order[np.random.default_rng(0).integers(stretches[:-1], stretches[1:])])
    least = from_rounding(sample.mz)
    if 2 * len(np.unique(sample.mz)) < len(sample.mz):
        length = min(_RUN * size, len(order))
        run = spectra.take(order[(len(order) - length) // 2 :][:length])
        least = scatter_of_steps(run, least)
    return calibrate(sample, least)


def calibrate(sample: Spectra, least: Scatter) -> Calibration:
    """Find shared peaks and the spectra's errors in turn, so that each sharpens the other."""
    errors, scatter = _aligned_to_seeds(sample, least)
    landmarks = None
    for done in range(_ROUNDS + 1):
        progress.report("Measuring the mass error", done / (_ROUNDS + 1))
        shared = _shared_peaks(sample, errors, scatter)
        if not len(shared.mz):
            return Calibration(None, scatter, np.unique(sample.mz[: sample.offsets[1]]))
        chosen = _choose_landmarks(shared, sample.size)
        # The median is over peaks, so that bare glass, however much of it, does not decide.
        owners = shared.pixel[np.isin(shared.group, chosen)]
        matches = np.median(np.bincount(owners)[owners])
        if matches < LEAST_MATCHES:
            return Calibration(None, measure_scatter(sample).at_least(least), _common(shared))
        curved = matches >= _MATCHES_FOR_A_CURVE
        mz = shared.mz[chosen]
        own = np.sqrt(np.bincount(shared.group, shared.gap**2) / shared.counts)[chosen]
        prior = errors.T @ errors / len(errors) + _offset_prior(float(scatter.ppm(mz).min()) / 4)
        if landmarks is None:
            prior = _offset_prior(FARTHEST_PPM) + (_tilt_prior(mz) if curved else 0)
        usual = 1.5 * np.quantile(np.abs(errors @ terms(mz).T / mz).max(axis=1), 0.98)
        landmarks = Landmarks.of(mz, np.maximum(own, scatter.da(mz)), prior, usual)
        if done < _ROUNDS:
            errors = fit_errors(sample, landmarks).errors
            # A fit lies closer to its own landmarks than to any other peak.
            fitted_terms = 3 if curved else 1
            allowance = np.sqrt((matches + fitted_terms) / (matches - fitted_terms))
            scatter = measure_scatter(recalibrated(sample, errors)).times(allowance).at_least(least)
    return Calibration(landmarks, scatter, _common(shared))


def _common(shared: _SharedPeaks) -> F64:
    return shared.mz[np.sort(np.argsort(-shared.counts, kind="stable")[:_MOST_COMMON])]


def _offset_prior(ppm: float) -> F64:
    """Return the covariance of errors that are constant in ppm."""
    return np.diag([0, (ppm * 1e-3) ** 2, 0])


def _tilt_prior(mz: F64) -> F64:
    """Return the covariance of errors that are zero at the middle m/z, and change along it."""
    middle = float(np.median(mz)) / 1000
    shapes = np.array([[middle, -1, 0], [0, -1, 1 / middle]]) * _TILT_PPM * 1e-3
    return np.asarray(shapes.T @ shapes)


def _aligned_to_seeds(sample: Spectra, least: Scatter) -> tuple[F64, Scatter]:
    """Align the spectra to a few reference spectra among them, as no shared peak is known yet.

    A second reference, or seed, serves the tissue that has too little in common with the first.
    """
    middle = float(np.median(sample.mz))
    scatter = measure_scatter(sample).at_least(least)
    for _ in range(_SEED_PASSES):
        errors, waiting = no_errors(sample.size), np.arange(sample.size)
        for _ in range(_SEEDS):
            if len(waiting) < 2:
                break
            by_size = waiting[np.argsort(sample.counts[waiting], kind="stable")]
            seed = sample.take(by_size[[3 * len(waiting) // 4]])
            mz = np.sort(seed.mz[np.argsort(-seed.intensity, kind="stable")[:_SEED_PEAKS]])
            landmarks = Landmarks.of(mz, 1.5 * scatter.da(mz), _offset_prior(FARTHEST_PPM), 0.0)
            fit = fit_errors(sample.take(waiting), landmarks)
            found = fit.matches >= LEAST_MATCHES
            if found.any():
                errors[waiting[found]] = fit.errors[found] - np.median(fit.errors[found], axis=0)
            waiting = waiting[~found]
        before = scatter
        scatter = measure_scatter(recalibrated(sample, errors)).at_least(least)
        if np.isclose(scatter.ppm(middle), before.ppm(middle), rtol=0.4):
            break
    return errors, scatter


def _shared_peaks(sample: Spectra, errors: F64, scatter: Scatter) -> _SharedPeaks:
    histogram = Histogram.of(sample, errors, scatter)
    groups = find_groups(histogram)[0]
    counts = histogram.between(*groups)
    numbers = np.r_[-1, np.where(counts > 1, np.cumsum(counts > 1) - 1, -1)]
    group = numbers[groups.owners(len(histogram.counts))[histogram.cell]]
    inside, counts = group >= 0, counts[counts > 1]
    mz, group = recalibrated(sample, errors).mz[inside], group[inside]
    centres = np.bincount(group, mz) / counts
    # A peak draws its group's mean towards itself, which matters in a group of two or three.
    gap = (mz - centres[group]) * np.sqrt(counts / (counts - 1))[group]
    pixel = np.repeat(np.arange(sample.size), sample.counts)[inside]
    return _SharedPeaks(centres, counts, pixel, group, gap)


def _choose_landmarks(shared: _SharedPeaks, pixels: int) -> I64:
    """Take the most frequent groups, and then those of the pixels that still have few.

    No landmark lies within reach of another. Pixels that are still misaligned form groups of their
    own beside the true ones, and would stay there if those became landmarks.
    """
    chosen, excluded = np.zeros((2, len(shared.mz)), bool)
    lacking_landmarks = np.ones(pixels, bool)
    first, last = (
        np.searchsorted(shared.mz, shared.mz * (1 + side * FARTHEST_PPM * 1e-6)) for side in (-1, 1)
    )
    # Equally frequent groups are taken in a fixed, mixed order, so that they span the m/z range.
    mixed = np.random.default_rng(0).random(len(chosen))
    for _ in range(_SEEDS):
        wanted = lacking_landmarks[shared.pixel]
        counts = np.bincount(shared.group[wanted], minlength=len(chosen))
        counts[excluded] = 0
        best = np.argsort(mixed - counts)[:_LANDMARKS_AT_ONCE]
        best = best[counts[best] > 1]
        for group in best[np.argsort(-shared.counts[best], kind="stable")].tolist():
            if not excluded[group]:
                chosen[group] = excluded[first[group] : last[group]] = True
        have = np.bincount(shared.pixel[chosen[shared.group]], minlength=pixels)
        lacking_landmarks = have < _MATCHES_FOR_A_CURVE
    return np.flatnonzero(chosen)

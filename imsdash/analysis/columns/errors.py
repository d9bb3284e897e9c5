"""Each spectrum's mass error, and how it is fitted to peaks that many pixels share.

A spectrum's error is three numbers a, b and c: a peak at m/z 1000·t lies a + b·t + c·t² Da too
high. That covers an error that is constant in Da, one that is constant in ppm, and one that grows.
"""

import math
from typing import NamedTuple

import numpy as np

from imsdash.compute import threads
from imsdash.compute.jit import F64x2, Out, inline, kernel
from imsdash.core.arrays import F64, I32, I64, Array, frozen
from imsdash.core.section import Spectra

FARTHEST_PPM = 500
"""The largest error that is looked for."""
LEAST_MATCHES = 3

_PER_KILODALTON = 1e-3
_MOST_CANDIDATES = 64  # for each landmark, on average
_FAR_SIGNIFICANCE = 7.0  # minus the log of the p-value that a far offset's votes must reach
_USUAL_SIGNIFICANCE = 3.0  # the same for an offset of the usual size
_FINEST_STEP = 1.5e-6
_REFITS = 3
_TABLE_CELLS = 8192


def no_errors(count: int) -> F64:
    """Return the errors of spectra that are taken as they are."""
    return np.zeros((count, 3))


def terms(mz: Array | float) -> F64:
    """Return what a, b and c are multiplied by at each m/z."""
    return np.asarray((np.asarray(mz)[..., None] * _PER_KILODALTON) ** np.arange(3))


def error_da(errors: F64, mz: float) -> F64:
    """Return each spectrum's error in Da at one m/z. ``errors`` has shape (spectra, 3)."""
    return np.asarray(np.einsum("pt,t->p", errors, terms(mz)))


def error_ppm(errors: F64, mz: float) -> F64:
    """Return each spectrum's error in ppm at one m/z. ``errors`` has shape (spectra, 3)."""
    return error_da(errors, mz) / mz * 1e6


def recalibrated(spectra: Spectra, errors: F64) -> Spectra:
    """Return the spectra with their errors taken off."""
    if not errors.any():
        return spectra
    return Spectra.of(spectra.offsets, _recalibrated(spectra, errors), spectra.intensity)


@inline
def corrected(mz: float, errors: F64x2, pixel: int) -> float:
    """Take a pixel's error off one of its peaks."""
    t = mz * _PER_KILODALTON
    return float(mz - (errors[pixel, 0] + t * (errors[pixel, 1] + t * errors[pixel, 2])))


@kernel
def _recalibrated(spectra: Spectra, errors: F64x2) -> F64:
    """Return the m/z of every peak, less its pixel's error."""
    result = np.empty(len(spectra.mz))
    for pixel in range(len(errors)):
        for at in range(spectra.offsets[pixel], spectra.offsets[pixel + 1]):
            mz = spectra.mz[at]
            result[at] = max(corrected(mz, errors, pixel), mz / 2)  # positive, even next to zero
    return result


class Landmarks(NamedTuple):
    """The m/z to which spectra are fitted, and what is expected of the errors."""

    mz: F64
    scatter: F64
    """Each one's standard deviation in Da, once a spectrum's error is taken off."""
    rough: F64
    """The same, once only a constant share of m/z is taken off."""
    step: float
    """The share of m/z to which offsets are rounded for voting."""
    usual: float
    """The share of m/z beyond which an offset needs strong evidence."""
    reach: float
    """The share of m/z beyond which no offset is looked for."""
    prior: F64x2
    """The expected covariance of a, b and c, which holds a fit on few peaks near zero."""

    @classmethod
    def of(cls, mz: F64, scatter: F64, prior: F64, usual: float) -> "Landmarks":
        """Work out how closely to look, given the covariance of the errors."""
        relative = terms(mz) / mz[:, None]
        tilt = relative - relative.mean(axis=0)
        tilt_variance = np.maximum(np.einsum("la,ab,lb->l", tilt, prior, tilt), 0)
        rough = np.sqrt(scatter**2 + tilt_variance * mz**2)
        step = max(1.5 * float(np.median(rough / mz)), _FINEST_STEP)
        return cls(
            mz=frozen(mz, np.float64),
            scatter=frozen(scatter, np.float64),
            rough=frozen(rough, np.float64),
            step=step,
            usual=usual + 2 * step,
            reach=FARTHEST_PPM * 1e-6 + 2 * step,
            prior=frozen(prior, np.float64),
        )

    def only(self, chosen: slice) -> "Landmarks":
        """Return some of the landmarks."""
        return self._replace(
            mz=frozen(self.mz[chosen], np.float64),
            scatter=frozen(self.scatter[chosen], np.float64),
            rough=frozen(self.rough[chosen], np.float64),
        )


class Fit(NamedTuple):
    """What fitting gave for each spectrum."""

    errors: F64
    """Spectra by 3; zeros where no landmark was found."""
    matches: I32


def fit_errors(spectra: Spectra, landmarks: Landmarks) -> Fit:
    """Fit every spectrum's error to the landmarks.

    Each peak near a landmark votes for an offset. The peaks that agree with the winner are then
    fitted by weighted least squares, within a tolerance that shrinks to three deviations.
    """
    errors, matches = no_errors(spectra.size), np.zeros(spectra.size, np.int32)
    if not len(landmarks.mz):
        return Fit(errors, matches)
    nearby = _Nearby.of(landmarks.mz, landmarks.reach)
    threads.in_pieces(
        lambda start, stop: _fit(spectra, landmarks, nearby, errors, matches, start, stop),
        spectra.size,
        len(spectra.mz) + 10 * spectra.size * len(landmarks.mz),
    )
    return Fit(errors, matches)


@inline
def log_poisson(count: int, expected: float) -> float:
    """Return the log of the Poisson probability of a count."""
    return float(count * np.log(expected) - expected - math.lgamma(count + 1))


@kernel
def _voted_offset(offsets: F64, step: float, usual: float, votes: Out[I32]) -> float:
    """Return the mean of the largest cluster of offsets, or NaN if it is not significant.

    Offsets, ``step`` and ``usual`` are shares of m/z. ``votes`` is scratch space, left all zero.
    """
    middle, per_step = len(votes) // 2 + 0.5, 1 / step
    lowest, highest = len(votes), 0
    for offset in offsets:
        at = int(middle + offset * per_step)
        votes[np.uint32(at)] += 1
        lowest, highest = min(lowest, at), max(highest, at)
    near = far = np.nan
    near_votes = far_votes = 0
    for at in range(lowest, highest + 1):
        if votes[at]:
            count, offset = votes[at - 1] + votes[at] + votes[at + 1], (at + 0.5 - middle) * step
            if abs(offset) > usual:
                if count > far_votes:
                    far, far_votes = offset, count
            elif count > near_votes or (count == near_votes and abs(offset) < abs(near)):
                near, near_votes = offset, count
    votes[lowest : highest + 1] = 0

    expected = 3 * (len(offsets) - max(near_votes, far_votes) + 1) / len(votes)
    if (
        far_votes >= LEAST_MATCHES
        and far_votes - expected > 3 * max(near_votes - expected, 0)
        and log_poisson(far_votes - 1, expected) + np.log(len(offsets)) < -_FAR_SIGNIFICANCE
    ):
        near = far
    elif near_votes < len(offsets):
        # A bunch that stray peaks could well give would only draw noise into the columns.
        expected = 3 * (len(offsets) - near_votes) / len(votes)
        places = max(usual / step, 1.0)
        if (
            near_votes <= expected
            or log_poisson(near_votes, expected) + np.log(places) > -_USUAL_SIGNIFICANCE
        ):
            return np.nan
    total, count = 0.0, 0
    for offset in offsets:
        agrees = abs(offset - near) <= 2 * step
        total, count = total + offset * agrees, count + agrees
    return total / count if count else np.nan


@inline
def _solve(prior: F64x2, moments: F64, targets: F64, system: F64x2, result: F64) -> None:
    """Solve (I + PM)·x = P·targets, which needs no inverse of the prior P. M is Hankel."""
    for row in range(3):
        system[row, 3] = 0
        for column in range(3):
            system[row, column] = row == column
            for inner in range(3):
                system[row, column] += prior[row, inner] * moments[inner + column]
            system[row, 3] += prior[row, column] * targets[column]
    for pivot in range(3):
        for row in range(pivot + 1, 3):
            if abs(system[row, pivot]) > abs(system[pivot, pivot]):
                for column in range(4):
                    kept = system[row, column]
                    system[row, column], system[pivot, column] = system[pivot, column], kept
        for row in range(3):
            if row != pivot:
                factor = system[row, pivot] / system[pivot, pivot]
                for column in range(4):
                    system[row, column] -= factor * system[pivot, column]
    for row in range(3):
        result[row] = system[row, 3] / system[row, row]


class _Nearby(NamedTuple):
    """A table from m/z to the landmarks within reach, so that no search is needed."""

    low: F64
    high: F64
    """The ends of each landmark's reach, and then infinity."""
    first: I32
    """For evenly spaced m/z from 0, the first landmark that reaches that far."""
    per_da: float

    @classmethod
    def of(cls, mz: F64, reach: float) -> "_Nearby":
        low, high = (np.r_[mz * (1 + side * reach), np.inf, np.inf] for side in (-1, 1))
        per_da = _TABLE_CELLS / high[-3]
        first = np.searchsorted(high, np.arange(_TABLE_CELLS + 2) / per_da)
        return cls(
            frozen(low, np.float64), frozen(high, np.float64), frozen(first, np.int32), per_da
        )


@inline
def _candidates(mz: F64, nearby: _Nearby, landmark_of: I64, measured: F64) -> int:
    """List each peak with each landmark that it could be, and return how many there are."""
    found, room = np.uint64(0), np.uint64(len(measured) - 1)
    for peak in mz:
        landmark = np.uint64(nearby.first[np.uint32(min(peak * nearby.per_da, _TABLE_CELLS + 1))])
        while True:  # nearly always once, and so without a branch that could be guessed wrongly
            landmark_of[found], measured[found] = landmark, peak
            inside = (nearby.low[landmark] <= peak) & (peak <= nearby.high[landmark])
            found = min(found + np.uint64(inside), room)
            landmark += np.uint64(1)
            if nearby.low[landmark] > peak:
                break
    return int(found)


@kernel
def _fit(
    spectra: Spectra,
    landmarks: Landmarks,
    nearby: _Nearby,
    errors: Out[F64x2],
    matches: Out[I32],
    start: int,
    stop: int,
) -> None:
    """Write the errors, of shape (spectra, 3), and the landmarks matched, of some spectra."""
    votes = np.zeros(2 * int(landmarks.reach / landmarks.step) + 7, np.int32)
    room = _MOST_CANDIDATES * len(landmarks.mz)
    landmark_of, measured, offsets = np.empty(room, np.int64), np.empty(room), np.empty(room)
    place, scatter, rough = np.empty(room), np.empty(room), np.empty(room)
    moments, targets, system, error = np.empty(5), np.empty(3), np.empty((3, 4)), np.empty(3)
    for pixel in range(start, stop):
        mz = spectra.mz[spectra.offsets[pixel] : spectra.offsets[pixel + 1]]
        found = _candidates(mz, nearby, landmark_of, measured)
        for at in range(found):
            landmark = np.uint64(landmark_of[at])
            place[at] = landmarks.mz[landmark]
            scatter[at], rough[at] = landmarks.scatter[landmark], landmarks.rough[landmark]
        for at in range(found):
            offsets[at] = measured[at] / place[at] - 1
        offset = _voted_offset(offsets[:found], landmarks.step, landmarks.usual, votes)
        if np.isnan(offset):
            continue
        a, b, c = 0.0, offset / _PER_KILODALTON, 0.0
        for refit in range(_REFITS):
            looseness = (1 - refit / (_REFITS - 1)) ** 2
            m0 = m1 = m2 = m3 = m4 = y0 = y1 = y2 = count = 0.0
            for at in range(found):
                t, gap = place[at] * _PER_KILODALTON, measured[at] - place[at]
                tolerance = 3 * (scatter[at] + looseness * (rough[at] - scatter[at]))
                agrees = 1.0 if abs(gap - (a + t * (b + t * c))) <= tolerance else 0.0
                w = agrees / scatter[at] ** 2
                m0, m1, m2 = m0 + w, m1 + w * t, m2 + w * t**2
                m3, m4 = m3 + w * t**3, m4 + w * t**4
                y0, y1, y2 = y0 + w * gap, y1 + w * gap * t, y2 + w * gap * t**2
                count += agrees
            if not count:
                break
            moments[0], moments[1], moments[2], moments[3], moments[4] = m0, m1, m2, m3, m4
            targets[0], targets[1], targets[2] = y0, y1, y2
            _solve(landmarks.prior, moments, targets, system, error)
            a, b, c = error[0], error[1], error[2]
            errors[pixel, 0], errors[pixel, 1], errors[pixel, 2] = a, b, c
            matches[pixel] = count

"""Summaries of each pixel's peak list."""

from typing import NamedTuple

import numpy as np

from imsdash.analysis.columns.errors import error_da
from imsdash.compute import threads
from imsdash.compute.jit import F64x2, Out, kernel
from imsdash.core.arrays import F32, F64
from imsdash.core.section import Spectra

CALIBRANT_TOLERANCE_DA = 0.2
_SUMMARIES = ("l1", "l2", "max", "median")


class Window(NamedTuple):
    """What each pixel holds in one m/z range."""

    total: F64
    highest: F64
    mz: F64
    """Where the highest peak was measured; NaN if there is none."""


def window(spectra: Spectra, low: float, high: float, errors: F64 | None = None) -> Window:
    """Summarise each pixel's peaks from m/z ``low`` to ``high``, both included.

    Any ``errors``, of shape (pixels, 3), are taken off the peaks first.
    """
    found = np.zeros((3, spectra.size))
    shifts = np.zeros(spectra.size) if errors is None else error_da(errors, (low + high) / 2)
    threads.in_pieces(
        lambda start, stop: _window(spectra, low, high, shifts, found, start, stop),
        spectra.size,
        20 * spectra.size,
    )
    return Window(found[0], found[1], np.where(found[1] > 0, found[2], np.nan))


def calibrant_windows(
    spectra: Spectra, calibrants: tuple[float, ...], errors: F64 | None = None
) -> list[Window]:
    """Look for each calibrant. A peak exactly at the tolerance is out, however it was rounded."""
    reach = CALIBRANT_TOLERANCE_DA - 1e-9
    return [window(spectra, mz - reach, mz + reach, errors) for mz in calibrants]


def large_errors(errors: F64, calibrants: tuple[float, ...]) -> F64:
    """Zero the mass errors that are too small to move a calibrant out of its window."""
    large = np.zeros(len(errors), bool)
    for mz in calibrants:
        large |= np.abs(error_da(errors, mz)) > CALIBRANT_TOLERANCE_DA / 4
    return errors * large[:, None]


def summary(spectra: Spectra, kind: str) -> F64:
    """Return each pixel's ``l1``, ``l2``, ``max`` or ``median``; 0 where it has no peaks."""
    result, code = np.zeros(spectra.size), _SUMMARIES.index(kind)
    threads.in_pieces(
        lambda start, stop: _summary(spectra, code, result, start, stop),
        spectra.size,
        len(spectra.mz),
    )
    return result


@kernel
def _window(
    spectra: Spectra, low: float, high: float, shifts: F64, found: Out[F64x2], start: int, stop: int
) -> None:
    """Write the total, the highest height and its m/z to ``found``, of shape (3, pixels).

    ``shifts`` is each pixel's mass error in Da.
    """
    for pixel in range(start, stop):
        at, end = spectra.offsets[pixel], spectra.offsets[pixel + 1]
        at += np.searchsorted(spectra.mz[at:end], low + shifts[pixel])
        while at < end and spectra.mz[at] <= high + shifts[pixel]:
            found[0, pixel] += spectra.intensity[at]
            if spectra.intensity[at] > found[1, pixel]:
                found[1, pixel], found[2, pixel] = spectra.intensity[at], spectra.mz[at]
            at += 1


@kernel
def median(values: F32) -> float:
    """Return the median, for use inside kernels."""
    return float(np.median(values))


@kernel
def _summary(spectra: Spectra, code: int, result: Out[F64], start: int, stop: int) -> None:
    """Write one summary of each pixel's heights. ``code`` is an index into ``_SUMMARIES``."""
    for pixel in range(start, stop):
        heights = spectra.intensity[spectra.offsets[pixel] : spectra.offsets[pixel + 1]]
        if code == 3 and len(heights):
            result[pixel] = median(heights)
            continue
        total = squares = highest = 0.0
        for at in range(len(heights)):
            height = np.float64(heights[at])
            total, squares, highest = total + height, squares + height**2, max(highest, height)
        if code == 0:
            result[pixel] = total
        elif code == 1:
            result[pixel] = np.sqrt(squares)
        else:
            result[pixel] = highest

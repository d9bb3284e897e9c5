"""From profile spectra to peak lists (Conway 2016, sections 3.2 and 3.3).

All lengths are counted in samples and follow from the typical peak width, which is measured on
the file. So the same defaults serve time-of-flight and Fourier-transform instruments.
"""

from typing import NamedTuple

import numpy as np
import pywt
import scipy

from imsdash.analysis import peaks
from imsdash.compute import threads
from imsdash.compute.jit import F32x2, Out, inline, kernel
from imsdash.core.arrays import F32, F64, I64, Array, frozen
from imsdash.core.reading import Reading
from imsdash.core.section import Spectra

SHORTEST = 50  # points; a "profile" with fewer cannot be a curve
_WIDTHS_PER_BLOCK = 40  # baseline and noise are estimated over this many peak widths
_ALIGNMENT_PPM = 250


class Picker(NamedTuple):
    """The settings of peak picking, in samples."""

    width: float
    """Full width at half height."""
    taps: F32
    """The smoothing filter."""
    snr: float
    subtract: bool


class Trace(NamedTuple):
    """The intermediate curves of peak picking for one spectrum, for a preview."""

    smoothed: F32
    baseline: F32
    threshold: F32


def looks_like_profile(mz: F64, intensity: Array) -> bool:
    """Tell a sampled curve from a peak list.

    A curve has even steps in m/z. Also, neighbouring intensities are alike or, where noise hides
    that, the steps are fine and almost no intensity is zero.
    """
    if len(mz) < 4 * SHORTEST or not np.ptp(intensity) > 0:
        return False
    steps = np.diff(mz)
    even = np.mean(np.abs(np.diff(steps)) < 0.2 * steps[1:]) > 0.5
    level = intensity - np.mean(intensity, dtype=np.float64)
    alike = (level[1:] * level[:-1]).sum() > 0.5 * (level**2).sum()
    unbroken = len(mz) > 2000 and np.median(steps / mz[1:]) < 1e-4 and np.mean(intensity != 0) > 0.9
    return bool(even and (alike or unbroken))


def picker(examples: list[Array], reading: Reading) -> Picker:
    """Fit the settings to some spectra of the file."""
    widths = [width for intensity in examples for width in _tall_peak_widths(intensity)]
    width = float(np.clip(np.median(widths), 2, 500)) if widths else 4.0
    deviation = width / 4
    offsets = np.arange(-int(6 * deviation), int(6 * deviation) + 1) / deviation
    scaled = np.abs(offsets) / np.sqrt(2)
    filters = {
        "gaussian": np.exp(-(offsets[np.abs(offsets) <= 3.5] ** 2) / 2),
        # On evenly spaced points a cubic smoothing spline is this filter (Silverman 1984).
        "spline": np.exp(-scaled) * np.sin(scaled + np.pi / 4),
    }
    taps = filters.get(reading.smoother, np.ones(1))
    return Picker(
        width, frozen(taps / taps.sum(), np.float32), reading.snr, reading.baseline == "remove"
    )


def _tall_peak_widths(intensity: Array) -> list[int]:
    span = max(len(intensity) // 20, SHORTEST)
    height = intensity - scipy.ndimage.grey_opening(intensity, span)
    widths = []
    for part in sorted(np.array_split(height, max(len(height) // span, 1)), key=np.max)[-3:]:
        top, floor = part.argmax(), np.median(part)
        low = np.flatnonzero(part < (part[top] + floor) / 2)
        if 0 < (after := np.searchsorted(low, top)) < len(low):
            widths.append(int(low[after] - low[after - 1] - 1))
    return widths


def wavelet_denoised(intensity: F32, width: float) -> F32:
    """Shrink the fine details of a spectrum by the universal threshold (Donoho and Johnstone)."""
    level = min(max(int(np.log2(width)), 1), pywt.dwt_max_level(len(intensity), "sym4"))
    if level < 1:
        return intensity
    coarse, *details = pywt.wavedec(np.array(intensity), "sym4", level=level)
    limit = np.median(np.abs(details[-1])) / 0.6745 * np.sqrt(2 * np.log(len(intensity)))
    shrunk = [np.sign(detail) * np.maximum(np.abs(detail) - limit, 0) for detail in details]
    return np.asarray(pywt.waverec([coarse, *shrunk], "sym4")[: len(intensity)], np.float32)


def pick(curves: Spectra, settings: Picker, *, shared: bool) -> Spectra:
    """Return the peaks of finite profile spectra. If ``shared``, ``curves.mz`` serves them all."""
    parts = threads.in_pieces(
        lambda start, stop: _pick(curves, shared, settings, start, stop),
        curves.size,
        len(curves.intensity),
    )
    return Spectra.counted(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


def trace(mz: F64, intensity: F32, settings: Picker) -> Trace:
    """Return the intermediate curves of one spectrum."""
    curves = np.zeros((3, len(mz)), np.float32)
    _smooth_and_estimate_noise(mz, intensity, settings, curves)
    return Trace(curves[0], curves[1], curves[1] + settings.snr * curves[2])


def _calibrant_errors(spectra: Spectra, calibrants: tuple[float, ...]) -> F64:
    """Return found ÷ true m/z, calibrants by pixels; NaN where no tall peak lies near."""
    tall, reach = 2 * peaks.summary(spectra, "median"), _ALIGNMENT_PPM * 1e-6
    found = [peaks.window(spectra, mz * (1 - reach), mz * (1 + reach)) for mz in calibrants]
    return np.array(
        [
            np.where(window.highest >= tall, window.mz / mz, np.nan)
            for window, mz in zip(found, calibrants, strict=True)
        ]
    )


def present_calibrants(spectra: Spectra, calibrants: tuple[float, ...]) -> tuple[float, ...]:
    """Return the calibrants that most spectra show, provided that this is at least half of them.

    A lone match is more likely a tissue peak, and aligning on it would shift every m/z.
    """
    errors = _calibrant_errors(spectra, calibrants)
    present = tuple(
        mz for mz, row in zip(calibrants, errors, strict=True) if np.isfinite(row).mean() > 0.6
    )
    return present if 2 * len(present) >= len(calibrants) else ()


def aligned(spectra: Spectra, calibrants: tuple[float, ...]) -> Spectra:
    """Remove each pixel's mass error, interpolated between its calibrants and flat beyond them."""
    mz = spectra.mz.copy()
    for pixel, errors in enumerate(_calibrant_errors(spectra, calibrants).T):
        if (found := np.isfinite(errors)).any():
            own = mz[spectra.offsets[pixel] : spectra.offsets[pixel + 1]]
            own /= np.interp(own, (calibrants * errors)[found], errors[found])
    return Spectra.of(spectra.offsets, mz, spectra.intensity)


@inline
def _is_gap(mz: F64, at: int) -> bool:
    """Tell whether points are left out just after ``at``, as writers do with runs of zeros."""
    return bool(mz[at + 1] - mz[at] > 3 * (mz[at] - mz[at - 1]))


@kernel
def _smooth(values: F32, taps: F32, result: Out[F32]) -> None:
    """Convolve a spectrum with a symmetric filter, mirroring it at both ends."""
    count, half = len(values), len(taps) // 2
    padded = np.empty(count + 2 * half, np.float32)
    for at in range(half):
        padded[at], padded[-1 - at] = (
            values[min(half - at, count - 1)],
            values[max(count - 1 - half + at, 0)],
        )
    inner = padded[half:]
    for at in range(count):
        inner[at], result[at] = values[at], 0
    for tap in range(len(taps)):
        weight, shifted = taps[tap], padded[tap:]
        for at in range(count):
            result[at] += weight * shifted[at]


@kernel
def _interpolate(levels: F32, count: int, result: Out[F32]) -> None:
    """Draw straight lines through values that lie at the centres of equal blocks."""
    blocks = len(levels)
    length = count / blocks
    for block in range(max(blocks - 1, 1)):
        centre = (block + 0.5) * length
        start = int(centre) if block else 0
        stop = int(centre + length) if block < blocks - 2 else count
        slope = np.float32((levels[min(block + 1, blocks - 1)] - levels[block]) / length)
        first, line = np.float32(levels[block] + slope * (start - centre)), result[start:stop]
        for at in range(len(line)):
            line[at] = first + slope * np.int32(at)


@kernel
def _smooth_and_estimate_noise(mz: F64, intensity: F32, picker: Picker, curves: Out[F32x2]) -> None:
    """Write the smoothed spectrum, its baseline and its noise level to the rows of ``curves``."""
    count, gaps = len(intensity), 0
    smoothed, baseline, noise = curves[0, :count], curves[1, :count], curves[2, :count]
    for at in range(1, count - 1):
        gaps += _is_gap(mz, at)
    if count < SHORTEST:
        for at in range(count):
            smoothed[at], baseline[at], noise[at] = intensity[at], 0, 0
        return
    _smooth(intensity, picker.taps, smoothed)
    # Where most points are zero or left out, noise comes as lone counts and has no deviation.
    zeros, least, floor = 0, intensity.max(), 0.0
    for at in range(count):
        zeros += intensity[at] == 0
    cleared = gaps * 200 > count
    if cleared or 4 * zeros > count:
        for value in intensity:
            if 0 < value < least:
                least = value
        for weight in picker.taps:
            floor += (weight * least) ** 2
    if cleared:  # the instrument has removed the baseline already
        baseline[:], noise[:] = 0, np.sqrt(floor)
        return
    blocks = max(int(count / (_WIDTHS_PER_BLOCK * picker.width)), 1)
    stride = max(int(picker.width * 0.7), 1)
    levels, probes = np.empty(blocks, np.float32), np.empty(count, np.float32)
    for stage in range(3):  # the median, the median of what is left, then the deviation
        for block in range(blocks):
            taken = 0
            for at in range(block * count // blocks, (block + 1) * count // blocks, stride):
                residual = smoothed[at] - (baseline[at] if stage else 0)
                probes[taken] = abs(residual) if stage == 2 else residual
                taken += 1
            level = peaks.median(probes[:taken])
            levels[block] = levels[block] + level if stage == 1 else level
        if stage < 2:
            _interpolate(levels, count, baseline)
    # One block's deviation is itself noisy, so each takes the median of five.
    steadier = np.empty(blocks, np.float32)
    for block in range(blocks):
        deviation = 1.4826 * peaks.median(levels[max(block - 2, 0) : block + 3])
        steadier[block] = max(deviation, np.sqrt(floor))
    _interpolate(steadier, count, noise)


@kernel
def _pick(
    curves: Spectra, shared: bool, picker: Picker, start: int, stop: int
) -> tuple[I64, F64, F32]:
    """Return the peak count of each spectrum ``start:stop``, and the peaks' m/z and heights.

    A peak is a local maximum of the smoothed spectrum that exceeds the baseline by ``picker.snr``
    times the noise level.
    """
    longest, reach = 1, max(int(picker.width * 0.7), 1)
    for pixel in range(start, stop):
        longest = max(longest, curves.offsets[pixel + 1] - curves.offsets[pixel])
    room = (curves.offsets[stop] - curves.offsets[start]) // 2 + 1
    counts = np.zeros(stop - start, np.int64)
    found_mz, heights, found = np.empty(room), np.empty(room, np.float32), 0
    work = np.empty((3, longest), np.float32)
    value, baseline, noise = work[0], work[1], work[2]
    for pixel in range(start, stop):
        first, last = curves.offsets[pixel], curves.offsets[pixel + 1]
        mz, count = curves.mz[: last - first] if shared else curves.mz[first:last], last - first
        _smooth_and_estimate_noise(mz, curves.intensity[first:last], picker, work)
        for at in range(1, count - 1):
            if value[at] - baseline[at] <= max(picker.snr * noise[at], 1e-5 * abs(baseline[at])):
                continue
            if not value[at - 1] < value[at] >= value[at + 1]:
                continue
            # A ripple on a larger peak has a higher point nearby, with no real dip between them.
            ripple = False
            for step in (-1, 1):
                for other in range(at + step, min(max(at + step * 3 * reach, -1), count), step):
                    if value[other] < value[at] - 3 * noise[at]:
                        break
                    ripple |= value[other] > value[at] or (step < 0 and value[other] == value[at])
            if ripple:
                continue
            before, after = value[at - 1] - value[at], value[at + 1] - value[at]
            shift = (before - after) / (2 * (before + after))  # the top of a parabola
            spacing = min(mz[at] - mz[at - 1], mz[at + 1] - mz[at])
            found_mz[found] = mz[at] + shift * spacing
            heights[found] = (
                value[at] - (before - after) * shift / 4 - picker.subtract * baseline[at]
            )
            found += 1
            counts[pixel - start] += 1
    return counts, found_mz[:found], heights[:found]

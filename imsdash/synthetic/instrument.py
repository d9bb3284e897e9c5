"""What the mass spectrometer adds: uneven gain, mass errors and noise peaks."""

from dataclasses import dataclass

import numpy as np

from imsdash.core.arrays import F64, I64
from imsdash.synthetic.anatomy import Anatomy
from imsdash.synthetic.conditions import Conditions
from imsdash.synthetic.heights import Peaks, faint_heights

NOISE = -1
"""Stands for the ion of a noise peak."""
_OUTLIER_WIDTH = 3


def make_gain(anatomy: Anatomy, rng: np.random.Generator) -> F64:
    """Return each pixel's gain. The source fouls as the raster moves down, and lines differ."""
    row, column = anatomy.row, anatomy.column
    elapsed = np.linspace(0.5, -0.5, len(row))
    lines = rng.normal(0, 0.12, row.max() + 1)[row]
    spray = 0.15 * np.sin(2 * np.pi * (column / column.max() * 2.5 + rng.random()))
    level = rng.normal(0, 0.2) + rng.uniform(1.6, 2.0) * elapsed
    gain: F64 = np.exp(level + lines + spray + rng.normal(0, 0.2, len(row)))
    return gain


@dataclass(frozen=True, eq=False)
class MassErrors:
    """How far one section's measured m/z values lie from the exact ones."""

    conditions: Conditions
    shift_ppm: F64
    """Each pixel's error in the middle of the m/z range."""
    tilt_ppm: F64
    """What each pixel adds to that at the top of the range, and takes away at the bottom."""
    exact_mz: F64
    """Of each ion."""
    place_in_range: F64
    """Of each ion, from -1 to 1."""
    median_height: float

    def measure(self, batch: slice, peaks: Peaks, rng: np.random.Generator) -> F64:
        """Return the m/z at which each of a batch's peaks is recorded."""
        conditions, count = self.conditions, len(peaks.ion)
        exact = self.exact_mz[peaks.ion]
        shared_ppm = self.tilt_ppm[batch][peaks.pixel] * self.place_in_range[peaks.ion]
        shared_ppm += self.shift_ppm[batch][peaks.pixel]

        # Half of a median peak's variance comes from counting ions, and falls with the height.
        own = rng.standard_normal(count, np.float32)
        own *= np.sqrt((1 + self.median_height / peaks.height) / 2)
        own[rng.random(count, np.float32) < conditions.outlier_share] *= _OUTLIER_WIDTH
        scatter_da = np.hypot(conditions.scatter_ppm * 1e-6 * self.exact_mz, conditions.scatter_da)
        return np.asarray(exact * (1 + 1e-6 * shared_ppm) + own * scatter_da[peaks.ion])


def make_mass_errors(
    anatomy: Anatomy,
    exact_mz: F64,
    mz_range: tuple[float, float],
    median_height: float,
    conditions: Conditions,
    rng: np.random.Generator,
) -> MassErrors:
    """Draw a slide's calibration, the drift across it, and each spectrum's own error."""

    def offset_and_drift() -> F64:
        offset = conditions.offset_sd_ppm * rng.standard_normal()
        return offset + conditions.drift_ppm * anatomy.smooth_field(rng)

    shift = conditions.offset_ppm + offset_and_drift()
    shift += conditions.spectrum_error_ppm * rng.standard_normal(len(anatomy))
    tilt = conditions.mz_dependence * offset_and_drift()
    # Flight time goes with the root of m/z, so the error is not a straight line in m/z.
    place = np.interp(np.sqrt(exact_mz), np.sqrt(mz_range), (-1, 1))
    return MassErrors(conditions, shift, tilt, exact_mz, place, median_height)


def noise_peaks(
    pixels: int, mean_count: float, mz_range: tuple[float, float], rng: np.random.Generator
) -> tuple[Peaks, F64]:
    """Return faint peaks that are no ion, and their m/z, which is more often low than high."""
    pixel: I64 = np.repeat(np.arange(pixels), rng.poisson(mean_count, pixels))
    mz = np.exp(rng.uniform(np.log(mz_range[0]), np.log(mz_range[1]), len(pixel)))
    return Peaks(pixel, np.full(len(pixel), NOISE), faint_heights(len(pixel), rng)), mz

"""The columns of the matrix as m/z intervals, and bins whose width the user sets."""

from dataclasses import dataclass, replace
from decimal import Decimal

import numpy as np

from imsdash.analysis.peaks import CALIBRANT_TOLERANCE_DA
from imsdash.compute import threads
from imsdash.compute.jit import F64x2, kernel
from imsdash.core.arrays import F64, I32, I64
from imsdash.core.errors import ImsdashError
from imsdash.core.section import Spectra

THESIS_WIDTH_DA = 0.25
_CELLS_PER_TOLERANCE = 4
_MOST_CELLS = 50_000_000
_NUDGE = 1e-9  # of a cell, so that 0.3 lies in the fourth 0.1 Da bin in spite of rounding
_TYPED_DEVIATIONS = 4


@dataclass(frozen=True, eq=False)
class Bins:
    """Disjoint m/z intervals in rising order: the columns of the matrix."""

    low: F64
    high: F64
    """Not included."""
    mz: F64
    """The mean m/z of each bin's peaks."""
    unit: str
    """``grouped`` if the data set them, ``shared`` for the file's own list, ``Da`` or ``ppm``."""
    width: float = 0.0
    """For ``grouped``, how far one molecule scatters, in ppm."""
    kernel: float = 0.0
    """The deviation in Da of the Gaussian that stands for each peak, if one does."""
    noise_share: float = 0.0
    """The share of all peaks that got no column."""
    noise_caught: F64 | None = None
    """How many noise peaks each column holds, for each peak that is in none, if that is known."""

    @classmethod
    def of_list(cls, mz: F64) -> "Bins":
        """Give each m/z of a shared peak list its own column."""
        mz = np.array(mz)  # a copy, so that a cache holds no stored section open
        return cls(mz, np.nextafter(mz, np.inf), mz, "shared")

    def around(self, mz: float, slack_ppm: float = 0.0) -> tuple[float, float]:
        """Return the m/z range that a typed value stands for, at this resolution.

        With grouped peaks that is a column, if the value lies in it, could be its m/z rounded,
        or misses it by no more than ``slack_ppm``.
        """
        if self.unit == "ppm":
            return mz * (1 - 2e-6 * self.width), mz * (1 + 2e-6 * self.width)
        nearest = int(np.abs(self.mz - mz).argmin())
        gap = abs(self.mz[nearest] - mz)
        if self.unit == "grouped":
            rounding = 0.5 * 10.0 ** int(Decimal(repr(float(mz))).as_tuple().exponent)
            slack = min(max(rounding, slack_ppm * 1e-6 * mz), CALIBRANT_TOLERANCE_DA)
            low, high = float(self.low[nearest]), float(np.nextafter(self.high[nearest], 0))
            if gap <= slack or low <= mz <= high:
                return low, high
            reach = _TYPED_DEVIATIONS * self.width * 1e-6 * mz
        elif self.unit == "shared" and gap <= CALIBRANT_TOLERANCE_DA:
            return float(self.mz[nearest]), float(self.mz[nearest])
        else:
            reach = min(self.width or np.inf, CALIBRANT_TOLERANCE_DA)
        return mz - reach, mz + reach

    def only(self, columns: I64) -> "Bins":
        """Return some of the bins."""
        return replace(
            self,
            low=self.low[columns],
            high=self.high[columns],
            mz=self.mz[columns],
            noise_caught=None if self.noise_caught is None else self.noise_caught[columns],
        )


def _histogram(spectra: Spectra, step: float, *, log: bool, margin: int) -> tuple[int, F64]:
    """Return the first cell, and each cell's peak count and m/z sum."""
    ends = np.array(spectra.mz_range())
    lowest, highest = np.floor((np.log(ends) if log else ends) / step).astype(int).tolist()
    first, last = lowest - margin - 1, highest + margin + 1
    if last - first > _MOST_CELLS:
        raise ImsdashError("These bins are too narrow for the section's m/z range. Widen them.")
    cells = last - first + 1
    parts = threads.in_pieces(
        lambda start, stop: _count(spectra, step, log, first, cells, start, stop),
        spectra.size,
        len(spectra.mz) if len(spectra.mz) > 50 * cells else 0,
    )
    return first, np.sum(parts, axis=0).T


def bins_by_width(spectra: Spectra, width: float, deviation: float = 0.0) -> Bins:
    """Return the occupied bins of a width in Da, with edges at its multiples."""
    reach = kernel_reach(width, deviation)
    first, (count, total) = _histogram(spectra, width, log=False, margin=reach)
    used = np.flatnonzero(np.convolve(count, np.ones(2 * reach + 1), "same"))
    low, high = (first + used - _NUDGE) * width, (first + used + 1 - _NUDGE) * width
    mz = (low + high) / 2 if deviation else total[used] / count[used]
    return Bins(low, high, mz, "Da", width, deviation)


def bins_by_ppm(spectra: Spectra, ppm: float) -> Bins:
    """Let the m/z with the most peaks claim those within the tolerance, then the next, etc."""
    step = ppm * 1e-6 / _CELLS_PER_TOLERANCE
    first, (count, total) = _histogram(spectra, step, log=True, margin=_CELLS_PER_TOLERANCE)
    used = np.flatnonzero(count)
    density = sum((3 - abs(shift)) * count[used + shift] for shift in range(-2, 3))
    owner = _claim(used[np.argsort(-density, kind="stable")], len(count), _CELLS_PER_TOLERANCE)
    claimed = np.flatnonzero(owner)
    starts = np.flatnonzero(np.diff(owner[claimed], prepend=0))
    low, high = claimed[starts], claimed[np.r_[starts[1:], len(claimed)] - 1] + 1
    mz = np.add.reduceat(total[claimed], starts) / np.add.reduceat(count[claimed], starts)
    return Bins(
        np.exp((first + low - _NUDGE) * step),
        np.exp((first + high - _NUDGE) * step),
        mz,
        "ppm",
        ppm,
    )


def kernel_reach(width: float, deviation: float) -> int:
    """Return how many bins to either side a Gaussian kernel covers."""
    reach = int(np.ceil(3 * deviation / width))
    if reach > 25:
        raise ImsdashError("The Gaussian kernel may be at most 8 times as wide as a bin.")
    return reach


@kernel
def _count(
    spectra: Spectra, step: float, log: bool, first: int, cells: int, start: int, stop: int
) -> F64x2:
    """Return each cell's peak count and m/z sum, of shape (cells, 2), for some spectra.

    ``step`` is a cell's width in Da or, with ``log``, in the logarithm of m/z.
    """
    totals, per_step = np.zeros((cells, 2)), 1 / step
    for pixel in range(start, stop):
        for mz in spectra.mz[spectra.offsets[pixel] : spectra.offsets[pixel + 1]]:
            cell = int(np.floor((np.log(mz) if log else mz) * per_step + _NUDGE)) - first
            cell = min(max(cell, 0), cells - 1)
            totals[cell, 0] += 1
            totals[cell, 1] += mz
    return totals


@kernel
def _claim(order: I64, cells: int, reach: int) -> I32:
    """Let each free cell, in ``order``, take the free cells within ``reach``. Return the owners."""
    owner = np.zeros(cells, np.int32)
    for centre in order:
        if owner[centre] == 0:
            owner[centre] = centre
            for direction in (-1, 1):
                for distance in range(1, reach + 1):
                    if owner[centre + direction * distance]:
                        break
                    owner[centre + direction * distance] = centre
    return owner

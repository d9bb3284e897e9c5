"""Decide which peaks count as the same molecule, and build the pixels-by-bins matrix."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from imsdash import limits
from imsdash.analysis.peaks import CALIBRANT_TOLERANCE_DA
from imsdash.analysis.rows import Rows
from imsdash.arrays import F32, F64, I32, I64, frozen
from imsdash.compute import threads
from imsdash.compute.jit import F64x2, Out, kernel
from imsdash.errors import ImsdashError
from imsdash.recipe import Recipe
from imsdash.section import Section, Spectra

DEFAULT_WIDTH_DA = 0.25
_MOST_MERGED = 0.01
_PPM_RANGE = (2, 50)
_CELLS_PER_TOLERANCE = 4
_MOST_CELLS = 50_000_000
_NUDGE = 1e-9  # of a cell, so that 0.3 lies in the fourth 0.1 Da bin in spite of rounding
_GAP_SAMPLE = 2_000_000


@dataclass(frozen=True, eq=False)
class Bins:
    """Disjoint m/z intervals in rising order: the columns of the matrix."""

    low: F64
    high: F64
    """Not included."""
    mz: F64
    """The mean m/z of each bin's peaks."""
    unit: str
    """``Da``, ``ppm``, or ``shared`` where the file's own peak list is kept."""
    width: float = 0.0
    kernel: float = 0.0
    """The deviation in Da of the Gaussian that stands for each peak, if one does."""

    def describe(self) -> str:
        """Say in one sentence how the peaks were binned."""
        count = f"{len(self.mz):,}"
        if self.unit == "shared":
            return f"The file's own list of {count} peaks is used, without binning."
        if self.unit == "ppm":
            return f"Peaks within {self.width:g} ppm are grouped, giving {count} bins."
        spread = f", each peak spread by a Gaussian of {self.kernel:g} Da" if self.kernel else ""
        return f"Peaks fall into {count} bins of {self.width:g} Da{spread}."

    def around(self, mz: float) -> tuple[float, float]:
        """Return the m/z range that a typed value stands for, at this resolution."""
        if self.unit == "ppm":
            return mz * (1 - 2e-6 * self.width), mz * (1 + 2e-6 * self.width)
        nearest = float(self.mz[np.abs(self.mz - mz).argmin()])
        if self.unit == "shared" and abs(nearest - mz) <= CALIBRANT_TOLERANCE_DA:
            return nearest, nearest
        reach = min(self.width or np.inf, CALIBRANT_TOLERANCE_DA)
        return mz - reach, mz + reach

    def only(self, columns: I64) -> "Bins":
        """Return some of the bins."""
        parts = (self.low[columns], self.high[columns], self.mz[columns])
        return Bins(*parts, self.unit, self.width, self.kernel)


def find_bins(section: Section, recipe: Recipe) -> Bins:
    """Return the occupied bins that the recipe asks for, or else those that suit the section."""
    spectra = section.spectra
    if not len(spectra.mz):
        raise ImsdashError(f"{section.title} has no peaks.")
    if recipe.bin_ppm:
        return _by_ppm(spectra, recipe.bin_ppm)
    if recipe.bin_width or recipe.kernel:
        return _by_width(spectra, recipe.bin_width or DEFAULT_WIDTH_DA, recipe.kernel or 0.0)[0]
    if (shared := section.shared_mz) is not None:
        return Bins(shared, np.nextafter(shared, np.inf), shared, "shared")
    bins, merged = _by_width(spectra, DEFAULT_WIDTH_DA, 0.0)
    return bins if merged <= _MOST_MERGED else _by_ppm(spectra, _suitable_ppm(spectra))


def _suitable_ppm(spectra: Spectra) -> float:
    """Return the widest tolerance that still keeps nearly all peaks of a spectrum apart."""
    some = np.arange(spectra.size) % max(len(spectra.mz) // _GAP_SAMPLE, 1) == 0
    gaps = np.diff(np.log(spectra.keep_spectra(some).mz)) * 1e6
    gaps = gaps[gaps > 0]
    widest = np.quantile(gaps, _MOST_MERGED) / 2 if len(gaps) else np.inf
    return float(np.floor(np.clip(widest, *_PPM_RANGE)))


def _histogram(spectra: Spectra, step: float, *, log: bool, margin: int) -> tuple[int, F64, float]:
    """Return the first cell, each cell's peak count and m/z sum, and the share of merged peaks."""
    filled = spectra.counts > 0
    ends = np.array(
        [
            spectra.mz[spectra.offsets[:-1][filled]].min(),
            spectra.mz[spectra.offsets[1:][filled] - 1].max(),
        ]
    )
    lowest, highest = np.floor((np.log(ends) if log else ends) / step).astype(int).tolist()
    first, last = lowest - margin - 1, highest + margin + 1
    if last - first > _MOST_CELLS:
        raise ImsdashError("These bins are too narrow for the section's m/z range. Widen them.")
    cells = last - first + 1
    parts = threads.in_pieces(
        lambda a, b: _count(spectra, step, log, first, cells, a, b),
        spectra.size,
        len(spectra.mz) if len(spectra.mz) > 50 * cells else 0,
    )
    totals, merged = (np.sum(each, axis=0) for each in zip(*parts, strict=True))
    return first, totals.T, merged / len(spectra.mz)


def _by_width(spectra: Spectra, width: float, deviation: float) -> tuple[Bins, float]:
    reach = _reach(width, deviation)
    first, (count, total), merged = _histogram(spectra, width, log=False, margin=reach)
    used = np.flatnonzero(np.convolve(count, np.ones(2 * reach + 1), "same"))
    low, high = (first + used - _NUDGE) * width, (first + used + 1 - _NUDGE) * width
    mz = (low + high) / 2 if deviation else total[used] / count[used]
    return Bins(low, high, mz, "Da", width, deviation), merged


def _by_ppm(spectra: Spectra, ppm: float) -> Bins:
    """Let the m/z with the most peaks claim those within the tolerance, then the next, etc."""
    step = ppm * 1e-6 / _CELLS_PER_TOLERANCE
    first, (count, total), _ = _histogram(spectra, step, log=True, margin=_CELLS_PER_TOLERANCE)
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


def _reach(width: float, deviation: float) -> int:
    """Return how many bins to either side a Gaussian kernel covers."""
    reach = int(np.ceil(3 * deviation / width))
    if reach > 25:
        raise ImsdashError("The Gaussian kernel may be at most 8 times as wide as a bin.")
    return reach


def bin_peaks(spectra: Spectra, bins: Bins) -> tuple[Rows, I64]:
    """Add up each pixel's peaks by bin, dropping any outside the bins.

    Returns the matrix and the number of peaks in each of its columns.
    """
    # A table over the m/z range gives a bin just below each peak, so that no search is needed.
    origin, cells = bins.low[0], 8 * len(bins.low)
    per_da = cells / max(bins.high[-1] - origin, 1e-6)
    guide = np.searchsorted(bins.high, origin + (np.arange(cells + 1) - 0.01) / per_da)
    low, high = np.r_[bins.low, np.nan], np.r_[bins.high, np.nan]  # nothing passes or enters NaN
    columns = np.empty(len(spectra.mz), np.int32)
    parts = threads.in_pieces(
        lambda a, b: _locate(spectra, low, high, guide, per_da, columns, a, b),
        spectra.size,
        len(spectra.mz),
    )
    if bins.kernel:
        rows = _spread(spectra, bins, columns)
        return rows, np.bincount(rows.indices, minlength=rows.width)
    data, indptr = spectra.intensity, spectra.offsets
    if any(part[1] for part in parts):
        data, columns, indptr = _merge(spectra, columns)
    return Rows.sparse(data, columns, indptr, len(bins.low)), np.sum(
        [part[0] for part in parts], axis=0
    )


def _spread(spectra: Spectra, bins: Bins, columns: I32) -> Rows:
    reach, inside = _reach(bins.width, bins.kernel), columns >= 0
    spectra, columns = spectra.keep_points(inside), columns[inside]
    limits.require(len(columns) * (2 * reach + 1), limits.PEAKS // 10, "values under the kernel")
    wanted = columns[:, None] + np.arange(-reach, reach + 1, dtype=np.int32)
    near: I32 = np.clip(wanted, 0, len(bins.mz) - 1)
    exponent = (((bins.mz[near] - spectra.mz[:, None]) / bins.kernel) ** 2 / 2).astype(np.float32)
    exponent -= exponent[:, [reach]]
    weight = np.exp(-exponent) * ((exponent <= 4.5) & (near == wanted))  # cut at three deviations
    weight *= (spectra.intensity / weight.sum(axis=1))[:, None]
    parts = (weight.ravel(), near.ravel(), spectra.offsets * near.shape[1])
    matrix = sparse.csr_array(parts, shape=(spectra.size, len(bins.mz)))
    matrix.eliminate_zeros()
    return Rows.of(matrix)


@kernel
def _count(
    spectra: Spectra, step: float, log: bool, first: int, cells: int, start: int, stop: int
) -> tuple[F64x2, int]:
    totals, merged, per_step = np.zeros((cells, 2)), 0, 1 / step
    for pixel in range(start, stop):
        previous = -1
        for mz in spectra.mz[spectra.offsets[pixel] : spectra.offsets[pixel + 1]]:
            cell = int(np.floor((np.log(mz) if log else mz) * per_step + _NUDGE)) - first
            cell = min(max(cell, 0), cells - 1)
            totals[cell, 0] += 1
            totals[cell, 1] += mz
            merged += cell == previous
            previous = cell
    return totals, merged


@kernel
def _claim(order: I64, cells: int, reach: int) -> I32:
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


@kernel
def _locate(
    spectra: Spectra,
    low: F64,
    high: F64,
    guide: I64,
    per_da: float,
    columns: Out[I32],
    start: int,
    stop: int,
) -> tuple[I64, int]:
    """Write each peak's bin, or -1. Return the bins' counts, and how many peaks merge or drop."""
    counts, irregular = np.zeros(len(low), np.int64), 0
    for pixel in range(start, stop):
        previous = -1
        for at in range(spectra.offsets[pixel], spectra.offsets[pixel + 1]):
            mz = spectra.mz[at]
            place = (mz - low[0]) * per_da
            column = guide[int(min(place, len(guide) - 1)) if place > 0 else 0]
            column += high[column] <= mz  # the usual step, taken without a branch
            while high[column] <= mz:
                column += 1
            column = column if low[column] <= mz else -1
            columns[at] = column
            counts[column] += 1
            irregular += (column == previous) | (column < 0)
            previous = column
    return counts[:-1], irregular


@kernel
def _merge(spectra: Spectra, columns: Out[I32]) -> tuple[F32, I32, I64]:
    data, indptr, size = (
        np.empty(len(columns), np.float32),
        np.zeros(len(spectra.offsets), np.int64),
        0,
    )
    for pixel in range(len(indptr) - 1):
        for at in range(spectra.offsets[pixel], spectra.offsets[pixel + 1]):
            if size > indptr[pixel] and columns[size - 1] == columns[at]:
                data[size - 1] += spectra.intensity[at]
            elif columns[at] >= 0:
                data[size], columns[size] = spectra.intensity[at], columns[at]
                size += 1
        indptr[pixel + 1] = size
    return data[:size], columns[:size], indptr


def drop_empty(rows: Rows, counts: I64, bins: Bins) -> tuple[Rows, Bins]:
    """Remove the columns without a peak."""
    if counts.all():
        return rows, bins
    renumbered = frozen((np.cumsum(counts > 0) - 1).astype(np.uint32)[rows.indices], np.uint32)
    kept = np.flatnonzero(counts)
    return rows._replace(indices=renumbered, width=len(kept)), bins.only(kept)

"""Put peaks into their columns, which gives the matrix of pixels by columns."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from imsdash.analysis.binning import Bins, kernel_reach
from imsdash.analysis.columns.errors import corrected
from imsdash.analysis.rows import Rows
from imsdash.compute import threads
from imsdash.compute.jit import F64x2, Out, inline, kernel
from imsdash.core import limits
from imsdash.core.arrays import F32, F64, I32, I64, Mask, frozen
from imsdash.core.section import Spectra


class _Lookup(NamedTuple):
    """The columns' edges and m/z in Da. Each array ends with a NaN, at which a search stops."""

    low: F64
    high: F64
    mz: F64
    guide: I64
    """For evenly spaced m/z, a column just below, so that no search is needed."""
    per_da: float
    one_peak_each: bool
    """Whether a column stands for one molecule, of which a pixel has one peak."""

    @classmethod
    def of(cls, bins: Bins) -> "_Lookup":
        origin, cells = bins.low[0], 32 * len(bins.low)
        per_da = cells / max(bins.high[-1] - origin, 1e-6)
        guide = np.searchsorted(bins.high, origin + (np.arange(cells + 1) - 0.01) / per_da)
        low, high, mz = (
            frozen(np.r_[values, np.nan], np.float64) for values in (bins.low, bins.high, bins.mz)
        )
        return cls(low, high, mz, frozen(guide, np.int64), float(per_da), bins.unit == "grouped")


def _columns_of(spectra: Spectra, errors: F64, bins: Bins) -> tuple[I32, I64]:
    """Return each peak's column or -1, and how many columns each pixel fills."""
    lookup, columns = _Lookup.of(bins), np.empty(len(spectra.mz), np.int32)
    filled = np.zeros(spectra.size, np.int64)
    threads.in_pieces(
        lambda start, stop: _locate(spectra, errors, lookup, columns, filled, start, stop),
        spectra.size,
        len(spectra.mz),
    )
    return columns, filled


def bin_peaks(spectra: Spectra, errors: F64, bins: Bins) -> Rows:
    """Take each pixel's mass error off its peaks and add them up by column, dropping the rest."""
    columns, filled = _columns_of(spectra, errors, bins)
    if bins.kernel:
        return _spread(spectra, bins, columns)
    indptr = np.r_[0, np.cumsum(filled)]
    if indptr[-1] == len(columns):
        return Rows.sparse(spectra.intensity, columns, indptr, len(bins.mz))
    data, indices = np.empty(indptr[-1], np.float32), np.empty(indptr[-1], np.int32)
    threads.in_pieces(
        lambda start, stop: _add_up(spectra, columns, indptr, data, indices, start, stop),
        spectra.size,
        len(columns),
    )
    return Rows.sparse(data, indices, indptr, len(bins.mz))


def outside(spectra: Spectra, errors: F64, ranges: list[tuple[float, float]]) -> Mask:
    """Tell which peaks lie in none of some m/z ranges, ends included, once recalibrated."""
    low, high = np.array(sorted(ranges)).T
    high = np.maximum.accumulate(np.nextafter(high, np.inf))
    low = np.maximum(low, np.r_[0, high[:-1]])  # so that none overlap
    return _columns_of(spectra, errors, Bins(low, high, low, "Da"))[0] < 0


def pixels_by_column(rows: Rows) -> I64:
    """Return how many rows have a peak in each column."""
    parts = threads.in_pieces(
        lambda start, stop: _count_columns(rows, start, stop), len(rows.indices), len(rows.indices)
    )
    return np.asarray(np.sum(parts, axis=0))


def drop_empty_columns(rows: Rows, bins: Bins) -> tuple[Rows, Bins]:
    """Remove the columns without a peak."""
    used = pixels_by_column(rows) > 0
    if used.all():
        return rows, bins
    renumbered = frozen((np.cumsum(used) - 1).astype(np.uint32)[rows.indices], np.uint32)
    kept = np.flatnonzero(used)
    return rows._replace(indices=renumbered, width=len(kept)), bins.only(kept)


def _spread(spectra: Spectra, bins: Bins, columns: I32) -> Rows:
    """Spread each peak's height over the bins near it, by the Gaussian kernel."""
    reach, inside = kernel_reach(bins.width, bins.kernel), columns >= 0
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


@inline
def _could_be(lookup: _Lookup, column: int, mz: float) -> bool:
    """Tell whether a peak would lie in a column that reached equally far to both sides."""
    centre = lookup.mz[column]
    return bool(abs(mz - centre) <= max(centre - lookup.low[column], lookup.high[column] - centre))


@inline
def _move_doubles(mz: F64, errors: F64x2, pixel: int, lookup: _Lookup, columns: I32) -> None:
    """Of two peaks in one column, move one to a neighbour that touches it and is empty."""
    for at in range(1, len(columns)):
        column = columns[at]
        if column < 0 or column != columns[at - 1]:
            continue
        lower, upper = corrected(mz[at - 1], errors, pixel), corrected(mz[at], errors, pixel)
        free_below = column > 0 and (at == 1 or columns[at - 2] < column - 1)
        next_column = columns[at + 1] if at + 1 < len(columns) else -1
        free_above = next_column < 0 or next_column > column + 1
        free_below = free_below and lookup.high[column - 1] == lookup.low[column]
        free_above = free_above and lookup.low[column + 1] == lookup.high[column]
        if free_below and _could_be(lookup, column - 1, lower):
            columns[at - 1] = column - 1
        elif free_above and _could_be(lookup, column + 1, upper):
            columns[at] = column + 1


@kernel
def _locate(
    spectra: Spectra,
    errors: F64x2,
    lookup: _Lookup,
    columns: Out[I32],
    filled: Out[I64],
    start: int,
    stop: int,
) -> None:
    """Write each peak's column or -1, and each pixel's number of columns, for some pixels.

    ``errors`` has shape (pixels, 3), ``columns`` (peaks,) and ``filled`` (pixels,).
    """
    low, high, guide = lookup.low, lookup.high, lookup.guide
    for pixel in range(start, stop):
        first, last = spectra.offsets[pixel], spectra.offsets[pixel + 1]
        previous, inside, doubles = -1, 0, 0
        for at in range(np.uint64(first), np.uint64(last)):
            mz = corrected(spectra.mz[at], errors, pixel)
            place = min(max((mz - low[0]) * lookup.per_da, 0.0), len(guide) - 1.0)
            column = np.uint64(guide[np.uint32(place)])
            column += np.uint64(high[column] <= mz)  # the usual step, taken without a branch
            while high[column] <= mz:
                column += np.uint64(1)
            found = int(np.int64(column)) if low[column] <= mz else -1
            columns[at] = found
            inside += found >= 0
            doubles += (found == previous) & (found >= 0)
            previous = found
        if doubles and lookup.one_peak_each:
            own = columns[first:last]
            _move_doubles(spectra.mz[first:last], errors, pixel, lookup, own)
            doubles = 0
            for place_in_pixel in range(1, len(own)):
                column_here = own[place_in_pixel]
                doubles += (column_here == own[place_in_pixel - 1]) & (column_here >= 0)
        filled[pixel] = inside - doubles


@kernel
def _add_up(
    spectra: Spectra,
    columns: I32,
    indptr: I64,
    data: Out[F32],
    indices: Out[I32],
    start: int,
    stop: int,
) -> None:
    """Write the CSR values and indices of some pixels, adding up peaks that share a column."""
    for pixel in range(start, stop):
        size, end, previous = np.uint64(indptr[pixel]), np.uint64(indptr[pixel + 1]), -1
        for at in range(np.uint64(spectra.offsets[pixel]), np.uint64(spectra.offsets[pixel + 1])):
            column = columns[at]
            if (column == previous) & (column >= 0):
                data[size - np.uint64(1)] += spectra.intensity[at]
            elif size < end:  # a dropped peak is written over, which saves guessing a branch
                data[size], indices[size] = spectra.intensity[at], column
                size += np.uint64(column >= 0)
            previous = column


@kernel
def _count_columns(rows: Rows, start: int, stop: int) -> I64:
    """Count the stored values ``start:stop`` by column."""
    counts = np.zeros(rows.width, np.int64)
    for column in rows.indices[start:stop]:
        counts[column] += 1
    return counts

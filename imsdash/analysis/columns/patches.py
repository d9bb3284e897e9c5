"""Find peaks that are too rare to stand out in a section, but fill one small patch of it."""

from typing import NamedTuple

import numpy as np

from imsdash.analysis.columns.chance import BLOCK
from imsdash.analysis.columns.errors import log_poisson
from imsdash.analysis.columns.histogram import CLOSE, CORE, Histogram
from imsdash.analysis.columns.valleys import Groups
from imsdash.compute import threads
from imsdash.compute.jit import Out, inline, kernel
from imsdash.core.arrays import F64, I32, I64, U8, Array, frozen
from imsdash.core.grid import Grid

_TILINGS = ((4, 0), (4, 2), (12, 0), (12, 6))
"""The side of the square tiles in pixels, and how far they are shifted."""
_FALSE_PATCHES = 0.3  # expected in a whole section of noise
_LEAST_PEAKS = 3
_PROBED_PIXELS = 16  # of each tile


class _Strays(NamedTuple):
    """The peaks that are in no group."""

    offsets: I64
    cell: I32
    """Ragged by pixel."""
    counts: I32
    owners: I32
    """The histogram of all peaks, and each cell's group."""
    noise: F64


def with_patches(histogram: Histogram, groups: Groups, noise: F64, grid: Grid) -> Groups:
    """Add a group for each m/z at which the stray peaks of some tile bunch beyond chance."""
    if histogram.between(*groups).sum() == len(histogram.cell):
        return groups
    owners = groups.owners(len(histogram.counts))
    parts = threads.in_pieces(
        lambda start, stop: _strays(histogram.offsets, histogram.cell, owners, start, stop),
        len(histogram.offsets) - 1,
        len(histogram.cell),
    )
    counts, cell = (np.concatenate(part) for part in zip(*parts, strict=True))
    strays = _Strays(
        frozen(np.r_[0, np.cumsum(counts)], np.int64),
        frozen(cell, np.int32),
        frozen(histogram.counts, np.int32),
        frozen(owners, np.int32),
        frozen(noise, np.float64),
    )
    pixels, flagged = np.flatnonzero(counts), np.zeros(len(owners), np.uint8)
    for side, shift in _TILINGS:
        down, across = (grid.row[pixels] + shift) // side, (grid.column[pixels] + shift) // side
        _scan_tiles(strays, pixels, down * (grid.width + 1) + across, flagged)
    return _added(groups, np.flatnonzero(flagged > 0))


def _scan_tiles(strays: _Strays, pixels: I64, tile: Array, flagged: U8) -> None:
    """Flag the cells in which a tile has too many peaks, given each pixel's tile."""
    order = np.argsort(tile, kind="stable")
    pixels, starts = pixels[order], np.r_[0, np.flatnonzero(np.diff(tile[order])) + 1, len(order)]
    tests = len(_TILINGS) * len(starts) * len(flagged) / (CORE + 1)
    log_limit = float(np.log(_FALSE_PATCHES / tests))
    threads.in_pieces(
        lambda first, last: _scan(strays, pixels, starts[first : last + 1], log_limit, flagged),
        len(starts) - 1,
        len(strays.cell),
    )


def _added(groups: Groups, cells: Array) -> Groups:
    """Make a group of each run of close cells, in the room that the other groups leave."""
    if not len(cells):
        return groups
    following = np.searchsorted(groups.starts, cells)
    breaks = np.flatnonzero((np.diff(cells) >= CLOSE) | (np.diff(following) > 0)) + 1
    first, last = np.r_[0, breaks], np.r_[breaks, len(cells)] - 1
    middles = (cells[last[:-1]] + cells[first[1:]] + 1) // 2
    reach, end = CLOSE - CORE // 2, np.iinfo(np.int32).max
    lowest = np.maximum(np.r_[0, middles], np.r_[0, groups.stops][following[first]])
    highest = np.minimum(np.r_[middles, end], np.r_[groups.starts, end][following[first]])
    starts = np.maximum(cells[first] - reach, lowest)
    stops = np.minimum(cells[last] + reach + 1, highest)
    return Groups(np.sort(np.r_[groups.starts, starts]), np.sort(np.r_[groups.stops, stops]))


@kernel
def _strays(offsets: I64, cell: I32, owners: I32, start: int, stop: int) -> tuple[I64, I32]:
    """Return how many of each pixel's peaks are in no group, and their cells."""
    counts = np.empty(stop - start, np.int64)
    strays, found = np.empty(offsets[stop] - offsets[start] + 1, np.int32), np.uint64(0)
    for pixel in range(start, stop):
        before = found
        for place in cell[offsets[pixel] : offsets[pixel + 1]]:
            strays[found] = place
            found += np.uint64(owners[np.uint32(place)] == 0)
        counts[pixel - start] = found - before
    return counts, strays[:found]


@inline
def _level_around(strays: _Strays, cell: int) -> float:
    """Return the mean count in the free cells nearby, which sees noise that comes in bunches."""
    peaks = cells = 0
    for other in range(cell - 3 * CLOSE, cell + 3 * CLOSE + 1):
        if not strays.owners[other]:
            peaks, cells = peaks + strays.counts[other], cells + 1
    return peaks / cells


@kernel
def _scan(strays: _Strays, pixels: I64, starts: I64, log_limit: float, flagged: Out[U8]) -> None:
    """Flag the cells in which a tile's stray peaks have a log probability below ``log_limit``.

    Tile ``i`` consists of ``pixels[starts[i]:starts[i + 1]]``.
    """
    offsets, counts = strays.offsets, np.zeros(len(flagged), np.uint8)
    for tile in range(len(starts) - 1):
        members, total = pixels[starts[tile] : starts[tile + 1]], 0
        for pixel in members:
            total += offsets[pixel + 1] - offsets[pixel]
            for cell in strays.cell[offsets[pixel] : offsets[pixel + 1]]:
                counts[np.uint32(cell)] += 1
        # What a core of this tile expects, for each noise peak in a cell of the whole section.
        share = (2 * CORE + 1) * total / len(strays.cell)
        # A patch's peak is in many of the tile's pixels, so looking from some of them finds it.
        for pixel in members[:: (len(members) - 1) // _PROBED_PIXELS + 1]:
            for cell in strays.cell[offsets[pixel] : offsets[pixel + 1]]:
                found, first = 0, np.uint64(cell - CORE)
                for step in range(2 * CORE + 1):
                    found += counts[first + np.uint64(step)]
                expected = share * strays.noise[np.uint32(cell) // np.uint32(BLOCK)]
                # The first test is cheap, and spares nearly all peaks the exact chance.
                if (found >= _LEAST_PEAKS) & (
                    found - expected > np.sqrt(-2 * log_limit * expected)
                ):
                    expected = max(expected, share * _level_around(strays, cell))
                    if found > expected and log_poisson(found, expected) < log_limit:
                        flagged[cell] = 1
        if 32 * total > len(counts):
            counts[:] = 0
        else:
            for pixel in members:
                for cell in strays.cell[offsets[pixel] : offsets[pixel + 1]]:
                    counts[np.uint32(cell)] = 0

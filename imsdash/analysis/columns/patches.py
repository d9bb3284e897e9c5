"""Find peaks that are too rare to stand out in a section, but fill one small patch of it."""

import numpy as np

from imsdash.analysis.columns.errors import log_chance
from imsdash.analysis.columns.histogram import Histogram
from imsdash.analysis.columns.valleys import BLOCK, CLOSE, CORE, Groups
from imsdash.arrays import F64, I32, I64, U8, Array
from imsdash.compute import threads
from imsdash.compute.jit import Out, kernel
from imsdash.grid import Grid

_TILINGS = ((4, 0), (4, 2), (12, 0), (12, 6))
"""The side of the square tiles in pixels, and how far they are shifted."""
_FALSE_PATCHES = 0.3  # expected in a whole section of noise
_LEAST_PEAKS = 3


def with_patches(histogram: Histogram, groups: Groups, noise: F64, grid: Grid) -> Groups:
    """Add a group for each m/z at which the stray peaks of some tile bunch beyond chance."""
    if histogram.between(*groups).sum() == len(histogram.cell):
        return groups
    owners = groups.owners(len(histogram.counts))
    offsets, strays = _strays(histogram.offsets, histogram.cell, owners)
    pixels = np.flatnonzero(np.diff(offsets))
    # The share of a tile's stray peaks that one core gets by chance.
    chance = noise * (2 * CORE + 1) / (noise.sum() * BLOCK)
    flagged = np.zeros(len(owners), np.uint8)
    for side, shift in _TILINGS:
        tile = (grid.row[pixels] + shift) // side * grid.width + (
            grid.column[pixels] + shift
        ) // side
        order = np.argsort(tile, kind="stable")
        starts = np.r_[0, np.flatnonzero(np.diff(tile[order])) + 1, len(order)]
        tests = len(_TILINGS) * len(starts) * len(owners) / (CORE + 1)
        bar = float(np.log(_FALSE_PATCHES / tests))
        _scan_tiles(offsets, strays, pixels[order], starts, chance, bar, flagged)
    return _added(groups, np.flatnonzero(flagged > 0))


def _scan_tiles(
    offsets: I64, strays: I32, pixels: I64, starts: I64, chance: F64, bar: float, flagged: U8
) -> None:
    threads.in_pieces(
        lambda a, b: _scan(offsets, strays, pixels, starts[a : b + 1], chance, bar, flagged),
        len(starts) - 1,
        len(strays),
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
def _strays(offsets: I64, cell: I32, owners: I32) -> tuple[I64, I32]:
    """Return each pixel's peaks that are in no group."""
    ends, strays, count = np.zeros(len(offsets), np.int64), np.empty(len(cell) + 1, np.int32), 0
    for pixel in range(len(offsets) - 1):
        for place in cell[offsets[pixel] : offsets[pixel + 1]]:
            strays[count] = place
            count += owners[np.uint32(place)] == 0
        ends[pixel + 1] = count
    return ends, strays[:count]


@kernel
def _scan(
    offsets: I64, strays: I32, pixels: I64, starts: I64, chance: F64, bar: float, flagged: Out[U8]
) -> None:
    counts = np.zeros(len(flagged), np.uint8)
    for tile in range(len(starts) - 1):
        members, total = pixels[starts[tile] : starts[tile + 1]], 0
        for pixel in members:
            total += offsets[pixel + 1] - offsets[pixel]
            for cell in strays[offsets[pixel] : offsets[pixel + 1]]:
                counts[np.uint32(cell)] += 1
        for pixel in members:
            for cell in strays[offsets[pixel] : offsets[pixel + 1]]:
                found, first = 0, np.uint64(cell - CORE)
                for step in range(2 * CORE + 1):
                    found += counts[first + np.uint64(step)]
                if found >= _LEAST_PEAKS:
                    expected = total * chance[cell // BLOCK]
                    # The cheap bound spares most peaks the exact chance.
                    high = found > expected and (found - expected) ** 2 > -bar * expected
                    if high and log_chance(found, expected) < bar:
                        flagged[cell] = 1
        for pixel in members:
            for cell in strays[offsets[pixel] : offsets[pixel + 1]]:
                counts[np.uint32(cell)] = 0

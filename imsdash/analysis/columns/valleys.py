"""Group peaks at the valleys of their density, leaving out what chance explains."""

from typing import NamedTuple

import numpy as np
from scipy import special

from imsdash.analysis.columns.histogram import CELLS_PER_DEVIATION, Histogram
from imsdash.arrays import F64, I32, I64, Array
from imsdash.compute.jit import inline, kernel

CORE = 3
"""A group is tested on the cells up to this far from its mode, which hold 92% of a molecule."""
CLOSE = 4 * CELLS_PER_DEVIATION
"""Modes that lie closer than this are one group. It is also a group's least reach."""
BLOCK = 512
"""The number of cells that share one level of noise."""
_FEWEST_PIXELS = 20  # below this, chance cannot be told from a rare molecule

_TAIL = 10 * CELLS_PER_DEVIATION  # how far a molecule's stragglers may lie
_FAINT = 0.1  # how dense they may be, against the molecule's mode
_STRAY_SHARE = 0.005  # of pixels, that may get a noise peak for the sake of those stragglers
_FALSE_SHARE = 0.01
_NOISE_ROUNDS = 4
_SMOOTHED_VARIANCE = 70 / 256  # of `density`, for each peak in a cell


class Groups(NamedTuple):
    """Disjoint runs of cells, in rising order."""

    starts: I64
    stops: I64

    def owners(self, cells: int) -> I32:
        """Return each cell's group, counted from 1; 0 for a cell in none."""
        return _owners(self.starts, self.stops, cells)


def find_groups(histogram: Histogram, *, keep_all: bool = False) -> tuple[Groups, F64]:
    """Return the groups, and the number of noise peaks in a cell for each block of cells."""
    modes = _modes(histogram.counts, histogram.occupied)
    noise = np.zeros(len(histogram.counts) // BLOCK + 1)
    if not keep_all and histogram.pixels >= _FEWEST_PIXELS:
        modes, noise = _above_noise(histogram, modes)
    with np.errstate(divide="ignore"):
        harmless = _STRAY_SHARE * histogram.pixels / (2 * noise)
    reach = np.clip(harmless, CLOSE, _TAIL).astype(np.int64)
    return Groups(*_joined(histogram.counts, modes, noise, reach)), noise


def _above_noise(histogram: Histogram, modes: I64) -> tuple[I64, F64]:
    """Keep the modes that stand out. The noise is measured on the rest, and so falls each round."""
    peaks = histogram.between(modes - CORE, modes + CORE + 1)
    modes, peaks = modes[peaks > 1], peaks[peaks > 1]
    tests = len(histogram.counts) / (CORE + 1)
    kept = modes[:0]
    for _ in range(_NOISE_ROUNDS):
        noise = _noise_beside(histogram, kept)
        expected = (2 * CORE + 1) * noise[modes // BLOCK]
        high = peaks > expected + 2 * np.sqrt(expected)
        chances = special.pdtrc(peaks[high] - 1, expected[high])
        before, kept = len(kept), modes[high][chances <= _bar(chances, tests)]
        if len(kept) == before:
            break
    return kept, noise


def _bar(chances: F64, tests: float) -> float:
    """Return the p-value that bounds the share of false groups (Benjamini and Hochberg 1995)."""
    ordered = np.sort(chances)
    passing = ordered <= _FALSE_SHARE * np.arange(1, len(ordered) + 1) / tests
    return float(ordered[passing].max(initial=-1))


def _noise_beside(histogram: Histogram, modes: I64) -> F64:
    """Return each block's mean count in the cells that are not near a mode."""
    edges = np.arange(0, len(histogram.counts) + BLOCK + 1, BLOCK)
    stops = modes + CLOSE
    starts = np.maximum(modes - CLOSE, np.r_[0, stops[:-1]])
    cuts = np.sort(np.r_[edges, starts, stops])
    taken = np.searchsorted(starts, cuts[:-1], "right") > np.searchsorted(stops, cuts[:-1], "right")
    starts, stops = cuts[:-1][~taken], cuts[1:][~taken]

    def around(values: Array) -> F64:
        by_block = np.bincount(starts // BLOCK, values, len(edges) - 1)
        return np.asarray(np.convolve(by_block, np.ones(3))[1:-1])

    peaks, cells = around(histogram.between(starts, stops)), around(stops - starts)
    # A block with few free cells or no stray peak leans on the level of the whole axis.
    overall = (peaks.sum() + 1) / cells.sum()
    return np.asarray((peaks + overall * BLOCK / 8) / (cells + BLOCK / 8))


@inline
def density(counts: I32, cell: int) -> float:
    """Return the count in a cell, smoothed over half a deviation."""
    outer, inner = counts[cell - 2] + counts[cell + 2], counts[cell - 1] + counts[cell + 1]
    return float((outer + 4 * inner + 6 * counts[cell]) / 16)


@kernel
def _modes(counts: I32, occupied: I64) -> I64:
    """Return the occupied cells that are denser than the occupied cells right beside them."""
    modes, found = np.empty(len(occupied), np.int64), 0
    for cell in occupied:
        height = density(counts, cell)
        beats_left = not counts[cell - 1] or height > density(counts, cell - 1)
        if beats_left and (not counts[cell + 1] or height >= density(counts, cell + 1)):
            modes[found] = cell
            found += 1
    return modes[:found]


@inline
def _valley(counts: I32, first: int, last: int) -> int:
    """Return the middle of the lowest stretch between two cells."""
    lowest, start, stop = np.inf, first, first
    for cell in range(first, last + 1):
        height = density(counts, cell)
        if height < lowest:
            lowest, start = height, cell
        if height == lowest:
            stop = cell
    return (start + stop + 1) // 2


@inline
def _edge(counts: I32, mode: int, direction: int, reach: int, noise: float) -> int:
    """Go out from a mode as far as the density stays above the noise, and at least ``reach``."""
    cell = mode
    while density(counts, cell) > 2 * noise:
        cell += direction
    return mode + direction * max(abs(cell - mode), reach)


@kernel
def _joined(counts: I32, modes: I64, noise: F64, reach: I64) -> tuple[I64, I64]:
    """Join the modes that are close or have no real valley between them, and find their edges."""
    starts, stops = np.empty(len(modes), np.int64), np.empty(len(modes), np.int64)
    found, previous, top = 0, 0, 0.0
    for mode in modes:
        height, block = density(counts, mode), mode // BLOCK
        start = _edge(counts, mode, -1, reach[block], noise[block])
        stop = _edge(counts, mode, 1, reach[block], noise[block]) + 1
        if found and start < stops[found - 1]:
            valley = _valley(counts, previous, mode)
            floor, lower = density(counts, valley), min(top, height)
            real = lower - floor > 3 * np.sqrt(_SMOOTHED_VARIANCE * (lower + floor))
            stragglers = lower < _FAINT * max(top, height) and mode - previous <= _TAIL
            bare = floor <= 2 * noise[block] and not stragglers
            if mode - previous < CLOSE or not (real or bare):
                stops[found - 1] = max(stops[found - 1], stop)
                if real or height > top or mode - previous < CLOSE:
                    previous = mode
                top = max(top, height)
                continue
            stops[found - 1] = start = valley
        starts[found], stops[found], previous, top = start, stop, mode, height
        found += 1
    return starts[:found], stops[:found]


@kernel
def _owners(starts: I64, stops: I64, cells: int) -> I32:
    owners = np.zeros(cells, np.int32)
    for group in range(len(starts)):
        owners[starts[group] : stops[group]] = group + 1
    return owners

"""Group peaks at the valleys of their density, leaving out what chance explains."""

from typing import NamedTuple

import numpy as np

from imsdash.analysis.columns.chance import above_noise, no_noise, noise_at
from imsdash.analysis.columns.histogram import CELLS_PER_DEVIATION, CLOSE, Histogram
from imsdash.compute.jit import Out, inline, kernel
from imsdash.core.arrays import F64, I32, I64

_FEWEST_PIXELS = 20  # below this, chance cannot be told from a rare molecule

_TAIL = 10 * CELLS_PER_DEVIATION  # how far a molecule's stragglers may lie
_FAINT = 0.1  # how dense they may be, against the molecule's mode
_STRAY_SHARE = 0.005  # of pixels, that may get a noise peak for the sake of those stragglers
_SMOOTHED_VARIANCE = 70 / 256  # of `density`, for each peak in a cell


class Groups(NamedTuple):
    """Disjoint runs of cells, in rising order."""

    starts: I64
    stops: I64

    def owners(self, cells: int) -> I32:
        """Return each cell's group, counted from 1; 0 for a cell in none."""
        owners = np.zeros(cells, np.int32)
        _paint(self.starts, self.stops, owners)
        return owners


def find_groups(histogram: Histogram, *, keep_all: bool = False) -> tuple[Groups, F64]:
    """Return the groups, and the number of noise peaks in a cell for each block of cells."""
    modes = _modes(histogram.counts, histogram.occupied)
    noise = no_noise(histogram)
    if not keep_all and histogram.pixels >= _FEWEST_PIXELS:
        modes, noise = above_noise(histogram, modes)
    levels = noise_at(histogram.counts, modes, noise)
    with np.errstate(divide="ignore"):
        harmless = _STRAY_SHARE * histogram.pixels / (2 * levels)
    reach = np.clip(harmless, CLOSE, _TAIL).astype(np.int64)
    return Groups(*_joined(histogram.counts, modes, levels, reach)), noise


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
    for at, mode in enumerate(modes):
        height = density(counts, mode)
        start = _edge(counts, mode, -1, reach[at], noise[at])
        stop = _edge(counts, mode, 1, reach[at], noise[at]) + 1
        if found and start < stops[found - 1]:
            valley = _valley(counts, previous, mode)
            floor, lower = density(counts, valley), min(top, height)
            real = lower - floor > 3 * np.sqrt(_SMOOTHED_VARIANCE * (lower + floor))
            stragglers = lower < _FAINT * max(top, height) and mode - previous <= _TAIL
            bare = floor <= 2 * noise[at] and not stragglers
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
def _paint(starts: I64, stops: I64, owners: Out[I32]) -> None:
    """Write each group's number, from 1, to its cells in ``owners``."""
    for group in range(len(starts)):
        owners[starts[group] : stops[group]] = group + 1

"""Part groups that hold two molecules, which show by occurring together in one pixel."""

import numpy as np
from scipy import special

from imsdash.analysis.columns.histogram import CELLS_PER_DEVIATION, Histogram
from imsdash.analysis.columns.valleys import BLOCK, Groups
from imsdash.arrays import F64, I32, I64
from imsdash.compute import threads
from imsdash.compute.jit import kernel

_MOST_ROUNDS = 3
_CHANCE = 1e-4
_NOISE_MARGIN = 1.5  # some pixels have more noise than others
_OFTEN, _SOMETIMES = 0.25, 0.02  # shares of the rarer side's peaks
_DIP = 0.7
# Two molecules at one m/z give pairs whose breadth is 2.26 deviations. At 2.7 they lie about two
# deviations apart, from where on a peak's own m/z says more than a coin about whose it is.
_LEAST_BREADTH = 2.7 * CELLS_PER_DEVIATION


def parted(histogram: Histogram, groups: Groups, noise: F64) -> Groups:
    """Cut each group in which pixels have two peaks, if its two molecules can be told apart."""
    suspect = np.ones(len(groups.starts), bool)
    for _ in range(_MOST_ROUNDS):
        chosen = Groups(groups.starts[suspect], groups.stops[suspect])
        noise_per_pixel = noise[chosen.starts // BLOCK] / histogram.pixels
        crossing, pairs = _pairs(histogram, chosen)
        peaks = histogram.between(*chosen)
        by_chance = noise_per_pixel * peaks * (chosen.stops - chosen.starts) / 2
        cuts = []
        for group in np.flatnonzero(pairs > by_chance):
            cells = slice(chosen.starts[group], chosen.stops[group])
            cut = _cut(histogram.counts[cells], crossing[cells], noise_per_pixel[group])
            if cut is not None:
                cuts.append(cells.start + cut)
        if not cuts:
            break
        groups = Groups(np.sort(np.r_[groups.starts, cuts]), np.sort(np.r_[groups.stops, cuts]))
        suspect = np.isin(groups.starts, cuts) | np.isin(groups.stops, cuts)
    return groups


def _pairs(histogram: Histogram, groups: Groups) -> tuple[I32, I64]:
    """Find the pairs of peaks that share a pixel and a group.

    Returns how many pairs have one peak on either side of each cell's upper edge, and the number
    of pairs in each group.
    """
    owners, cell = groups.owners(len(histogram.counts)), histogram.cell
    widest = int((groups.stops - groups.starts).max(initial=0))
    parts = threads.in_pieces(
        lambda start, stop: _find_pairs(histogram.offsets, cell, owners, widest, start, stop),
        len(histogram.offsets) - 1,
        len(cell),
    )
    upper = np.concatenate(parts)
    pairs = np.bincount(owners[cell[upper]], minlength=len(groups.starts) + 1)[1:]
    return _crossing(cell, upper, len(owners)), pairs


def _cut(counts: I32, crossing: I32, noise_per_pixel: float) -> int | None:
    """Return the cell of a group at which its second molecule begins, if it has one."""
    below = np.cumsum(counts)
    above, cells_below = below[-1] - below, np.arange(1, len(counts) + 1)
    by_chance = noise_per_pixel * (below * (len(counts) - cells_below) + above * cells_below)
    excess = crossing - by_chance
    if excess.max() <= 0:
        return None
    density = np.convolve(counts, (1, 3, 3, 1))[2 : len(counts) + 2]  # at the upper edges
    near_best = np.flatnonzero(excess >= 0.8 * excess.max())
    lowest = near_best[density[near_best] == density[near_best].min()]
    edge = int(lowest[len(lowest) // 2])
    if special.pdtrc(crossing[edge] - 1, _NOISE_MARGIN * by_chance[edge]) > _CHANCE:
        return None
    share = excess[edge] / min(below[edge], above[edge])
    broad = excess.clip(0).sum() >= _LEAST_BREADTH * excess.max()
    dips = density[edge] < _DIP * min(density[: edge + 1].max(), density[edge:].max())
    return edge + 1 if (share >= _OFTEN and broad) or (share >= _SOMETIMES and dips) else None


@kernel
def _find_pairs(offsets: I64, cell: I32, owners: I32, widest: int, start: int, stop: int) -> I64:
    """Return the peaks that are in the same group as the peak before them in their pixel."""
    found, count = np.empty(offsets[stop] - offsets[start], np.int64), 0
    for pixel in range(start, stop):
        for at in range(offsets[pixel] + 1, offsets[pixel + 1]):
            lower, upper = cell[at - 1], cell[at]
            if upper - lower < widest and owners[upper] and owners[upper] == owners[lower]:
                found[count] = at
                count += 1
    return found[:count].copy()


@kernel
def _crossing(cell: I32, upper: I64, cells: int) -> I32:
    crossing = np.zeros(cells, np.int32)
    for at in upper:
        for passed in range(cell[at - 1], cell[at]):
            crossing[passed] += 1
    return crossing

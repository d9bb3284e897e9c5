"""Split groups that hold two molecules, which is seen from pixels that have a peak of both."""

import numpy as np

from imsdash.analysis.columns.chance import noise_at
from imsdash.analysis.columns.errors import log_poisson
from imsdash.analysis.columns.histogram import CELLS_PER_DEVIATION, Histogram
from imsdash.analysis.columns.valleys import Groups
from imsdash.compute import threads
from imsdash.compute.jit import Out, kernel
from imsdash.core.arrays import F64, I32, I64

_MOST_ROUNDS = 16  # each can halve a long run of molecules
_LOG_P_VALUE = -10.0
_NOISE_MARGIN = 1.5  # some pixels have more noise than others
_OFTEN, _SOMETIMES = 0.25, 0.02  # shares of the rarer side's peaks
_DIP = 0.7
# Two molecules at one m/z give pairs whose breadth is 2.26 deviations. At 2.7 they lie about two
# deviations apart, beyond which a peak's m/z assigns it to its molecule better than chance.
_LEAST_BREADTH = 2.7 * CELLS_PER_DEVIATION


def split_overlaps(histogram: Histogram, groups: Groups, noise: F64) -> Groups:
    """Cut each group in which pixels have two peaks, if its two molecules can be told apart."""
    cells, offsets, cell = len(histogram.counts), histogram.offsets, histogram.cell
    owners = groups.owners(cells)
    parts = threads.in_pieces(
        lambda start, stop: _pairs(offsets, cell, owners, start, stop), len(offsets) - 1, len(cell)
    )
    lower, upper = (np.concatenate(ends) for ends in zip(*parts, strict=True))
    for _ in range(_MOST_ROUNDS):
        steps = np.zeros(cells, np.int32)
        _mark_pairs(lower, upper, owners, steps)
        levels = noise_at(histogram.counts, (groups.starts + groups.stops) // 2, noise)
        cuts = _cuts(histogram.counts, steps, *groups, levels / histogram.pixels)
        if not len(cuts):
            break
        groups = Groups(np.sort(np.r_[groups.starts, cuts]), np.sort(np.r_[groups.stops, cuts]))
        owners = groups.owners(cells)
    return groups


@kernel
def _pairs(offsets: I64, cell: I32, owners: I32, start: int, stop: int) -> tuple[I32, I32]:
    """Return the cells of the peaks that follow each other in one pixel and share a group."""
    room = offsets[stop] - offsets[start] + 1
    lower, upper, count = np.empty(room, np.int32), np.empty(room, np.int32), np.uint64(0)
    for pixel in range(start, stop):
        last_place = last_group = np.int32(0)
        for place in cell[offsets[pixel] : offsets[pixel + 1]]:
            group = owners[np.uint32(place)]
            lower[count], upper[count] = last_place, place
            count += np.uint64((group == last_group) & (group > 0))
            last_place, last_group = place, group
    return lower[:count].copy(), upper[:count].copy()


@kernel
def _mark_pairs(lower: I32, upper: I32, owners: I32, steps: Out[I32]) -> None:
    """Write steps whose running sum is the number of pairs across each cell's upper edge."""
    for pair in range(len(lower)):
        first, second = np.uint32(lower[pair]), np.uint32(upper[pair])
        same_group = owners[first] == owners[second]
        steps[first] += same_group
        steps[second] -= same_group


@kernel
def _cut(counts: I32, steps: I32, noise_per_pixel: float) -> int:
    """Return the cell of a group at which its second molecule begins, or 0 if it has none."""
    size, total = len(counts), 0
    for count in counts:
        total += count
    # Each of these has a value for each cell's upper edge.
    excess, density, rarer = np.empty(size), np.zeros(size), np.empty(size)
    significant = np.zeros(size, np.bool_)
    below = crossing = 0
    most = breadth = 0.0
    for edge in range(size):
        below, crossing = below + counts[edge], crossing + steps[edge]
        by_chance = noise_per_pixel * (below * (size - edge - 1) + (total - below) * (edge + 1))
        excess[edge], rarer[edge] = crossing - by_chance, min(below, total - below)
        most, breadth = max(most, excess[edge]), breadth + max(excess[edge], 0.0)
        expected = _NOISE_MARGIN * by_chance + 1e-300
        significant[edge] = crossing > expected and log_poisson(crossing, expected) < _LOG_P_VALUE
        for near in range(max(edge - 1, 0), min(edge + 3, size)):
            density[edge] += counts[near] * (3 if edge <= near <= edge + 1 else 1)
    if most <= 0:
        return 0

    # Cut where the density is lowest, among the edges that part nearly the most pairs.
    lowest, first, last = np.inf, 0, 0
    for edge in range(size):
        if excess[edge] >= 0.8 * most and density[edge] <= lowest:
            lowest, first, last = density[edge], first if density[edge] == lowest else edge, edge
    edge = (first + last) // 2
    top_below = top_above = 0.0
    for other in range(size):
        if other <= edge:
            top_below = max(top_below, density[other])
        if other >= edge:
            top_above = max(top_above, density[other])
    broad = excess[edge] >= _OFTEN * rarer[edge] and breadth >= _LEAST_BREADTH * most
    dips = excess[edge] >= _SOMETIMES * rarer[edge] and lowest < _DIP * min(top_below, top_above)
    return edge + 1 if significant[edge] and (broad or dips) else 0


@kernel
def _cuts(counts: I32, steps: I32, starts: I64, stops: I64, noise_per_pixel: F64) -> I64:
    """Return the cells at which groups are to be split, at most one for each group."""
    cuts, found = np.empty(len(starts), np.int64), 0
    for group in range(len(starts)):
        start, stop = starts[group], stops[group]
        cut = _cut(counts[start:stop], steps[start:stop], noise_per_pixel[group])
        cuts[found] = start + cut
        found += cut > 0
    return cuts[:found]

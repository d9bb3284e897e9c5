"""Find close groups that are one molecule, which is seen from their never sharing a pixel.

A peak picker may put a molecule on either of two points of its m/z axis, or now and then a little
to one side. The two groups then never share a pixel, yet alternate between neighbouring pixels.
Two molecules of different tissues do not share a pixel either, but each keeps to its own area.
"""

from typing import NamedTuple

import numpy as np

from imsdash.analysis.columns.errors import no_errors
from imsdash.analysis.columns.histogram import Histogram
from imsdash.analysis.columns.scatter import DEVIATIONS_PER_STEP, Scatter
from imsdash.analysis.columns.valleys import Groups, find_groups
from imsdash.compute import threads
from imsdash.compute.jit import kernel
from imsdash.core.arrays import I32, I64, Mask
from imsdash.core.section import Spectra

_CLOSE_DA, _CLOSE_PPM = 0.11, 200
_LEAST_SWAPS = 16
_ALTERNATING = 1.3  # swaps for each repeat: 2 or more by chance, 1 for a patch three pixels wide
_TOGETHER = 0.02  # pixels that have both, for each swap; independent molecules give a half
_FAINT = 0.03
_MOST_ROUNDS = 3
_LEAST_TWINS = 3
_SCREENED_PIXELS = 200


def with_twins_joined(histogram: Histogram, groups: Groups, order: I64) -> Groups:
    """Join faint groups to their twins. In ``order``, each pixel follows one next to it."""
    for _ in range(_MOST_ROUNDS):
        # Two frequent groups may as well be the molecules of two kinds of cell that mingle.
        peaks = histogram.between(*groups)
        faint = np.minimum(peaks[:-1], peaks[1:]) < _FAINT * np.maximum(peaks[:-1], peaks[1:])
        twins = _is_twin_of_next(histogram, groups, faint, order)
        if not twins.any():
            break
        groups = Groups(groups.starts[np.r_[True, ~twins]], groups.stops[np.r_[~twins, True]])
    return groups


def scatter_of_steps(run: Spectra, exact: Scatter) -> Scatter:
    """Return the least scatter of peaks that sit on the points of a coarse m/z axis.

    Most of them repeat exactly, and would pass for having no scatter. But the step of the axis
    shows as the gap between twins. ``run`` holds pixels that follow each other, and ``exact`` is
    their scatter if there is no such axis.
    """
    histogram = Histogram.of(run, no_errors(run.size), exact)
    groups = find_groups(histogram)[0]
    twins = _is_twin_of_next(
        histogram, groups, np.ones(len(groups.starts[1:]), bool), np.arange(run.size)
    )
    if np.count_nonzero(twins) < _LEAST_TWINS:
        return exact
    mz = histogram.mz_at((groups.starts + groups.stops) / 2)
    steps_ppm = np.diff(mz) / mz[:-1] * 1e6
    return Scatter.through(mz[:-1][twins], steps_ppm[twins] / DEVIATIONS_PER_STEP).at_least(exact)


def _is_twin_of_next(histogram: Histogram, groups: Groups, wanted: Mask, order: I64) -> Mask:
    low, high = histogram.mz_at(groups.starts[1:]), histogram.mz_at(groups.stops[:-1])
    close = wanted & (low - high <= np.maximum(_CLOSE_DA, _CLOSE_PPM * 1e-6 * low))
    if not close.any():
        return close
    # Pairs that often share a pixel show that within a few hundred pixels, which spares the rest.
    screened = np.ascontiguousarray(order[:: len(order) // _SCREENED_PIXELS + 1])
    seen = _tally(histogram, groups, close, screened)
    close &= seen.together <= 2 + _TOGETHER * seen.swaps
    seen = _tally(histogram, groups, close, order)
    alternating = seen.swaps >= np.maximum(_LEAST_SWAPS, _ALTERNATING * seen.repeats)
    return np.asarray(close & alternating & (seen.together <= _TOGETHER * seen.swaps))


class _Tally(NamedTuple):
    """Counts for each group and the next."""

    together: I64
    """Pixels that have both."""
    swaps: I64
    """Pixels that have one, after a pixel that has the other."""
    repeats: I64
    """Pixels that have one after a pixel that has the same, for whichever has fewer."""


def _tally(histogram: Histogram, groups: Groups, wanted: Mask, order: I64) -> _Tally:
    involved = np.r_[wanted, False] | np.r_[False, wanted]
    only_those = Groups(groups.starts, np.where(involved, groups.stops, groups.starts))
    owners, count = only_those.owners(len(histogram.counts)), len(groups.starts)
    offsets, cell = histogram.offsets, histogram.cell
    parts = threads.in_pieces(
        lambda start, stop: _count(offsets, cell, owners, count, order, start, stop),
        len(order),
        len(cell) * len(order) // histogram.pixels,
    )
    together, swaps, repeats = np.sum(parts, axis=0)[:, 1 : count + 1]
    return _Tally(together[:-1], swaps[:-1], np.minimum(repeats[:-1], repeats[1:]))


@kernel
def _count(
    offsets: I64, cell: I32, owners: I32, count: int, order: I64, start: int, stop: int
) -> tuple[I64, I64, I64]:
    """Count the fields of :class:`_Tally` by group, over the pixels ``order[start:stop]``."""
    together, swaps = np.zeros(count + 2, np.int64), np.zeros(count + 2, np.int64)
    repeats = np.zeros(count + 2, np.int64)
    # The last step at which each group was seen, kept apart for even and odd steps.
    seen = np.full((2, count + 2), -2, np.int32)
    for step in range(max(start - 1, 0), stop):
        here, before, counted = seen[step % 2], seen[1 - step % 2], step >= start
        pixel = order[step]
        for place in cell[offsets[pixel] : offsets[pixel + 1]]:
            own = np.uint32(owners[np.uint32(place)])
            if own:
                lower, upper = own - np.uint32(1), own + np.uint32(1)
                together[lower] += counted & (here[lower] == step)
                swaps[lower] += counted & (before[lower] == step - 1)
                swaps[own] += counted & (before[upper] == step - 1)
                repeats[own] += counted & (before[own] == step - 1)
                here[own] = step
    return together, swaps, repeats

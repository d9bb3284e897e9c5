"""All peaks counted along an m/z axis whose cells are half as wide as one molecule's scatter."""

from dataclasses import dataclass

import numpy as np

from imsdash.analysis.columns.errors import corrected
from imsdash.analysis.columns.scatter import Scatter
from imsdash.compute import threads
from imsdash.compute.jit import F64x2, Out, kernel
from imsdash.core.arrays import F64, I32, I64, Array
from imsdash.core.lazy import cached_property
from imsdash.core.section import Spectra

CELLS_PER_DEVIATION = 2
CORE = 3
"""A group is tested on the cells up to this far from its mode, which hold 92% of a molecule."""
CLOSE = 4 * CELLS_PER_DEVIATION
"""Modes that lie closer than this are one group. It is also a group's least reach."""
MARGIN = 64
"""Cells at either end that stay empty, so that loops need no bounds checks."""
_KNOTS = 2048
_TWO_PIECES = 600_000
_SLACK = 0.002  # of m/z, for peaks that recalibration moves past the ends


@dataclass(frozen=True, eq=False)
class Histogram:
    """The cell of every peak, and the number of peaks in every cell."""

    offsets: I64
    cell: I32
    """Ragged like the spectra."""
    counts: I32
    knot_roots: F64
    knot_cells: F64
    """The axis: where some evenly spaced square roots of m/z lie."""

    @classmethod
    def of(cls, spectra: Spectra, errors: F64, scatter: Scatter) -> "Histogram":
        """Count recalibrated peaks."""
        lowest, highest = spectra.mz_range()
        roots = np.linspace(np.sqrt(lowest * (1 - _SLACK)), np.sqrt(highest * (1 + _SLACK)), _KNOTS)
        steps = np.diff(roots**2) / scatter.da(roots[1:] ** 2) * CELLS_PER_DEVIATION
        knots = MARGIN + np.r_[0, np.cumsum(steps)]
        size, cell = int(knots[-1]) + MARGIN + 1, np.empty(len(spectra.mz), np.int32)

        def count(start: int, stop: int) -> I32:
            counts = np.zeros(size, np.int32)  # numpy leaves the long empty stretches untouched
            _count(spectra, errors, roots, knots, counts, cell, start, stop)
            return counts

        # Pieces pay off only while the peaks outweigh the counts that each piece allocates.
        work = len(cell) if len(cell) > 16 * size else min(len(cell), _TWO_PIECES)
        parts = threads.in_pieces(count, spectra.size, work if len(cell) > size else 0)
        for part in parts[1:]:
            parts[0] += part
        return cls(spectra.offsets, cell, parts[0], roots, knots)

    @cached_property
    def pixels(self) -> int:
        """The number of spectra that have peaks."""
        return int(np.count_nonzero(np.diff(self.offsets)))

    @cached_property
    def occupied(self) -> I64:
        """The cells that hold a peak."""
        return np.flatnonzero(self.counts > 0)

    def between(self, starts: I64, stops: I64) -> I64:
        """Return the number of peaks in each run of cells."""
        return _between(self.counts, starts, stops)

    def mz_at(self, edges: Array) -> F64:
        """Return the m/z at which some cells begin."""
        return np.asarray(np.interp(edges, self.knot_cells, self.knot_roots) ** 2)


@kernel
def _count(
    spectra: Spectra,
    errors: F64x2,
    roots: F64,
    knots: F64,
    counts: Out[I32],
    cell: Out[I32],
    start: int,
    stop: int,
) -> None:
    """Write the cell of each peak of some pixels to ``cell``, and add it to ``counts``."""
    origin, per_root, last = roots[0], 1 / (roots[1] - roots[0]), len(roots) - 1.000001
    for pixel in range(start, stop):
        for at in range(np.uint64(spectra.offsets[pixel]), np.uint64(spectra.offsets[pixel + 1])):
            root = np.sqrt(max(corrected(spectra.mz[at], errors, pixel), 0.0))
            place = min(max((root - origin) * per_root, 0.0), last)
            knot = np.uint32(place)
            below, above = knots[knot], knots[knot + np.uint32(1)]
            cell[at] = found = np.uint32(below + (place - knot) * (above - below))
            counts[found] += 1


@kernel
def _between(counts: I32, starts: I64, stops: I64) -> I64:
    """Return the sum of ``counts[start:stop]`` for each start and stop."""
    totals = np.zeros(len(starts), np.int64)
    for run in range(len(starts)):
        for cell in range(np.uint64(starts[run]), np.uint64(stops[run])):
            totals[run] += counts[cell]
    return totals

"""Spatial smoothing of per-pixel values (Alexandrov and Kobarg 2011; weights as in Cardinal)."""

from typing import Annotated, NamedTuple

import numpy as np

from imsdash.compute import threads
from imsdash.compute.jit import F32x2, Out, kernel
from imsdash.core.arrays import F32, I32, I64, frozen
from imsdash.core.grid import Grid


class Neighbourhoods(NamedTuple):
    """The pixels within a square around each pixel."""

    pixel_at: I32
    """The flattened, padded picture of pixel numbers, with -1 where there is none."""
    cell: I64
    panel: I32
    """Pixels of different sections or slices are never neighbours."""
    steps: I64
    weights: F32

    @classmethod
    def of(cls, grid: Grid, pixels: I64, radius: int) -> "Neighbourhoods":
        """Relate some of a grid's pixels to each other."""
        width = grid.width + 2 * radius
        cell = (grid.row[pixels].astype(np.int64) + radius) * width + grid.column[pixels] + radius
        pixel_at = np.full((grid.height + 2 * radius) * width, -1)
        pixel_at[cell] = np.arange(len(pixels))
        down, across = np.mgrid[-radius : radius + 1, -radius : radius + 1].reshape(2, -1)
        weights = np.exp(-(down**2 + across**2) / (2 * ((2 * radius + 1) / 4) ** 2))
        return cls(
            frozen(pixel_at, np.int32),
            frozen(cell, np.int64),
            frozen(grid.panel[pixels], np.int32),
            frozen(down * width + across, np.int64),
            frozen(weights, np.float32),
        )

    def average(self, values: F32, *, adaptive: bool = False) -> F32:
        """Return each row's weighted mean over its neighbourhood; ``adaptive`` keeps edges."""
        values = np.ascontiguousarray(values, np.float32)
        result = np.zeros_like(values)
        threads.in_pieces(
            lambda start, stop: _average(self, values, adaptive, result, start, stop),
            len(values),
            values.size * len(self.steps) // 4,
        )
        return result

    def pairs(self) -> Annotated[I64, "2-D"]:
        """Return each pair of pixels that share an edge once, as two rows. The radius must be 1."""
        own = np.tile(np.arange(len(self.cell)), 2)
        other = self.pixel_at[(self.cell + self.steps[[5, 7], None]).ravel()]
        return np.array([own, other])[:, (other >= 0) & (self.panel[own] == self.panel[other])]


@kernel
def _average(
    around: Neighbourhoods, values: F32x2, adaptive: bool, result: Out[F32x2], start: int, stop: int
) -> None:
    """Add the Gaussian-weighted neighbourhood means of some pixels to ``result``.

    ``values`` and ``result`` have shape (pixels, components).
    """
    count, width = len(around.steps), values.shape[1]
    others, weights, gaps = np.empty(count, np.uint64), np.empty(count, np.float32), np.zeros(count)
    for pixel in range(start, stop):
        found, widest, total = 0, 0.0, np.float32(0)
        for step in range(count):
            other = around.pixel_at[around.cell[pixel] + around.steps[step]]
            if other >= 0 and around.panel[other] == around.panel[pixel]:
                others[found], weights[found] = other, around.weights[step]
                if adaptive:
                    gap = np.float32(0)
                    for column in range(width):
                        gap += (values[pixel, column] - values[other, column]) ** 2
                    gaps[found], widest = gap, max(widest, float(gap))
                found += 1
        for neighbour in range(found):
            if widest > 0:  # λ is half the widest gap, so 2λ² is half its square
                weights[neighbour] *= np.exp(-2 * gaps[neighbour] / widest)
            total += weights[neighbour]
        target = result[pixel]
        for neighbour in range(found):
            share, source = weights[neighbour] / total, values[others[neighbour]]
            for column in range(width):
                target[column] += share * source[column]

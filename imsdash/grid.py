"""Where each pixel lies in the picture of its section."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from imsdash import limits
from imsdash.arrays import F64, I32, I64, Array
from imsdash.errors import ImsdashError

_OFF_GRID = 0.25  # steps; stage positions jitter, but by far less than this


@dataclass(frozen=True, eq=False)
class Grid:
    """Picture positions, counted from the top left, of the pixels in section order."""

    column: I32
    row: I32
    panel: I32
    """Which slice or section each pixel belongs to. Panels lie side by side."""
    width: int
    height: int
    step: tuple[float, float]
    """Distance between neighbouring pixels, in the file's own coordinates."""

    @classmethod
    def of(cls, x: F64, y: F64, z: F64 | None = None) -> "Grid":
        """Lay coordinates on their raster. Slices at different ``z`` go side by side."""
        if not all(np.isfinite(axis).all() for axis in (x, y, z) if axis is not None):
            raise ImsdashError("Some pixel coordinates are not numbers.")
        (column, step_x), (row, step_y) = _raster(x, "x"), _raster(y, "y")
        panel = np.zeros(len(x), np.int64) if z is None else np.unique(z, return_inverse=True)[1]
        return cls.side_by_side(column, row, panel, (step_x, step_y))

    @classmethod
    def side_by_side(
        cls, column: Array, row: Array, panel: Array, step: tuple[float, float]
    ) -> "Grid":
        """Arrange panels, each with its own positions from 0, in rows."""
        across = math.ceil(math.sqrt(panel.max() + 1))
        gap = 2 + max(column.max(), row.max()) // 12
        column = column + panel % across * (column.max() + gap)
        row = row + panel // across * (row.max() + gap)
        width, height = int(column.max()) + 1, int(row.max()) + 1
        limits.require(max(width, height), limits.IMAGE_SIDE, "pixels along one side")
        limits.require(width * height, limits.IMAGE_AREA, "pixels of image area")
        column, row, panel = (values.astype(np.int32) for values in (column, row, panel))
        return cls(column, row, panel, width, height, step)

    @property
    def cell(self) -> I64:
        """Each pixel's index in the flattened picture."""
        return self.row.astype(np.int64) * self.width + self.column

    def picture(self, values: Array, empty: Any = 0) -> Array:
        """Spread one value per pixel over a (height, width) array."""
        picture = np.full((self.height, self.width), empty, values.dtype)
        picture[self.row, self.column] = values
        return picture

    def pixel_at(self, column: int, row: int) -> int | None:
        """Return the index of the pixel at a picture position, if one was measured there."""
        found = np.flatnonzero((self.column == column) & (self.row == row))
        return int(found[0]) if len(found) else None


def _raster(values: F64, axis: str) -> tuple[I64, float]:
    """Return each value's step count from the smallest, and the step."""
    levels, level = np.unique(values, return_inverse=True)
    if len(levels) == 1:
        return level, 1.0
    span = levels - levels[0]
    gaps = np.diff(span)
    step = _rough_step(gaps, whole=bool((levels == np.round(levels)).all()))
    limits.require(span[-1] / step, limits.IMAGE_SIDE, "pixels along one side")
    # Counting gap by gap keeps a small error in the step from adding up across the section.
    index = np.r_[0, np.cumsum(np.round(gaps / step))]
    step, start = np.polyfit(index, span, 1)
    if np.abs(span - start - index * step).max() > _OFF_GRID * step:
        raise ImsdashError(
            f"The {axis} coordinates do not lie on a regular raster. Export one measurement "
            "region at a time, or use raster indices."
        )
    return index.astype(np.int64)[level], float(f"{step:.6g}")


def _rough_step(gaps: F64, *, whole: bool) -> float:
    """Guess the raster step from the gaps between the sorted, distinct coordinates."""
    # A gap-weighted median ignores the many tiny gaps that jitter leaves inside one column.
    # The widest gap is left out, since it may be the glass between two pieces of tissue.
    ordered = np.sort(gaps)[: max(len(gaps) - 1, 1)]
    typical = ordered[np.searchsorted(np.cumsum(ordered), ordered.sum() / 2)]
    if whole:
        divisor = float(np.gcd.reduce(np.minimum(gaps, 2**53).astype(np.int64)))
        rounded = ordered[0] >= 5 and gaps.max() - ordered[0] <= 1  # 12.5 µm written as 12, 25
        return float(gaps.mean()) if rounded else divisor
    steps = gaps[gaps > typical * _OFF_GRID]
    return float(np.median(steps[steps < steps.min() * 1.5]))

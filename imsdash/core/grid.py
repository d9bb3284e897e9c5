"""Where each pixel lies in the picture of its section."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import scipy

from imsdash.core import limits
from imsdash.core.arrays import F64, I32, I64, Array
from imsdash.core.errors import ImsdashError

_OFF_GRID = 0.25  # steps; stage positions jitter, but by far less than this
_APART = 4  # steps; beyond such a gap lies another piece of tissue, with its own origin
_INDEX_STEP = 5  # whole numbers that lie closer than this are indices, not rounded lengths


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
        spacing = cache(lambda: _spacing(x, y))
        (column, step_x), (row, step_y) = _raster(x, "x", spacing), _raster(y, "y", spacing)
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

    def only(self, pixels: slice | Array) -> "Grid":
        """Return the same picture with only some of the pixels."""
        return replace(
            self, column=self.column[pixels], row=self.row[pixels], panel=self.panel[pixels]
        )

    def raster_order(self) -> I64:
        """Return the pixels panel by panel and row by row, whatever their order in the file."""
        place = self.panel.astype(np.int64) * (self.width * self.height) + self.cell
        return np.argsort(place, kind="stable")

    def picture(self, values: Array, empty: Any = 0) -> Array:
        """Spread one value per pixel over a (height, width) array."""
        picture = np.full((self.height, self.width), empty, values.dtype)
        picture[self.row, self.column] = values
        return picture

    def pixel_at(self, column: int, row: int) -> int | None:
        """Return the index of the pixel at a picture position, if one was measured there."""
        found = np.flatnonzero((self.column == column) & (self.row == row))
        return int(found[0]) if len(found) else None


def _raster(values: F64, axis: str, spacing: Callable[[], float]) -> tuple[I64, float]:
    """Return each value's step count from the smallest, and the step."""
    levels, level = np.unique(values, return_inverse=True)
    if len(levels) == 1:
        return level, 1.0
    gaps, whole = np.diff(levels), bool((levels == np.round(levels)).all())
    crowded = gaps.sum() < 2 * len(gaps) * gaps.min()  # so no gap is mere jitter
    near = float(gaps.min()) if crowded else spacing()
    fitted = None if whole and near < _INDEX_STEP else _fitted(levels, near or gaps.min())
    if fitted is None and whole and (crowded or near < _INDEX_STEP):
        step = float(np.gcd.reduce(np.minimum(gaps, 2**53).astype(np.int64)))
        fitted = (levels - levels[0]) / step, step
    if fitted is None:
        raise ImsdashError(
            f"The {axis} coordinates do not lie on a regular raster. Export one measurement "
            "region at a time, or use raster indices."
        )
    limits.require(fitted[0][-1], limits.IMAGE_SIDE, "pixels along one side")
    return fitted[0].astype(np.int64)[level], float(f"{fitted[1]:.6g}")


def _spacing(x: F64, y: F64) -> float:
    """Return the distance between neighbouring pixels, or 0 if they are few or scattered."""
    places = np.unique(x + 1j * y)
    if len(places) < 9:
        return 0.0
    points = np.c_[places.real, places.imag]
    nearest = scipy.spatial.KDTree(points).query(points[:: len(points) // 2000 + 1], [2], p=np.inf)
    low, middle, high = np.quantile(nearest[0], [0.25, 0.5, 0.75])
    return float(middle) if high - low < _OFF_GRID * middle else 0.0


def _fitted(levels: F64, near: float) -> tuple[F64, float] | None:
    """Merge coordinates that differ only by jitter. Return their raster indices and the step."""
    line = np.r_[0, np.cumsum(np.diff(levels) > 2 * _OFF_GRID * near)]
    centres = np.bincount(line, levels) / np.bincount(line)
    if np.abs(levels - centres[line]).max() > _OFF_GRID * near:
        return None
    if not len(gaps := np.diff(centres)):
        return line.astype(float), near
    step = float(gaps[gaps < 1.5 * gaps.min()].mean())
    counts = np.round(gaps / step)  # gap by gap, so that an error in the step does not add up
    if ((np.abs(gaps / step - counts) > _OFF_GRID) & (counts < _APART)).any():
        return None
    return np.r_[0, np.cumsum(counts)][line], step

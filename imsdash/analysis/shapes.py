"""Between outlines and sets of pixels. Pixel centres lie on whole numbers of the picture."""

from typing import Any

import contourpy
import numpy as np
import shapely

from imsdash.core.arrays import F64, Array, Mask
from imsdash.core.grid import Grid

Polygon = list[F64]
"""Closed rings of (x, y): the outline, then the holes."""


def inside(shape: Any, grid: Grid) -> Mask:
    """Return the pixels whose centres a shapely geometry covers."""
    shapely.prepare(shape)
    return np.asarray(shapely.intersects_xy(shape, grid.column, grid.row))


def outlines(mask: Mask, grid: Grid) -> list[Polygon]:
    """Trace a set of pixels, halfway between the centres of those inside and outside."""
    picture = np.pad(grid.picture(mask.astype(np.float32)), 1)
    tracer: Any = contourpy.contour_generator(z=picture, fill_type="OuterOffset")
    points, offsets = tracer.filled(0.5, 2)
    return [np.split(rings - 1, cuts[1:-1]) for rings, cuts in zip(points, offsets, strict=True)]


def moved(points: F64, matrix: Array) -> F64:
    """Apply a 3 × 3 affine matrix to rows of (x, y)."""
    return np.asarray(
        points[:, :1] * matrix[:2, 0] + points[:, 1:2] * matrix[:2, 1] + matrix[:2, 2]
    )

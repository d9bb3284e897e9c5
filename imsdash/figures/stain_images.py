"""The stain, turned and scaled into the frame of the section's picture."""

import math

import numpy as np
from PIL import Image

from imsdash.core.arrays import F64
from imsdash.figures.overlays import pixel_aspect
from imsdash.services.datasets import Dataset

TILE_SIDE = 512
_LONGEST_SIDE = 2400


def _from_picture(dataset: Dataset) -> F64:
    """Return the matrix from the picture, with its top left corner at 0, to the stain."""
    to_pixel_centres = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]])
    return np.asarray(np.linalg.inv(dataset.required_slide().matrix) @ to_pixel_centres)


def _resampled(dataset: Dataset, to_stain: F64, size: tuple[int, int]) -> Image.Image:
    """Return an image whose pixels are taken from the stain through an affine matrix."""
    step = math.sqrt(abs(np.linalg.det(to_stain)))
    step = min(max(step, 1), min(dataset.required_slide().size))
    reduction = 2 ** int(math.log2(step))  # sampling a much finer image would give speckle
    return dataset.slide_image(reduction).transform(
        size,
        Image.Transform.AFFINE,
        (to_stain[:2] / reduction).ravel().tolist(),
        Image.Resampling.BILINEAR,
        fillcolor="white",
    )


def stain_under(dataset: Dataset) -> Image.Image:
    """Return all of the stain that lies under the section, at a finer resolution than it."""
    grid, to_stain = dataset.section.grid, _from_picture(dataset)
    native = math.sqrt(abs(np.linalg.det(to_stain)))
    zoom = min(max(native, 1), _LONGEST_SIDE / max(grid.width, grid.height))
    width, height = (max(round(side * zoom), 1) for side in (grid.width, grid.height))
    scaling = np.diag([grid.width / width, grid.height / height, 1])
    return _resampled(dataset, to_stain @ scaling, (width, height))


def tile(dataset: Dataset, zoom: int, x: int, y: int, *, aligned: bool) -> Image.Image:
    """Return one tile. At zoom 0, a pixel of the section, or else of the stain, is one wide."""
    step = 2.0**-zoom
    side = TILE_SIDE * step
    to_map = np.array([[step, 0, x * side], [0, step, y * side], [0, 0, 1]])
    if aligned:
        to_picture = np.diag([1, 1 / pixel_aspect(dataset.section), 1])
        to_map = _from_picture(dataset) @ to_picture @ to_map
    return _resampled(dataset, to_map, (TILE_SIDE, TILE_SIDE))

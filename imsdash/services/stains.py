"""Add a stain to a section, and change its alignment."""

import math
from pathlib import Path

import numpy as np
from PIL import Image

from imsdash.analysis import alignment
from imsdash.core import progress
from imsdash.core.arrays import F64, U8
from imsdash.core.errors import ImsdashError, counted
from imsdash.core.recipe import Recipe
from imsdash.io import stain as stain_files
from imsdash.io.files import naming
from imsdash.pipeline.clustering import Analysis
from imsdash.services.annotations import Annotations

_GUIDE_CLUSTERS = 6
_WORKING_SIDE = 800


def point(text: str) -> tuple[float, float] | None:
    """Read ``x,y``."""
    try:
        x, y = map(float, text.split(","))
    except ValueError:
        return None
    return (x, y) if math.hypot(x, y) < 1e9 else None


def _guide(analysis: Analysis) -> U8:
    """Return a clustering that shows the anatomy, whatever the user's settings are."""
    try:
        return analysis.using(Recipe(k=_GUIDE_CLUSTERS, smooth=1)).segmentation().labels
    except ImsdashError:
        return (analysis.section.spectra.counts > 0).astype(np.uint8)


def _reduced(image: Image.Image) -> tuple[U8, F64]:
    """Return a small copy, and the matrix from its positions to the image's."""
    factor = max(max(image.size) // _WORKING_SIDE, 1)
    return np.asarray(image.reduce(factor)), np.diag([factor, factor, 1.0])


def _by_outline(image: Image.Image, analysis: Analysis) -> F64:
    small, enlarge = _reduced(image)
    found = alignment.automatic(small, analysis.section.grid, _guide(analysis))
    return np.asarray(found @ np.linalg.inv(enlarge))


def add(notes: Annotations, analysis: Analysis, path: Path) -> int:
    """Store an image with a first alignment, and return the new revision."""
    progress.report("Reading the image")
    with naming(path):
        image, scale = stain_files.read(path)
    try:
        matrix = _by_outline(image, analysis)
    except ImsdashError:  # no outline to go by, so the user starts from a plain fit
        grid = analysis.section.grid
        zoom = max(grid.width / image.width, grid.height / image.height)
        matrix = np.array([[zoom, 0, -0.5], [0, zoom, -0.5], [0, 0, 1]])
    return notes.set_stain(image, scale, matrix)


def align_by_outline(notes: Annotations, analysis: Analysis) -> int:
    """Align afresh, and drop the landmarks."""
    return notes.align(_by_outline(notes.stain_image(), analysis), [])


def turn(notes: Annotations, degrees: float, *, flip: bool = False) -> int:
    """Rotate or flip around the middle of the section."""
    item, grid = notes.required_stain(), notes.section.grid
    middle = ((grid.width - 1) / 2, (grid.height - 1) / 2)
    matrix = alignment.turning(degrees, flip=flip, about=middle) @ item["matrix"]
    return notes.align(matrix, item["landmarks"])


def add_landmark(notes: Annotations, pair: list[float]) -> int:
    """Add (stain x, stain y, section x, section y). From three on, they decide the alignment."""
    if len(pair) != 4:
        raise ImsdashError("Click a place in the stain first, then the same place in the section.")
    item = notes.required_stain()
    pairs = [*item["landmarks"], pair]
    matrix = alignment.from_landmarks(np.array(pairs)) if len(pairs) > 2 else item["matrix"]
    return notes.align(np.asarray(matrix), pairs)


def error_sentence(notes: Annotations, analysis: Analysis) -> str:
    """Say how well the stain fits."""
    item, section, sentences = notes.required_stain(), notes.section, []
    matrix, pairs = np.array(item["matrix"]), np.reshape(item["landmarks"], (-1, 4))
    small, enlarge = _reduced(notes.stain_image())
    try:
        overlap = alignment.outline_overlap(small, section.grid, _guide(analysis), matrix @ enlarge)
        sentences.append(f"The outlines overlap by {overlap:.0%}.")
    except ImsdashError as error:
        sentences.append(str(error))
    if len(pairs):
        miss, size = alignment.landmark_error(pairs, matrix), section.pixel_size_um
        length = f" ({miss * size[0]:.0f} µm)" if size else ""
        sentences.append(f"Error at {counted(len(pairs), 'landmark')}: {miss:.1f} pixels{length}.")
    if 0 < len(pairs) < 4:
        sentences.append(
            "Three always fit exactly; a fourth tests them." if len(pairs) == 3
            else "The stain moves once there are three."
        )  # fmt: skip
    return " ".join(sentences)

"""Add a stain to a section, change its alignment, and remove it."""

import io
from collections.abc import Sequence
from dataclasses import replace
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
from imsdash.services.datasets import Dataset
from imsdash.services.editor import Editor
from imsdash.store.records import SLIDE_ID, SlideRecord, UndoStack

_GUIDE_CLUSTERS = 6
_WORKING_SIDE = 800
_LANDMARKS_TO_FIT = 3


def _guide(dataset: Dataset) -> U8:
    """Return a clustering that shows the anatomy, whatever the user's settings are."""
    recipe = Recipe(k=_GUIDE_CLUSTERS, smooth=1)
    try:
        return Analysis(dataset.section, recipe, dataset.cache).segmentation().labels
    except ImsdashError:
        return (dataset.section.spectra.counts > 0).astype(np.uint8)


def _reduced(image: Image.Image) -> tuple[U8, F64]:
    """Return a small copy, and the matrix from its positions to the image's."""
    factor = max(max(image.size) // _WORKING_SIDE, 1)
    return np.asarray(image.reduce(factor)), np.diag([factor, factor, 1.0])


def _by_outline(image: Image.Image, dataset: Dataset) -> F64:
    small, enlarge = _reduced(image)
    found = alignment.automatic(small, dataset.section.grid, _guide(dataset))
    return np.asarray(found @ np.linalg.inv(enlarge))


def _as_rows(values: F64) -> tuple[tuple[float, ...], ...]:
    if not np.isfinite(values).all():  # which JSON could store but not give back
        raise ImsdashError("That is not a position or an angle.")
    return tuple(map(tuple, values.tolist()))


def _commit(editor: Editor, description: str, slide: SlideRecord) -> None:
    editor.commit(description, {SLIDE_ID: slide}, UndoStack.SLIDE)


def set_image(
    editor: Editor, image: Image.Image, scale: float, matrix: F64, original: str = ""
) -> None:
    """Add or replace the slide. Regions drawn on an earlier one stay where they are."""
    dataset, data = editor.dataset, io.BytesIO()
    image.save(data, "JPEG", quality=92)
    rows, blobs = _as_rows(matrix), dataset.library.blobs
    image_id = blobs.put(dataset.id, data.getvalue())
    slide = SlideRecord(image_id, image.size, scale, rows, original=original)
    try:
        _commit(editor, "replacing the stain" if dataset.slide else "adding the stain", slide)
    except ImsdashError:
        blobs.discard_unused_image(dataset.id, image_id)
        raise


def add_upload(editor: Editor, path: Path) -> None:
    """Store an uploaded image with a first alignment, and keep the file as its original."""
    progress.report("Reading the image")
    dataset = editor.dataset
    with naming(path):
        image, scale = stain_files.read(path)
    try:
        matrix = _by_outline(image, dataset)
    except ImsdashError:  # no outline to go by, so the user starts from a plain fit
        grid = dataset.section.grid
        zoom = max(grid.width / image.width, grid.height / image.height)
        matrix = np.array([[zoom, 0, -0.5], [0, zoom, -0.5], [0, 0, 1]])
    original = dataset.library.originals.keep(path)
    try:
        set_image(editor, image, scale, matrix, original)
    except ImsdashError:
        dataset.library.originals.discard(original)
        raise


def remove(editor: Editor) -> None:
    """Remove the slide for good, with its earlier images and their originals."""
    library, dataset_id = editor.dataset.library, editor.dataset.id
    library.annotations.remove_slide(dataset_id, editor.author)
    for slide in library.annotations.slide_history(dataset_id):
        library.originals.discard(slide.original)


def align_by_outline(editor: Editor) -> None:
    """Align afresh, and drop the landmarks."""
    dataset = editor.dataset
    matrix = _as_rows(_by_outline(dataset.slide_image(), dataset))
    slide = replace(dataset.required_slide(), matrix=matrix, landmarks=())
    _commit(editor, "aligning by outline", slide)


def turn(editor: Editor, degrees: float, *, flip: bool = False) -> None:
    """Rotate or flip around the middle of the section."""
    slide, grid = editor.dataset.required_slide(), editor.dataset.section.grid
    middle = ((grid.width - 1) / 2, (grid.height - 1) / 2)
    matrix = alignment.turning(degrees, flip=flip, about=middle) @ np.array(slide.matrix)
    description = "flipping the stain" if flip else f"turning the stain by {degrees:g}°"
    _commit(editor, description, replace(slide, matrix=_as_rows(matrix)))


def add_landmark(editor: Editor, in_stain: Sequence[float], in_section: Sequence[float]) -> None:
    """Pair two points, each (x, y). From three pairs on, they decide the alignment."""
    slide = editor.dataset.required_slide()
    if any(landmark[:2] == tuple(in_stain) for landmark in slide.landmarks):
        return  # the second half of a double click
    pairs = np.array([*slide.landmarks, (*in_stain, *in_section)], float)
    slide = replace(slide, landmarks=_as_rows(pairs))
    if len(pairs) >= _LANDMARKS_TO_FIT:
        slide = replace(slide, matrix=_as_rows(alignment.from_landmarks(pairs)))
    _commit(editor, f"adding landmark {len(pairs)}", slide)


def error_sentence(dataset: Dataset) -> str:
    """Say how well the stain fits."""
    slide, section, sentences = dataset.required_slide(), dataset.section, []
    matrix, pairs = np.array(slide.matrix), np.reshape(slide.landmarks, (-1, 4))
    small, enlarge = _reduced(dataset.slide_image())
    try:
        overlap = alignment.outline_overlap(small, section.grid, _guide(dataset), matrix @ enlarge)
        sentences.append(f"The outlines overlap by {overlap:.0%}.")
    except ImsdashError as error:
        sentences.append(str(error))
    if len(pairs):
        miss, size = alignment.landmark_error(pairs, matrix), section.pixel_size_um
        length = f" ({miss * size[0]:.0f} µm)" if size else ""
        sentences.append(f"Error at {counted(len(pairs), 'landmark')}: {miss:.1f} pixels{length}.")
    if len(pairs) == _LANDMARKS_TO_FIT:
        sentences.append("Three always fit exactly; a fourth tests them.")
    elif 0 < len(pairs) < _LANDMARKS_TO_FIT:
        sentences.append("The stain moves once there are three.")
    return " ".join(sentences)

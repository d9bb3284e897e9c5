"""The slide, and the regions that were drawn on it."""

import json

import numpy as np
import pytest
from PIL import Image

from imsdash import ImsdashError
from imsdash.services import stains, tissue_edits, upkeep
from imsdash.services.region_edits import add_region, import_regions
from imsdash.store.records import Conflict, UndoStack
from tests.support.library import ANN, BOB, add_bands, columns, editor, files_in, save, upload

QUARTER = np.array([[0.25, 0, -0.5], [0, 0.25, -0.5], [0, 0, 1]])


@pytest.fixture
def edit(workspace, section):
    return lambda author=ANN, seen=None: editor(workspace, section, author, seen)


def set_slide(editor, colour="purple"):
    stains.set_image(editor, Image.new("RGB", (48, 32), colour), 1.0, QUARTER)


def stored_images(library):
    return [data for (data,) in library.database.rows("SELECT data FROM blobs") if b"JFIF" in data]


@pytest.fixture
def outlines(tmp_path):
    """The left quarter of the slide."""
    shape = {"type": "Polygon", "coordinates": [[[0, 0], [12, 0], [12, 32], [0, 32], [0, 0]]]}
    feature = {"type": "Feature", "properties": {"name": "Tumour"}, "geometry": shape}
    path = tmp_path / "outlines.geojson"
    path.write_text(json.dumps({"type": "FeatureCollection", "features": [feature]}))
    return path


@pytest.fixture
def stain_file(tmp_path):
    image = Image.new("RGB", (48, 32), "white")
    image.paste((120, 60, 160), (2, 2, 46, 30))
    image.save(tmp_path / "stain.png")
    return tmp_path / "stain.png"


def test_a_slide_and_its_landmarks_survive_a_restart(start, section, edit):
    set_slide(edit())
    for x, y in [(0, 0), (40, 0), (0, 20)]:
        stains.add_landmark(edit(), (x, y), (x / 4 + 1, y / 4))
    dataset = start().open(section)
    assert dataset.slide_image().size == (48, 32)
    assert dataset.slide_image(2).size == (24, 16)
    assert np.allclose(dataset.slide.matrix, [[0.25, 0, 1], [0, 0.25, 0], [0, 0, 1]])
    assert "Error at 3 landmarks: 0.0 pixels." in stains.error_sentence(dataset)


def test_the_mark_and_a_mask_follow_a_turned_stain(workspace, section, edit, outlines):
    set_slide(edit())
    assert [import_regions(edit(), outlines) for _ in range(2)] == [(1, ""), (0, "")]
    (region,) = edit().dataset.annotations.regions
    tissue_edits.mark_regions(edit(), [region])
    saved = save(workspace, section, "Before")

    def mark_and_mask(saved_id=""):
        dataset = workspace.open(section, saved_id)
        return {dataset.annotations.cancer, dataset.referenced_pixels(f"r{region}")}

    stains.turn(edit(), 180)
    assert (mark_and_mask(), mark_and_mask(saved.id)) == ({columns(9, 12)}, {columns(0, 3)})
    assert edit().undo(UndoStack.SLIDE) == "turning the stain by 180°"
    assert mark_and_mask() == {columns(0, 3)}
    edit().redo(UndoStack.SLIDE)
    set_slide(edit(), "pink")
    assert mark_and_mask() == {columns(9, 12)}
    stains.remove(edit())
    assert mark_and_mask() == {columns(9, 12)}


def test_undo_of_the_slide_never_touches_regions(workspace, section, edit):
    set_slide(edit())
    region = add_region(edit(), columns(0, 2))
    assert edit().undo(UndoStack.SLIDE) == "adding the stain"
    with pytest.raises(ImsdashError, match="nothing to undo"):
        edit().undo(UndoStack.SLIDE)
    dataset = workspace.open(section)
    assert (dataset.slide, list(dataset.annotations.regions)) == (None, [region])


def test_a_double_click_makes_one_landmark(edit):
    set_slide(edit())
    for each in [edit(), edit()]:
        stains.add_landmark(each, [4, 8], [1, 2])
    stains.add_landmark(edit(), [4, 8], [1, 2])
    assert edit().dataset.slide.landmarks == ((4, 8, 1, 2),)
    assert edit().undo(UndoStack.SLIDE) == "adding landmark 1"
    assert edit().dataset.slide.landmarks == ()


def test_a_landmark_that_is_no_number_is_refused(edit):
    set_slide(edit())
    with pytest.raises(ImsdashError, match="not a position"):
        stains.add_landmark(edit(), [np.nan, 8], [1, 2])
    assert edit().dataset.slide.landmarks == ()


def test_a_stain_goes_to_the_section_that_it_was_meant_for(
    workspace, section, edit, stain_file, tmp_path
):
    target, sent = edit(), upload(workspace, stain_file)
    other = add_bands(workspace, tmp_path / "other.csv", seed=1)
    with workspace.uploads.single(sent) as path:
        stains.add_upload(target, path)
    assert (workspace.open(section).slide.size, workspace.open(other).slide) == ((48, 32), None)


def test_removing_a_slide_removes_its_pixels_everywhere(
    workspace, library, section, edit, stain_file
):
    stains.add_upload(edit(), stain_file)
    set_slide(edit())
    saved, images = save(workspace, section, "Meeting"), stored_images(library)
    assert (len(images), files_in(library.originals.folder)) == (2, ["stain.png"])
    assert upkeep.stain_losses(library, section)[1] == (
        "1 saved analysis (Meeting) will open without it."
    )

    stains.remove(edit())
    assert (stored_images(library), files_in(library.originals.folder)) == ([], [])
    assert b"JFIF" not in library.database.path.read_bytes()
    assert workspace.open(section).slide is workspace.open(section, saved.id).slide is None
    with pytest.raises(ImsdashError, match="nothing to undo"):
        edit().undo(UndoStack.SLIDE)
    set_slide(edit(), "pink")
    assert len(upkeep.stain_losses(library, section)) == 1


def test_a_stain_that_is_refused_leaves_nothing_behind(library, edit, stain_file):
    late = edit()
    set_slide(edit(BOB))
    theirs = stored_images(library)
    with pytest.raises(Conflict, match="adding the stain"):
        stains.add_upload(late, stain_file)
    assert (stored_images(library), files_in(library.originals.folder)) == (theirs, [])

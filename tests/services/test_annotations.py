"""Tissues, regions and the cancer mark, with Undo and colleagues."""

import pytest

from imsdash import ImsdashError
from imsdash.core import limits
from imsdash.services import region_edits, tissue_edits
from imsdash.services.region_edits import add_region, delete_region, rename_region, reshape_region
from imsdash.store.annotations import Steps
from imsdash.store.records import Conflict, NotFound, UndoStack
from tests.support.library import ANN, BOB, columns, editor

STACK = UndoStack.ANNOTATIONS


@pytest.fixture
def edit(workspace, section):
    return lambda author=ANN, seen=None: editor(workspace, section, author, seen)


@pytest.fixture
def now(workspace, section):
    return lambda: workspace.open(section).annotations


def region_names(annotations):
    return [region.name for region in annotations.regions.values()]


def tissues(annotations):
    return [(tissue.name, tissue.colour, tissue.pixels) for tissue in annotations.tissues.values()]


def test_tissues_regions_the_mark_and_undo_survive_a_restart(start, workspace, section, edit):
    tissue_edits.name_pixels(edit(), columns(0, 6), " Loose  stroma ", "#AA1122")
    region = add_region(edit(), columns(10, 12))
    tissue_edits.mark_regions(edit(), [region])
    workspace.close()

    restarted = start()
    annotations = restarted.open(section).annotations
    assert tissues(annotations) == [("Loose stroma", "#aa1122", columns(0, 6))]
    assert region_names(annotations) == ["Region 1"]
    assert annotations.cancer == columns(10, 12)
    assert editor(restarted, section).undo(STACK) == "marking Region 1 as cancer"
    assert restarted.open(section).annotations.cancer is None


def test_naming_one_tissue_never_touches_another(edit, now):
    tissue_edits.name_pixels(edit(), columns(0, 6), "Background", "")
    tissue_edits.name_pixels(edit(), columns(0, 4), "Normal", "")
    tissue_edits.name_pixels(edit(), columns(6, 10), "Normal", "")
    assert tissues(now()) == [
        ("Background", "", columns(0, 6)),
        ("Normal", "", columns(0, 4)),
        ("Normal", "", columns(6, 10)),
    ]


def test_naming_all_but_the_same_pixels_renames_the_tissue(edit, now):
    tissue_edits.name_pixels(edit(), columns(0, 11), "Muscle", "")
    tissue_edits.name_pixels(edit(), columns(0, 10), "Stroma", "#112233")
    assert tissues(now()) == [("Stroma", "#112233", columns(0, 11))]
    (tissue,) = now().tissues
    tissue_edits.change_tissue(edit(), tissue, "", "#112233")
    tissue_edits.change_tissue(edit(), tissue, "", "")
    assert tissues(now()) == []
    assert [edit().undo(STACK) for _ in range(3)] == [
        "forgetting a colour",
        "removing the name Stroma",
        "naming Stroma",
    ]


def test_the_mark_and_a_mask_follow_edits_undo_and_deletion(workspace, section, edit, now):
    region = add_region(edit(), columns(0, 2))
    tissue_edits.mark_regions(edit(), [region])

    def mark_and_mask():
        return now().cancer, workspace.open(section).referenced_pixels(f"r{region}")

    reshape_region(edit(), region, columns(2, 4), cut=False)
    assert mark_and_mask() == (columns(0, 4), columns(0, 4))
    edit().undo(STACK)
    assert mark_and_mask() == (columns(0, 2), columns(0, 2))
    reshape_region(edit(), region, columns(0, 1), cut=True)
    assert mark_and_mask() == (columns(1, 2), columns(1, 2))
    delete_region(edit(), region)
    assert mark_and_mask() == (None, None)
    edit().undo(STACK)
    assert mark_and_mask() == (columns(1, 2), columns(1, 2))


def test_only_the_regions_that_were_marked_are_in_the_mark(edit, now):
    left, right, nested = (add_region(edit(), columns(*span)) for span in [(0, 4), (8, 12), (1, 2)])
    tissue_edits.mark_regions(edit(), [left])
    tissue_edits.mark_regions(edit(), [right])
    assert (now().mark.regions, len(now().cancer)) == ((left, right), 64)
    delete_region(edit(), right)
    assert now().cancer == columns(0, 4)
    tissue_edits.unmark_region(edit(), left)
    assert now().cancer is None
    assert list(now().regions) == [left, nested]


def test_unmarking_a_region_that_is_not_marked_leaves_a_marked_cluster(edit, now):
    region = add_region(edit(), columns(0, 2))
    tissue_edits.mark_pixels(edit(), columns(10, 12), "Cluster 3")
    tissue_edits.unmark_region(edit(), region)
    assert now().cancer == columns(10, 12)
    tissue_edits.clear_mark(edit())
    assert now().cancer is None


def test_acting_on_a_deleted_region_says_that_it_is_gone(edit):
    region = add_region(edit(), columns(0, 2))
    delete_region(edit(BOB), region)
    for action in (
        lambda: tissue_edits.mark_regions(edit(), [region]),
        lambda: tissue_edits.unmark_region(edit(), region),
        lambda: rename_region(edit(), region, "Late"),
    ):
        with pytest.raises(NotFound, match="no longer exists"):
            action()


def test_undo_and_redo_say_what_they_do(library, section, edit, now):
    def steps():
        return library.annotations.steps(section, STACK, "ann")

    assert steps() == Steps("", "")
    region = add_region(edit(), columns(0, 2))
    rename_region(edit(), region, "Duct")
    assert edit().undo(STACK) == "renaming Region 1 to Duct"
    assert steps() == Steps("adding the region Region 1", "renaming Region 1 to Duct")
    edit().undo(STACK)
    assert (region_names(now()), steps()) == ([], Steps("", "adding the region Region 1"))
    with pytest.raises(ImsdashError, match="nothing to undo"):
        edit().undo(STACK)
    edit().redo(STACK)
    edit().redo(STACK)
    assert (region_names(now()), steps()) == (["Duct"], Steps("renaming Region 1 to Duct", ""))
    edit().undo(STACK)
    delete_region(edit(), region)
    assert steps() == Steps("deleting Region 1", "")


def test_undo_takes_back_only_ones_own_change(edit, now):
    add_region(edit(), columns(0, 2), "Ann's")
    add_region(edit(BOB), columns(2, 4), "Bob's")
    edit().undo(STACK)
    assert region_names(now()) == ["Bob's"]


def test_undo_is_refused_where_a_colleague_has_built_on_it(edit, now):
    add_region(edit(), columns(0, 2), "Earlier")
    duct = add_region(edit(), columns(2, 4), "Duct")
    rename_region(edit(BOB), duct, "Gland")
    with pytest.raises(Conflict, match="cannot undo adding the region Duct"):
        edit().undo(STACK)
    assert edit().undo(STACK) == "adding the region Earlier"
    assert region_names(now()) == ["Gland"]


def test_only_a_colleagues_unseen_change_to_the_same_record_is_a_conflict(edit, now):
    duct, other = add_region(edit(), columns(0, 2), "Duct"), add_region(edit(), columns(4, 6))
    seen = edit().dataset.revision
    rename_region(edit(BOB), duct, "Gland")
    with pytest.raises(Conflict, match="renaming Duct to Gland"):
        reshape_region(edit(ANN, seen), duct, columns(2, 3), cut=False)
    reshape_region(edit(ANN, seen), other, columns(6, 7), cut=False)
    reshape_region(edit(ANN, seen), other, columns(7, 8), cut=False)
    assert [region.pixels for region in now().regions.values()] == [columns(0, 2), columns(4, 8)]


def test_a_colleagues_change_alters_the_stamp(workspace, section, edit):
    before = workspace.open(section).stamp
    assert workspace.open(section).stamp == before
    add_region(edit(BOB), columns(0, 2))
    assert workspace.open(section).stamp != before


def test_a_double_click_makes_one_region_and_one_tissue(edit, now):
    at_once = [edit(), edit()]
    ids = {add_region(each, columns(0, 2)) for each in at_once}
    ids.add(add_region(edit(), columns(0, 2)))
    for each in at_once:
        tissue_edits.name_pixels(each, columns(0, 6), "Stroma", "")
    assert (list(now().regions), len(now().tissues)) == (list(ids), 1)
    assert [edit().undo(STACK) for _ in range(2)] == ["naming Stroma", "adding the region Region 1"]


def test_an_outline_takes_the_pixels_inside_it(workspace, section):
    data = workspace.open(section).section
    corners = [(1.5, -1), (3.5, -1), (3.5, 9), (1.5, 9)]
    assert region_edits.outlined_pixels(data, corners) == columns(2, 4)
    with pytest.raises(ImsdashError, match="holds no pixels"):
        region_edits.outlined_pixels(data, corners[:2])


def test_impossible_regions_are_refused(edit, now, monkeypatch):
    region = add_region(edit(), columns(0, 2))
    with pytest.raises(ImsdashError, match="leave nothing"):
        reshape_region(edit(), region, columns(0, 3), cut=True)
    with pytest.raises(ImsdashError, match="at least one pixel"):
        add_region(edit(), columns(0, 0))
    monkeypatch.setattr(limits, "REGIONS", 1)
    with pytest.raises(ImsdashError, match="2 regions is past the limit"):
        add_region(edit(), columns(4, 5))
    assert region_names(now()) == ["Region 1"]

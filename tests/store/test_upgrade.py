"""Libraries of earlier versions open whole, and their saved analyses show what they showed.

Each fixture was written by the release that its name gives, and `shown.json` holds what that
release showed. `v1_saved` had studies sampled above 100 pixels. Never rewrite any of them.
"""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from urllib.parse import parse_qsl

import numpy as np
import pytest

from imsdash import ImsdashError, Recipe
from imsdash.core import study
from imsdash.pipeline.applied import Applied
from imsdash.pipeline.clustering import Analysis
from imsdash.services import section_import, stains
from imsdash.services.workspace import Workspace
from imsdash.store.migrations import VERSION, stored_version
from imsdash.store.records import Corrections, UndoStack
from tests.support.library import editor, files_in, settled, write_bands
from tests.support.sections import ROOT

FIXTURES = ROOT / "tests/fixtures"


def shown_by(fixture):
    return json.loads((FIXTURES / fixture / "shown.json").read_text())


@pytest.fixture
def copy_of(tmp_path):
    return lambda fixture: shutil.copytree(FIXTURES / fixture / "library", tmp_path / fixture)


@pytest.fixture
def start():
    workspaces = []

    def open_workspace(folder):
        workspaces.append(Workspace(folder))
        return workspaces[-1]

    yield open_workspace
    for workspace in workspaces:
        workspace.close()


@pytest.fixture
def sampled(copy_of, monkeypatch):
    monkeypatch.setattr(study, "MOST_PIXELS", 100)
    return copy_of("v1_saved")


@pytest.fixture(params=["v1_annotated", "v2_annotated"])
def annotated(request, copy_of, start):
    return start(copy_of(request.param)), shown_by(request.param)


def opened(workspace, name):
    """Return the dataset and the address of a saved analysis."""
    (saved,) = (saved for saved in workspace.library.saved.all() if saved.name == name)
    query = dict(parse_qsl(saved.address))
    return workspace.open(query["section"], saved.id), query


def labels_of(dataset, query):
    if "model" in query:
        analysis = Applied(dataset.section, dataset.library.models.load(query["model"]))
    else:
        analysis = Analysis(dataset.section, Recipe.parse(query, dataset.referenced_pixels))
    return analysis.segmentation().labels


def places(pixels):
    return pixels and np.flatnonzero(pixels.mask).tolist()


def regions_and_stain(dataset):
    regions = dataset.annotations.regions.values()
    return {
        "regions": {region.name: places(region.pixels) for region in regions},
        "stain": dataset.slide and [list(row) for row in dataset.slide.matrix],
    }


def tissues(dataset):
    named = dataset.annotations.tissues.values()
    return {tissue.name: [tissue.colour, places(tissue.pixels)] for tissue in named}


def run_sql(folder, statement, *values):
    with closing(sqlite3.connect(folder / "library.sqlite")) as connection, connection:
        return connection.execute(statement, values).fetchall()


def test_the_first_library_opens_with_its_names_mark_stain_and_model(start, copy_of):
    workspace = start(copy_of("v1"))
    dataset, query = opened(workspace, "Meeting")
    assert (dataset.title, query["transform"]) == ("Synthetic example", "binary")
    labels = labels_of(dataset, query)
    assert np.bincount(labels).tolist() == [0, 16, 10, 6, 4]
    for state in (dataset, workspace.open(dataset.id)):
        assert tissues(state) == {"Stroma": ["", np.flatnonzero(labels == 1).tolist()]}
        assert np.array_equal(state.annotations.cancer.mask, labels == 4)
        assert list(regions_and_stain(state)["regions"]) == ["Nodule"]
        assert (state.slide_image().size, state.section.pixel_size_um) == ((24, 24), (50, 50))
    (model,) = workspace.library.models.all()
    assert model.name == "Example (synthetic)"
    assert workspace.library.models.load(model.id).names[0] == "Stroma"


@pytest.mark.parametrize("name", ["quarter Da", "ppm", "own bins", "model"])
def test_a_saved_analysis_keeps_its_labels(start, sampled, name):
    labels = labels_of(*opened(start(sampled), name))
    assert labels.tolist() == shown_by("v1_saved")[name]["labels"]


def test_the_bins_are_spelled_out_for_pinned_clusterings_too(start, sampled):
    workspace = start(sampled)
    _, query = opened(workspace, "quarter Da")
    pinned = Recipe.parse(dict(parse_qsl(query["pins"])))
    assert (pinned.bin_width, pinned.pixel_order, pinned.k) == (0.25, "file", 3)
    assert (query["bin_width"], query["pixel_order"], query["rank"]) == ("0.25", "file", "dipps")
    assert opened(workspace, "ppm")[1]["bin_ppm"] == "8"


def test_a_large_study_keeps_its_clusters_and_gains_the_other_pixels(start, sampled):
    dataset, query = opened(start(sampled), "large study")
    section, labels = dataset.section, labels_of(dataset, query)
    assert labels[section.sampled].tolist() == shown_by("v1_saved")["large study"]["labels"]
    assert np.array_equal(dataset.referenced_pixels(query["leave_out"]).mask, section.x <= 2)
    assert np.array_equal(dataset.annotations.cancer.mask, section.x >= 7)
    assert regions_and_stain(dataset)["regions"] == {"Right": places(dataset.annotations.cancer)}


def test_upgrading_happens_once_and_survives_a_damaged_section(start, sampled):
    for path in sampled.glob("sections/*/mz.bin"):
        path.write_bytes(b"")
    first, second = start(sampled), start(sampled)
    assert stored_version(first.library.database) == VERSION == 3
    assert opened(second, "quarter Da")[1]["bin_width"] == "0.25"
    assert len(second.library.saved.all()) == len(shown_by("v1_saved"))


def test_saved_analyses_keep_their_labels_names_marks_regions_and_stain(annotated):
    workspace, shown = annotated
    for name, then in shown["saved"].items():
        dataset, query = opened(workspace, name)
        assert labels_of(dataset, query).tolist() == then["labels"], name
        assert regions_and_stain(dataset) == {"regions": then["regions"], "stain": then["stain"]}
        assert tissues(dataset) == then["tissues"], name
        if "model" not in query:  # whose own class is the cancer
            assert places(dataset.annotations.cancer) == then["cancer"], name
    model = workspace.library.models.load(shown["model"]["id"])
    assert list(model.names) == shown["model"]["names"]


def test_a_cluster_that_an_address_named_by_its_colour_is_the_same_cluster(annotated):
    workspace, shown = annotated
    dataset, query = opened(workspace, "Named")
    then = shown["saved"]["Named"]
    assert places(dataset.stored_pixels(query["distances_to"])) == then["target"]
    assert query["group"] == f"p{then['group'][0]}"


def test_the_present_has_its_regions_and_the_names_and_mark_saved_last(annotated):
    workspace, shown = annotated
    for section, state in shown["present"].items():
        assert regions_and_stain(workspace.open(section)) == state
    dataset = workspace.open(shown["sections"][0])
    annotations, (record,) = dataset.annotations, dataset.members
    assert tissues(dataset) == shown["saved"]["Masked"]["tissues"]
    assert [annotations.regions[key].name for key in annotations.mark.regions] == ["Upper", "Lower"]
    assert (record.corrections, record.needs_review) == (Corrections(25, (500.1,)), False)
    assert (len(dataset.slide.landmarks), dataset.section.pixel_size_um) == (3, (25, 25))
    assert workspace.library.annotations.steps(record.id, UndoStack.ANNOTATIONS, "ann").undo == ""


def test_outlines_still_follow_the_stain_and_removing_it_leaves_no_image(annotated):
    workspace, shown = annotated
    section = shown["sections"][0]
    stains.turn(editor(workspace, section), 180)
    outlined = regions_and_stain(workspace.open(section))["regions"]["Outlined"]
    assert outlined == [0, 1, 2, 12, 13, 14]
    stains.remove(editor(workspace, section))
    assert b"JFIF" not in workspace.library.database.path.read_bytes()


def test_an_old_study_id_opens_a_study_that_sees_its_members_regions_once(annotated):
    workspace, shown = annotated
    dataset = workspace.open(".".join(shown["sections"]))
    annotations, then = dataset.annotations, shown["saved"]["Study"]
    assert (dataset.title, list(dataset.study.members)) == ("first and 1 more", shown["sections"])
    assert list(map(annotations.region_title, annotations.regions)) == [
        "Outlined in first",
        "Upper in first",
        "Lower in first",
        "Upper in second",
        list(then["regions"])[-1],
    ]
    assert (places(annotations.cancer), tissues(dataset)) == (then["cancer"], then["tissues"])


@pytest.fixture
def under_review(copy_of):
    """A library with an upload under review, a failed correction of it, and a waiting import."""
    folder, upload = copy_of("v1_annotated"), "ab" * 16
    (files := folder / "uploads" / upload / "files").mkdir(parents=True)
    first, third = (
        {"path": str(write_bands(files / name, seed)), "upload": upload, "reading": {}}
        for name, seed in [("first.csv", 0), ("third.csv", 2)]
    )
    section = shown_by("v1_annotated")["sections"][0]
    source = first | {"name": "first.csv", "review": True}
    run_sql(folder, "UPDATE sections SET source = ? WHERE id = ?", json.dumps(source), section)
    correction = source | {"replacing": section, "reading": {"missing": "mean"}}
    statement = "INSERT INTO imports VALUES (?, '', 'gone', ?, ?)"
    run_sql(folder, statement, "a1", json.dumps(correction), "It failed.")
    run_sql(folder, statement, "b2", json.dumps(third), None)
    return folder


def test_uploads_become_originals_and_unfinished_imports_can_be_repeated(start, under_review):
    workspace = start(under_review)
    shutil.rmtree(under_review / "uploads")
    assert workspace.first_section().needs_review
    correction, waiting = workspace.imports.statuses()
    assert (correction.message, waiting.name) == ("It failed.", "third.csv")
    for status in (correction, waiting):
        workspace.imports.retry(status.id)
    assert settled(workspace) == []
    first, _, third = workspace.library.sections.all()
    assert (first.source.reading, first.pixel_size_um) == ({"missing": "mean"}, (25, 25))
    assert section_import.source_path(workspace.library, third.source).name == "third.csv"
    assert files_in(under_review / "originals") == ["first.csv", "third.csv"]


DYING = """
import os, sys
from pathlib import Path
from imsdash.store.library import Library
from imsdash.store.migrations import to_version_3

def die(connection, _):
    connection.execute("PRAGMA cache_size = 1")  # so that the changes reach the file
    connection.execute("UPDATE old_blobs SET data = zeroblob(50000)")
    os._exit(9)

to_version_3._make_studies = die
Library(Path(sys.argv[1]))
"""


def test_an_upgrade_that_is_killed_leaves_the_old_library_and_runs_again(start, under_review):
    before = run_sql(under_review, "SELECT * FROM analyses")
    command = [sys.executable, "-c", DYING, under_review]
    assert subprocess.run(command, cwd=ROOT, check=False).returncode == 9
    assert run_sql(under_review, "PRAGMA user_version") == [(1,)]
    assert run_sql(under_review, "SELECT * FROM analyses") == before

    dataset, query = opened(start(under_review), "Masked")
    then = shown_by("v1_annotated")["saved"]["Masked"]
    assert labels_of(dataset, query).tolist() == then["labels"]
    assert files_in(under_review / "originals") == ["first.csv", "third.csv"]


def test_a_newer_library_is_refused_and_left_alone(copy_of):
    folder = copy_of("v1")
    run_sql(folder, f"PRAGMA user_version = {VERSION + 1}")
    before = (folder / "library.sqlite").read_bytes()
    with pytest.raises(ImsdashError, match=r"A newer imsdash wrote .* Upgrade to open it"):
        Workspace(folder)
    assert (folder / "library.sqlite").read_bytes() == before
    assert [path.name for path in folder.iterdir() if path.is_dir()] == ["sections"]

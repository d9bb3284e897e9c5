"""Analyses that were saved in a library of version 1 show what they showed.

tests/fixtures/v1_saved was written by that release, with studies sampled above 100 pixels.
`shown.json` holds the labels that it gave. Never rewrite it.
"""

import json
import shutil

import numpy as np
import pytest

from imsdash.core import study
from imsdash.figures import comparison
from imsdash.figures.view import open_view
from imsdash.services.workspace import Workspace
from imsdash.store.database import VERSION
from imsdash.web.visit import parsed
from tests.support.sections import ROOT

FIXTURE = ROOT / "tests/fixtures/v1_saved"
SHOWN = json.loads((FIXTURE / "shown.json").read_text())


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(study, "MOST_PIXELS", 100)
    return shutil.copytree(FIXTURE / "library", tmp_path / "data")


def addresses(workspace):
    return dict(workspace.library.database.rows("SELECT name, address FROM analyses"))


def saved_view(folder, name):
    workspace = Workspace(folder)
    workspace.close()
    return open_view(workspace, parsed(addresses(workspace)[name]))


@pytest.mark.parametrize("name", ["quarter Da", "ppm", "own bins", "model"])
def test_a_saved_analysis_keeps_its_labels(folder, name):
    assert saved_view(folder, name).labels.tolist() == SHOWN[name]["labels"]


def test_the_bins_are_spelled_out_for_pinned_clusterings_too(folder):
    view = saved_view(folder, "quarter Da")
    recipes = [entry.analysis.recipe for entry in comparison.compared(view).values()]
    assert {(recipe.bin_width, recipe.pixel_order) for recipe in recipes} == {(0.25, "file")}
    assert (recipes[-1].k, view.display.rank) == (3, "dipps")
    assert saved_view(folder, "ppm").recipe.bin_ppm == 8


def test_a_large_study_keeps_its_clusters_and_gains_the_other_pixels(folder):
    view = saved_view(folder, "large study")
    section = view.section
    assert view.labels[section.sampled].tolist() == SHOWN["large study"]["labels"]
    assert np.array_equal(view.labels == 0, section.x <= 2)
    assert np.array_equal(view.cancer.mask, section.x >= 7)
    assert [region.pixels for region in view.regions.values()] == [view.cancer]


def test_upgrading_happens_once_and_survives_a_damaged_section(folder):
    for path in folder.glob("sections/*/mz.bin"):
        path.write_bytes(b"")
    first, second = Workspace(folder), Workspace(folder)
    assert first.library.database.version == VERSION
    assert parsed(addresses(second)["quarter Da"])["bin_width"] == "0.25"
    assert len(addresses(second)) == len(SHOWN)
    first.close()
    second.close()

"""The dashboard through its callbacks, without a browser."""

import io
import json
import mimetypes
import shutil

import numpy as np
import pytest
from PIL import Image

import imsdash
from imsdash.core.recipe import METHODS
from imsdash.core.serving import Serving
from imsdash.figures.address import open_view
from imsdash.figures.catalogue import FIGURES
from imsdash.web import create_app
from tests.support.sections import ROOT
from tests.support.server import Tab, pictures, words

OURS = "Something went wrong"


@pytest.fixture(scope="module")
def shared_site(demo_library, tmp_path_factory):
    folder = shutil.copytree(demo_library, tmp_path_factory.mktemp("shared") / "data")
    site = create_app(Serving(data_dir=str(folder)))
    yield site
    site.workspace.close()


@pytest.fixture
def reader(shared_site):
    """A tab for tests that store nothing, and can therefore share a site and its cache."""
    return Tab(shared_site.app.server.test_client())


def sizes(tab):
    tab.change({"tab": "clusters"})
    return [row["pixels"] for row in tab.rows("tables")]


@pytest.mark.parametrize("name", FIGURES)
def test_every_figure_is_drawn_and_exported(reader, name):
    reader.change({"pair": "current|raw, Euclidean", "stain": 40, "pixel": 7})
    if (job := f"figure-{name}") in reader.jobs:
        answer = reader.ask(job)
        assert answer[f"{job}-status"]["children"] is None
        assert '"H2"' in json.dumps(answer)
    assert Image.open(io.BytesIO(reader.get(f"export/{name}.png").data)).width > 1000
    assert reader.get(f"export/{name}.csv").status_code == 200


@pytest.mark.parametrize("method", METHODS)
def test_every_method_gets_maps_and_its_insides(reader, method):
    assert len(set(pictures(reader.go(method=method)))) == 3
    assert [reader.problem(job) for job in ("sidebar", "figure-method")] == ["", ""]


@pytest.mark.parametrize(
    "text",
    [
        "x,y,500\n1,1,2\n",
        "x,y,500\n1,1,2\n2,1,3\n3,1,9\n",
        "x,y,500,600\n1,1,2,1\n1,2,0,0\n1,3,9,1\n1,4,1,5\n",
        None,
    ],
    ids=["one pixel", "one peak", "one column", "example"],
)
def test_tiny_sections_get_a_result_or_a_message(tab, tmp_path, text):
    (tmp_path / "tiny.csv").write_text(text or (ROOT / "data/synthetic_wide.csv").read_text())
    assert tab.import_files(tmp_path / "tiny.csv") == ""
    tab.change({"section": tab.rows("shelves")[-1]["id"], "k": 2, "distance": "euclidean"})
    if not tab.problem():
        assert tab.act_on_cluster(1, "mark") == ""
    for job in tab.jobs:
        assert OURS not in tab.problem(job), job
    for layer in ("clear", "signal", "overview", "ion"):
        tab.change({"middle": layer})
        assert OURS not in tab.problem(), layer
    assert tab.get("export/report.html").status_code in (200, 400)


def test_going_back_computes_nothing(site, tab):
    first = pictures(tab.go(k=4))
    tab.ask("matrix")
    assert pictures(tab.go(k=6)) != first
    before = site.workspace.cache.computed
    assert pictures(tab.go(k=4)) == first
    tab.ask("matrix")
    assert site.workspace.cache.computed == before


def test_an_old_address_gets_no_answer(reader):
    reader.go(k=5)
    reader.serial -= 1
    assert reader.once("panes") is None


def test_nothing_is_asked_until_the_browser_has_an_address(reader):
    assert reader.post("panes-poll", {"address": None}).status_code == 204


def test_names_are_text_and_never_markup(tab):
    assert tab.name_cluster(1, "<b>x</b>") == ""
    assert "<b>x</b>" in words(tab.go()["left-key"])
    scatter = json.dumps(tab.ask("figure-scatter"))
    assert '"name": "&lt;b&gt;x&lt;/b&gt;"' in scatter
    assert '"name": "<b>' not in scatter


def test_leave_out_split_and_mask(site, tab):
    before = sizes(tab)
    assert tab.act_on_cluster(2, "leave-out") == ""
    assert sum(sizes(tab)) == 14_000 - before[1]
    assert tab.act_on_cluster(1, "split") == ""
    assert len(sizes(tab)) == 5
    ((region_id, region),) = open_view(site.workspace, tab.query).regions.items()
    tab.change({"selected": f"r{region_id}", "tab": "selection"})
    target = tab.ask("selection")["selection-target"]["data"]
    assert tab.act("selection-within", {"selection-target": target}) == ""
    assert np.array_equal(open_view(site.workspace, tab.query).labels > 0, region.pixels.mask)


def test_choices_that_cannot_apply_are_disabled(reader):
    def disabled(name, place="", **changes):
        reader.change(changes)
        control = json.dumps({"name": name, "place": place, "type": "setting"}).replace(" ", "")
        choices = reader.ask("sidebar")[control]["data"]
        return [choice["value"] for choice in choices if choice.get("disabled")]

    assert disabled("normalisation") == []
    assert disabled("normalisation", calibrants="700") == ["pic"]
    assert "PIC needs calibrants" in words(reader.ask("sidebar"))
    assert disabled("distance", "all") == ["manhattan", "chebyshev", "minkowski"]
    assert disabled("distance", "all", method="pam") == []


@pytest.mark.parametrize(
    "changes",
    [
        {"k": 10**9}, {"k": "nan"}, {"pca": -1}, {"transform": "<b>"}, {"section": "../x"},
        {"leave_out": "a,b"}, {"page": "x"}, {"model": "x"}, {"saved": "x"},
        {"bin_width": "1e-300"}, {"calibrants": "abc"}, {"smooth": 10**6},
    ],
    ids=str,
)  # fmt: skip
def test_a_bad_address_is_a_message(reader, changes):
    reader.change(changes)
    assert reader.problem()
    for job in ("panes", "header", "sidebar", "toolbar", "tables", "matrix"):
        assert OURS not in reader.problem(job), job
    assert reader.get("export/labels.csv").status_code == 400


def test_readout_gives_the_exact_distance(shared_site, reader):
    view = open_view(shared_site.workspace, {})
    pixel, grid = int(np.flatnonzero(view.labels == 4)[50]), view.section.grid
    lines = reader.get(f"readout/panes/0/{grid.column[pixel]}/{grid.row[pixel]}").json
    assert lines[1] == "Cancer"
    assert float(lines[3].split()[-1]) == pytest.approx(
        imsdash.distance_map(view.section, view.recipe, view.cancer)[pixel], rel=5e-3
    )


def test_scripts_have_their_type_whatever_the_system_says(make_site):
    mimetypes.add_type("text/plain", ".js")
    with make_site().app.server.test_client().get("/assets/maps.js") as reply:
        assert reply.mimetype == "text/javascript"

"""The dashboard through its callbacks, without a browser."""

import io
import re

import numpy as np
import pytest
from imsdash.web.panels import NAMES
from PIL import Image

import imsdash
from imsdash.core.recipe import METHODS
from imsdash.figures.catalogue import FIGURES
from imsdash.figures.view import open_view
from tests.support.sections import ROOT
from tests.support.server import Tab, pictures

OURS = "Something went wrong"


def tissues(site, tab):
    return {each.name: each for each in open_view(site.workspace, tab.query).tissues}


@pytest.mark.parametrize("name", FIGURES)
def test_every_figure_is_drawn_and_exported(tab, name):
    tab.go(item="current|raw, Euclidean", stain=40, pixel=7)
    answer = tab.ask(name)
    assert (answer["problem"], "<h2>" in answer["html"]) == ("", True)
    assert Image.open(io.BytesIO(tab.get(f"export/{name}.png").data)).width > 1000
    assert tab.get(f"export/{name}.csv").status_code == 200


@pytest.mark.parametrize("method", METHODS)
def test_every_method_gets_maps_and_its_insides(tab, method):
    assert len(pictures(tab.go(method=method))) == 3
    assert tab.ask("method")["problem"] == ""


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
    tab.act("import-upload", upload=tab.upload(tmp_path / "tiny.csv"))
    assert "tiny is imported" in tab.imported()
    tab.go(
        **tab.go()["links"]["section"].popitem()[1]
        | {"page": "explore", "k": 2, "distance": "euclidean"}
    )
    tab.act("mark", cluster=1)
    for name in NAMES:
        assert OURS not in tab.ask(name)["problem"], name
    assert tab.get("export/report.html").status_code in (200, 400)


def test_going_back_computes_nothing(site, tab):
    first = pictures(tab.go(k=4))
    tab.ask("matrix")
    assert pictures(tab.go(k=6)) != first
    before = site.workspace.cache.computed
    assert pictures(tab.go(k=4)) == first
    tab.ask("matrix")
    assert site.workspace.cache.computed == before


def test_an_old_ticket_gets_no_answer(tab):
    tab.go(k=5)
    tab.ticket -= 1
    assert tab.once("frame") is None


def test_mark_names_and_colours_follow_the_tissue(site, tab, demo):
    tab.act("name-cluster", cluster=3, name="Fat", colour="#0e8a7d")
    for changes in (
        {"transform": "none"},
        {"transform": "binary", "k": 5},
        {"distance": "euclidean", "pca": 5},
    ):
        tab.go(**changes)
    labels, named = open_view(site.workspace, tab.query).labels, tissues(site, tab)
    for name, truth in (("Fat", 3), ("Cancer", 4)):
        assert np.mean(demo.truth[labels == named[name].cluster] == truth) > 0.85
    assert named["Fat"].colour == "#0e8a7d"


def test_nothing_is_cancer_unless_a_person_marked_something_like_it(site, tab):
    tab.go(k=2)
    assert "Cancer" not in tissues(site, tab)
    assert len(pictures(tab.go(k=4, cancer="none"))) == 1
    assert "Is one cluster cancer?" in tab.text()


def test_leave_out_split_and_mask(site, tab):
    sizes = {name: each.pixels for name, each in tissues(site, tab).items()}
    tab.act("confine", how="leave_out", cluster=2)
    assert sum(each.pixels for each in tissues(site, tab).values()) == 14_000 - sizes["Cluster 2"]
    tab.act("confine", how="split", cluster=1)
    assert len(tissues(site, tab)) == 5
    ((key, region),) = open_view(site.workspace, tab.query).regions.items()
    tab.act("confine", how="within", region=key)
    assert np.array_equal(open_view(site.workspace, tab.query).labels > 0, region.pixels.mask)


def test_choices_that_cannot_apply_are_disabled_with_a_reason(tab):
    def disabled(frame, name):
        return {
            each["value"]: each["title"]
            for each in frame["props"][f"set-{name}"]["options"]
            if each.get("disabled")
        }

    assert "calibrant" in disabled(tab.go(calibrants="700"), "normalisation")["pic"]
    assert list(disabled(tab.go(), "any_distance")) == ["manhattan", "chebyshev", "minkowski"]
    assert disabled(tab.go(method="pam"), "any_distance") == {}


@pytest.mark.parametrize(
    "changes",
    [
        {"k": 10**9}, {"k": "nan"}, {"pca": -1}, {"transform": "<b>"}, {"section": "../x"},
        {"cancer": "x"}, {"labels": "9"}, {"leave_out": "a,b"}, {"page": "x"}, {"model": "x"},
        {"bin_width": "1e-300"}, {"calibrants": "abc"}, {"revision": 10**30}, {"smooth": 10**6},
    ],
    ids=str,
)  # fmt: skip
def test_a_bad_address_is_a_message(tab, changes):
    problem = tab.go(**changes)["problem"]
    assert problem
    assert OURS not in problem
    assert tab.get("export/labels.csv").status_code == 400


@pytest.mark.parametrize(
    "question", [None, [], {"ticket": "x"}, {"ticket": 1, "tab": 1, "panels": 3}]
)
def test_a_bad_question_is_ignored(tab, question):
    assert tab.post("view", question).status_code == tab.post("action", question).status_code == 204


def test_readout_gives_the_exact_distance(site, tab):
    view = open_view(site.workspace, tab.query)
    pixel = int(np.flatnonzero(view.labels == 4)[50])
    lines = tab.get(
        f"readout/maps/0/{view.section.grid.column[pixel]}/{view.section.grid.row[pixel]}"
    ).json["lines"]
    assert lines[1] == "Cancer"
    assert float(lines[3].split()[-1]) == pytest.approx(
        imsdash.distance_map(view.section, view.recipe, view.cancer)[pixel], rel=5e-3
    )


def test_two_people_never_overwrite_each_other(site, tab):
    other = Tab(site.app.server.test_client())
    other.go()
    (key,) = open_view(site.workspace, tab.query).regions
    tab.go(draw="new", tab="regions")
    assert other.act("name-region", region=key, name="Theirs") == ""
    seen = tab.seen
    assert tab.act("draw", path="M40,40L60,40L60,60Z") == ""  # another item, so no clash
    tab.seen = seen
    assert tab.act("name-region", region=key, name="Ours").startswith("Someone has changed")
    assert re.search("Theirs.*Region 1", tab.text())


def test_saved_analysis_keeps_regions_as_they_were(site, tab, make_site):
    tab.go(k=5, tab="regions")
    tab.act("save", name="Before")
    assert "exists" in tab.act("save", name="Before")
    tab.act("delete-region", region=next(iter(open_view(site.workspace, tab.query).regions)))
    later = Tab(make_site().app.server.test_client())
    later.go(**later.go(present=0)["arrows"]["ArrowRight"])
    assert (later.query["k"], "Regions (1)" in later.text(), "Regions (0)" in tab.text()) == (
        "5",
        True,
        True,
    )


def test_several_regions_can_be_the_mark(site, tab):
    tab.go(draw="new")
    tab.act("draw", path="M59.5,99.5L69.5,99.5L69.5,104.5L59.5,104.5Z")
    tumour, drawn = open_view(site.workspace, tab.query).regions.items()
    tab.act("mark", region=drawn[0])
    both = tumour[1].pixels.mask | drawn[1].pixels.mask
    assert len(drawn[1].pixels) == 50
    assert np.array_equal(open_view(site.workspace, tab.query).cancer.mask, both)
    tab.act("mark", region=tumour[0])
    assert open_view(site.workspace, tab.query).cancer == drawn[1].pixels

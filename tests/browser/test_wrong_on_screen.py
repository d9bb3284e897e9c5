"""What the screen shows is what is in force."""

import json

import pytest

from imsdash.core.palette import BACKGROUND
from imsdash.services import region_edits
from tests.support import imzml
from tests.support.library import BOB, columns, editor


def test_the_mark_and_a_mask_follow_their_region(bands):
    bands.draw_region(10, 0, 11, 7).select("Region 1", "Regions").click("Mark as cancer")
    assert "matches your mark (100%)" in bands.text("#panes")
    bands.click("Add to it").outline(0, 0, 2, 7).click("Stop drawing")
    assert "no cluster matches" in bands.text("#panes")
    bands.click("Undo adding to Region 1")
    assert "matches your mark (100%)" in bands.text("#panes")

    def clustered():
        return sum(int(row[2]) for row in bands.choose("tab", "Tissues").rows())

    bands.click("Leave out")
    assert clustered() == 80
    bands.select("Region 1", "Regions").click("Cut from it").outline(10, 0, 11, 3)
    bands.click("Stop drawing")
    assert clustered() == 88
    bands.select("Region 1", "Regions").click("Delete")
    assert (clustered(), "Is one tissue cancer?" in bands.text("#prompt")) == (96, True)


def test_only_the_marked_one_of_nested_regions_has_the_star(bands):
    bands.draw_region(0, 0, 5, 7).draw_region(1, 1, 2, 2)
    bands.select("Region 1", "Regions").click("Mark as cancer")
    assert [row[-1] for row in bands.choose("tab", "Regions").rows()] == ["★ Cancer mark", ""]


def test_a_study_shows_its_members_regions_as_they_are_and_both_namesakes(lab, open_screen):
    first, second = lab.add("first"), lab.add("second")
    library = lab.workspace.library
    study = library.datasets.study(library.datasets.add_study("Two", [first.id, second.id], "ann"))
    screen = open_screen(lab.url(study))
    screen.name("Cluster 1", "Normal").name("Cluster 2", "Normal")
    shares = screen.choose("tab", "By section").rows()[0][1:]
    assert shares == ["50.0%", "33.3%", "16.7%"]

    screen.choose("tab", "Regions")
    region_edits.add_region(editor(lab.workspace, second.id, BOB), columns(0, 2), "Late")
    screen.row(f"Late in {second.name}").wait_for()  # with no action of the user's own


def test_the_summary_and_the_maps_follow_corrections(bands):
    bands.click("Library").click("Correct…")
    for label, text in (
        ("Pixel size (µm)", "20"),
        ("Calibrants (m/z)", "500,1"),
        ("Bin width (Da)", "2"),
    ):
        bands.page.get_by_role("textbox", name=label).fill(text)
    summary = bands.click("Apply").text(".details")
    assert "20 × 20 µm, as you entered it" in summary
    assert "m/z 500.1 in 100%" in summary
    assert "2 Da" in summary
    assert bands.click("Open").rows()[0][3] == "0.0192"  # 48 pixels of 400 µm²
    assert bands.query["bin_width"] == "2"

    bands.click("Library").click("Correct…").page.get_by_role("textbox", name="Bin width").fill("")
    assert "2 Da" not in bands.click("Apply").text(".details")
    assert "bin_width" not in bands.click("Open").query


def test_picking_peaks_again_leaves_a_saved_analysis_as_it_was(lab, open_screen, tmp_path):
    spectra = imzml.profiles(24)[1]
    path = imzml.write(tmp_path / "p.imzML", spectra, continuous=True, content=imzml.PROFILE)
    screen = open_screen(f"{lab.server.url}?page=sections")
    screen.upload("Choose files…", path, path.with_suffix(".ibd")).click("Looks right: open it")
    before = screen.save("First").maps()
    screen.click("Library").click("Correct…")
    assert "One spectrum before" in screen.text("[role=dialog]")
    screen.page.get_by_role("textbox", name="Signal to noise").fill("1")
    assert screen.click("Apply").click("Looks right: open it").maps() != before
    assert screen.click("Save").click("First").maps() == before


def test_colours_and_names_keep_to_their_tissue(screen):
    before = screen.colours()
    screen.name("Cluster 1", "Muscle").select("Cluster 2")
    screen.page.locator("#selection-colour button").last.click()
    assert screen.settle().colours()["Cluster 2"] == BACKGROUND
    patch = "(cell) => getComputedStyle(cell, '::before').backgroundColor"
    row = screen.choose("tab", "Tissues").row("Cluster 2")
    assert row.locator(".patch").evaluate(patch) == "rgb(207, 214, 222)"
    after = screen.choose("tab", "Selection").click("Leave out").slide("k", 3).colours()
    assert (after["Muscle"], after["Cancer"]) == (before["Cluster 1"], before["Cancer"])
    assert BACKGROUND not in after.values()

    screen.select("Muscle").page.locator("#selection-colour button").nth(9).click()
    halves = screen.settle().click("Split in two").colours()
    assert len(set(halves.values())) == len(halves) == 4
    assert any(name.startswith("part of Muscle") for name in halves)

    screen.page.get_by_role("button", name="Split: Muscle").click()
    screen.settle().slide("k", 2)
    assert "cancer" not in " ".join(screen.rows()[0]).lower()


def test_show_distances_follows_the_tissue_not_its_number(bands):
    bands.name("Cluster 2", "Muscle").click("Show distances")
    bands.select("Cluster 1").click("Leave out").slide("k", 2)
    assert bands.rows()[0][:2] == ["Muscle", "1"]
    assert bands.chosen("right") == "Unlike Muscle, cosine"
    assert "From the cluster that matches Muscle (100%)" in bands.text("#panes")


def test_a_click_selects_and_never_marks(bands):
    bands.click_at("left", 10, 3)
    assert "Cluster 3 cluster 3 · 16 pixels" in bands.text("#selection-title")
    assert "Is one tissue cancer?" in bands.text("#prompt")
    before = bands.click("Present").query
    assert bands.click_at("left", 1, 3).query == before


def test_a_control_shows_the_value_that_is_in_force(bands):
    before = bands.click("More").maps(), bands.query
    bands.type("Seed", "x")
    assert "Seed must be a whole number" in bands.messages()
    assert (bands.maps(), bands.query, bands.chosen("seed")) == (*before, "0")
    assert bands.type("Bin width (Da)", "0,5").chosen("bin_width") == "0.5"
    assert (bands.type("Bin width (Da)", "").maps(), bands.query) == before

    assert (len(bands.slide("k", 12).colours()), bands.chosen("k")) == (12, 12)
    bands.page.go_back()
    assert bands.settle().chosen("k") == int(bands.query["k"]) < 12


def test_a_dialog_forgets_what_was_abandoned_in_it(bands):
    size = bands.click("Library").click("Correct…").page.get_by_role("textbox", name="Pixel size")
    size.fill("77")
    bands.press("Escape").click("Correct…")
    assert size.input_value() == ""
    assert "gives no pixel size" in bands.click("Apply").text(".details")


def test_annotations_of_another_section_say_what_does_not_fit(bands, tmp_path):
    def square(name, left):
        ring = [[left, 0], [left + 2, 0], [left + 2, 0.4], [left, 0.4], [left, 0]]
        if name == "On":
            ring = [[x, 5 * y] for x, y in ring]
        geometry = {"type": "Polygon", "coordinates": [ring]}
        return {"type": "Feature", "geometry": geometry, "properties": {"name": name}}

    features = {"type": "FeatureCollection", "features": [square("On", 0), square("Off", 5)]}
    (tmp_path / "other.geojson").write_text(json.dumps(features))
    bands.choose("tab", "Regions").upload("Import regions…", tmp_path / "other.geojson")
    assert [row[:2] for row in bands.rows()] == [["On", "4"]]
    assert "Off the section, and left out: Off." in bands.messages()


def test_a_double_click_acts_once(bands):
    bands.select("Cluster 2").button("Keep as a region").dblclick()
    assert len(bands.settle().rows()) == 1


@pytest.mark.parametrize(
    ("address", "reason"),
    [("k=99", "from 2 to 20"), ("section=gone", "not in the library"), ("saved=gone", "deleted")],
)
def test_a_bad_link_says_why_and_offers_a_way_out(lab, open_screen, address, reason):
    screen = open_screen(f"{lab.server.url}?{address}")
    assert reason in screen.text("#panes-status")
    screen.click("Choose a section").tick("Synthetic").click("Open")
    assert len(screen.rows()) == 4

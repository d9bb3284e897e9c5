"""The pages can be read and used, also with many items, a keyboard or a poor network."""

import json
from itertools import pairwise
from urllib.parse import urlencode

import pytest
from axe_playwright_python.sync_playwright import Axe

from imsdash.figures.display import TOPICS


def test_twelve_pins_keep_their_names_and_differ(lab, open_screen):
    pins = "|".join(f"k={k}" for k in range(2, 14))
    screen = open_screen(f"{lab.url(lab.add())}&{urlencode({'pins': pins})}")
    names = screen.page.locator("#matrix-graph .ytick text")
    assert names.all_text_contents()[11:13] == ["K: log, cosine, k = 12", "L: log, cosine, k = 13"]
    tops = sorted(
        names.evaluate_all("(all) => all.map((name) => name.getBoundingClientRect().top)")
    )
    assert len(tops) == 17  # with the current and the standard rows that these data allow
    assert min(lower - upper for upper, lower in pairwise(tops)) >= 12


def test_the_library_is_searched_and_several_are_deleted_at_once(lab, open_screen):
    for name in ("kidney", "liver", "kidney"):
        lab.add(name)
    screen = open_screen(f"{lab.server.url}?page=sections").type("Search", "kidn")
    assert len(screen.rows(".shelves")) == 2
    screen.page.locator(".ag-header").get_by_role("checkbox").first.check()
    screen.settle().click("Delete…").click("Delete for good").type("Search", "")
    assert [row[1][:5] for row in screen.rows(".shelves")] == ["Synth", "liver"]


def test_a_model_is_renamed_and_the_view_says_which_is_applied(bands, lab, tmp_path):
    other = lab.add("other")
    bands.name("Cluster 1", "Muscle").click("Save").type("Name of the model", "First")
    bands.click("Library").choose("shelf", "Models").tick("First")
    bands.click("Rename…").type("Name", "Bands v2")
    (tmp_path / "copy.imsmodel").write_bytes(bands.download("Download"))
    assert len(bands.upload("Add a model file…", tmp_path / "copy.imsmodel").rows(".shelves")) == 2
    bands.click("Apply to a section…")
    bands.pick(bands.scope.get_by_role("textbox", name="Section"), other.name).click("Apply")
    assert "The classes of the model Bands v2" in bands.text("#panes")
    assert bands.tissues()[0] == "Muscle"
    bands.click("Evidence").click("Inside this method")
    assert not bands.button("A tree").is_visible()


def test_a_model_is_trained_from_regions(bands):
    bands.draw_region(0, 0, 5, 7).draw_region(10, 0, 11, 7).click("Library").click("Train a model…")
    bands.pick(bands.scope.get_by_role("textbox", name="Which is cancer?"), "Region 2")
    bands.type("Name of the model", "Taught").tick("Taught")
    assert "Classes: Region 1, Region 2." in bands.text(".details")


def test_a_tree_has_no_scale_bar_and_a_click_cuts_it(bands):
    bands.click("Evidence").click("Inside this method").click("A tree")
    assert bands.page.locator(".chart .scale-bar").count() == 0
    tree = bands.page.locator(".chart .nsewdrag").bounding_box()
    bands.page.mouse.move(tree["x"] + 40, tree["y"] + 5)
    bands.page.mouse.click(tree["x"] + 41, tree["y"] + 6, delay=100)
    assert bands.settle().query["k"] == "2"
    bands.click("Explore").select("Cluster 1").click("Split in two")
    bands.click("Evidence").click("Inside this method")
    assert not bands.button("A tree").is_visible()
    assert "The top of the tree" in bands.click("Take the split back").text()


def test_a_dropped_network_is_named_and_the_page_goes_on(bands):
    bands.page.context.set_offline(True)
    bands.control("transform").get_by_text("None").click()
    bands.page.get_by_text("The server does not answer").wait_for()
    assert "Stopped" not in bands.text()
    bands.page.context.set_offline(False)
    bands.page.get_by_text("The server does not answer").wait_for(state="hidden")
    assert "raw, cosine" in bands.settle().text("#panes")
    bands.problems.clear()  # the browser logs each failed request


def test_a_section_of_one_row_is_imported_and_shown(lab, open_screen, tmp_path):
    rows = [f"{x},1,{5 + 90 * (x > 300)},{7 + x % 5},{40 + x % 3}" for x in range(1, 601)]
    (tmp_path / "thin.csv").write_text("\n".join(["x,y,500.1,600.2,700.3", *rows]))
    screen = open_screen(f"{lab.server.url}?page=sections")
    screen.upload("Choose files…", tmp_path / "thin.csv").click("Looks right: open it")
    assert sum(int(row[2]) for row in screen.rows()) == 600


def test_a_held_key_writes_little_to_the_history(bands):
    bands.page.evaluate("""() => {
        window.writes = 0;
        for (const name of ["pushState", "replaceState"]) {
            const plain = history[name].bind(history);
            history[name] = (...given) => { window.writes++; plain(...given); };
        }
        window.started = performance.now();
    }""")
    bands.slide("pca", 40).slide("pca", 2)
    writes, milliseconds = bands.page.evaluate("[writes, performance.now() - started]")
    assert writes <= milliseconds / 100  # Safari allows 100 in 10 seconds
    assert bands.query["pca"] == "2"


def test_the_keyboard_alone_marks_a_cluster(bands):
    def tab_to(text):
        for _ in range(80):
            bands.page.keyboard.press("Tab")
            if bands.page.evaluate("document.activeElement.textContent") == text:
                return
        pytest.fail(f"Tab never reaches {text}.")

    tab_to("Cluster 1")
    bands.press("ArrowDown").press("Space")
    tab_to("Mark as cancer")
    assert bands.press("Enter").tissues() == ["Cluster 1", "Cancer", "Cluster 3"]
    bands.control("distance").locator(":checked").focus()
    assert bands.press("ArrowLeft").query["distance"] == "euclidean"


def test_explore_fits_the_window_and_gives_the_tissue_the_space(screen):
    fits = """(box) => box.scrollHeight <= box.clientHeight + 1
        && box.scrollWidth <= box.clientWidth + 1"""
    for width, height in ((1920, 1080), (1366, 768)):
        screen.page.set_viewport_size({"width": width, "height": height})
        screen.settle()
        for selector in ("html", "main", ".heatmap > .stage"):
            assert screen.page.locator(selector).evaluate(fits), (selector, width)
        boxes = [image.bounding_box() for image in screen.page.locator("#panes img").all()]
        assert sum(box["width"] * box["height"] for box in boxes) > 0.25 * width * height
    small = boxes[0]["width"]
    screen.click("Fill the window with map 1")
    assert screen.page.locator("#left-stage img").bounding_box()["width"] > 1.5 * small


def test_axe_finds_nothing_serious(lab, open_screen):
    screen, faults = open_screen(lab.url(lab.add())).click("More"), {}

    def check(name):
        for fault in Axe().run(screen.page).response["violations"]:
            if fault["impact"] in ("serious", "critical"):
                faults[fault["id"]] = (name, [node["html"][:200] for node in fault["nodes"][:3]])

    screen.click_at("left", 1, 1)
    check("selection")
    for button in ("Save", "Export", "Add a stain…", "Rows…"):
        screen.click(button)
        check(button)
        screen.click("Close")
    screen.choose("tab", "Tissues")
    for button in ("Explore", "Ions", "Evidence", *list(TOPICS.values())[:5], "Library"):
        screen.click(button)
        check(button)
    assert not faults, json.dumps(faults, indent=1)

"""Whole jobs in Chromium. Any console error or request to another origin fails them."""

import json
import re

import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from scipy import ndimage

import imsdash
from imsdash.figures.display import TOPICS
from imsdash.synthetic.stain import demo_stain
from tests.support import imzml
from tests.support.browser import Screen
from tests.support.sections import ROOT
from tests.support.server import Server

NAME = "dialog input[name=name]"


def middle_of(demo, tissue):
    depth = ndimage.distance_transform_edt(demo.section.grid.picture(demo.truth == tissue))
    return np.unravel_index(depth.argmax(), depth.shape)[::-1]


def test_each_control_a_mark_a_cell_and_a_reload(screen, demo):
    assert "Synthetic data" in screen.text("header")
    seen = [screen.maps()]
    steps = [
        ("normalisation", "PIC"), ("transform", "None"), ("distance", "Euclidean"),
        ("transform", "Binary"), ("pca_use", "Signs"), ("pca_use", "Components"),
    ]  # fmt: skip
    for step in steps:
        screen.choose(*step)
        seen.append(screen.maps())
        assert len(seen[-1]) == 3
        assert seen[-1] != seen[-2]
    screen.type("#box-k input[type=number]", 5)
    assert screen.page.locator(".legend tr").count() == 5
    screen.click("Cancer is marked as cancer; click to unmark")
    assert len(screen.maps()) == 1
    screen.click_at("maps-0", *middle_of(demo, 4))
    assert "matches your mark (100%)" in screen.text()
    screen.page.mouse.move(*screen.place("maps-1", *middle_of(demo, 4)), steps=3)
    screen.page.locator("#readout", has_text=re.compile(r"Cancer\s+Distance")).wait_for()
    screen.choose("measure", "Jaccard distance")
    screen.click("Pin current")
    screen.click("Remove raw, cosine")
    screen.page.locator("button.cell").first.click()
    assert len(screen.settle().maps("dialog")) == 3
    assert "Where they differ" in screen.text("dialog")
    before = screen.maps(), screen.maps("dialog"), screen.text(), screen.query
    screen.page.reload()
    assert (screen.settle().maps(), screen.maps("dialog"), screen.text(), screen.query) == before
    screen.page.go_back()
    assert not screen.settle().page.locator("dialog[open]").count()


def test_one_zoom_serves_all_maps_and_survives_a_change(screen):
    def ranges():
        found = screen.page.locator(".maps .drawn").evaluate_all(
            "(all) => all.map((n) => n.layout.xaxis.range)"
        )
        assert np.ptp(found, axis=0).max() < 0.5
        return np.array(found[0])

    whole = ranges()
    screen.click("Zoom in")
    screen.drag("maps-1", (70, 60), (60, 60))
    zoomed = ranges()
    assert np.ptp(zoomed) == pytest.approx(np.ptp(whole) / 2, abs=1)
    assert zoomed.mean() == pytest.approx(whole.mean() + 10, abs=1)
    assert screen.text(".scale") == "1 mm"
    screen.choose("transform", "Binary")
    screen.page.reload()
    screen.settle()
    np.testing.assert_allclose(ranges(), zoomed, atol=0.5)


def test_a_dragged_slider_ends_on_its_last_value(screen):
    screen.page.locator("#box-k [role=slider]").focus()
    for _ in range(10):
        screen.page.keyboard.press("ArrowRight")
    screen.page.wait_for_url("**k=14*")
    assert screen.settle().page.locator(".legend tr").count() == 14
    assert screen.page.locator("#box-k input[type=number]").input_value() == "14"


def test_a_pathologists_whole_job(screen, server, demo, tmp_path):
    image, truth = demo_stain(demo)
    image.save(tmp_path / "stain.png")
    screen.click("Align the stain…")
    screen.upload("Replace…", tmp_path / "stain.png")
    screen.click("Flip")
    for x, y in ((200, 200), (900, 300), (500, 800), (800, 700)):
        screen.click_at("stain", x, y)
        screen.click_at("stain-section", *(truth @ (x, y, 1))[:2])
    overlap, error = re.search(
        r"overlap by (\d+)%.*4 landmarks: ([\d.]+)", screen.text("dialog")
    ).groups()
    assert (int(overlap) > 90, float(error) < 0.5) == (True, True)
    screen.click("Done")
    assert len(screen.maps()) == 6

    screen.click("Edit Cluster 2")
    screen.click("Leave out")
    screen.click("Edit Cluster 1")
    screen.type(NAME, "<b>x</b>")
    assert re.search("Left out: 3,3.*<b>x</b>", screen.text(".legend"))

    screen.click("Regions (1)")
    screen.click("Draw")
    screen.drag("maps-0", (29.5, 29.5), (49.5, 29.5), (49.5, 49.5), (29.5, 49.5))
    screen.type(NAME, "=1+1")
    assert re.search(r"=1\+1 [34]\d\d px", screen.text(".legend"))
    screen.click("Edit =1+1")
    screen.click("Delete")
    screen.click("Undo")
    screen.click("Add regions")
    assert "annotated regions" in screen.text("#panel-matrix")

    screen.click("Markers of =1+1")
    screen.choose("group", "Cancer")
    peak = screen.page.locator("#panel-markers th button").nth(3).inner_text()
    screen.click(peak)
    assert f"m/z {peak}" in screen.text("#panel-ion-image")
    screen.click_at("ion-image-0", *middle_of(demo, 4))
    assert "Pixel x =" in screen.text("#panel-spectra")
    screen.type("#set-mz", "1296,685")
    columns = imsdash.peaks(demo.section)["mz"]  # on the slide's own calibration, which is off
    calibrant = min(columns, key=lambda mz: abs(mz - 1296.685))
    assert f"m/z {calibrant:.3f}" in screen.text("#panel-ion-image")

    screen.click("Quality")
    assert "1296.685 drifts" in screen.text()
    screen.click("Explore")
    for name, transform in (("../a", "Log"), ("Second", "Binary")):
        screen.choose("transform", transform)
        screen.click("Save")
        screen.type(NAME, name)
        screen.click("Close")
    screen.click("Export")
    assert screen.download("PDF").startswith(b"%PDF")
    assert b"&lt;b&gt;x&lt;/b&gt;" in screen.download("report.html")
    assert len(json.loads(screen.download("outlines.geojson"))["features"]) == 6

    server.kill()
    server.start()
    screen.page.goto(server.url)
    screen.settle().click("Present")
    for title in ("../a (1 of 2)", "Second (2 of 2)"):
        screen.page.keyboard.press("ArrowRight")
        assert title in screen.settle().text("header")
    assert (screen.query["transform"], len(screen.maps())) == ("binary", 6)


def test_upload_in_slices_resumes_after_a_reload(screen, tmp_path):
    path = imzml.write(
        tmp_path / "p.imzML", imzml.profiles(300)[1], continuous=True, content=imzml.PROFILE
    )
    files, offsets, page = (path, path.with_suffix(".ibd")), [], screen.page
    page.on(
        "request",
        lambda each: each.method == "PUT" and offsets.append(int(each.url.split("=")[1]) >> 23),
    )
    screen.choose("transform", "Binary")
    screen.click("Sections")
    page.route("**offset=16777216", lambda _: None)
    with page.expect_request("**offset=16777216"), page.expect_file_chooser() as chooser:
        screen.button("Choose files…").click()
        chooser.value.set_files(files)
    page.reload()
    page.unroute_all(behavior="ignoreErrors")
    screen.settle().upload("Choose files…", *files)
    page.get_by_text("p is imported").wait_for()
    assert offsets == [0, 1, 2, 2]
    screen.click("Correct…")
    assert "One spectrum before" in screen.text("dialog")
    screen.type("input[name=pixel_size]", 20)
    screen.click("Looks right: open it")
    assert screen.text(".scale") == "200 µm"
    screen.choose("section", "Synthetic ovarian demo")
    assert (len(screen.maps()), screen.query["transform"]) == (3, "binary")


def test_a_dropped_file_is_imported(screen):
    drop = """(text) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([text], "dropped.csv"));
        document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
    }"""
    screen.page.evaluate(drop, (ROOT / "data/synthetic_long.csv").read_text())
    screen.page.get_by_text("dropped is imported").wait_for()
    screen.page.get_by_role("button", name="Delete").last.click()
    screen.settle().click("Delete for good")
    assert "Library: 1 section" in screen.text()


def test_methods_page_sets_k_and_long_work_can_be_cancelled(screen):
    screen.click("Methods")
    screen.click("k = 6")
    screen.click("Use k = 4")
    screen.choose("topic", "Inside this method")
    screen.click("A tree")
    cuts = json.loads(screen.page.locator("[data-key=method-0]").get_attribute("data-plot"))[
        "meta"
    ]["cuts"]
    tree = screen.page.locator("[data-key=method-0] .nsewdrag").bounding_box()
    low, high = screen.page.locator("[data-key=method-0] .drawn").evaluate(
        "(n) => n.layout.yaxis.range"
    )
    screen.page.mouse.click(
        tree["x"] + 30,
        tree["y"] + tree["height"] * (high - np.mean(cuts[-3:-1])) / (high - low),
        delay=80,
    )
    assert screen.settle().query["k"] == "3"
    screen.page.get_by_text("How good?").click()
    screen.button("Cancel", "#panel-goodness").click()
    assert "Cancelled" in screen.settle().text()


def test_says_when_the_server_is_away_and_goes_on(screen, server):
    server.kill()
    screen.page.get_by_text("Binary", exact=True).click()
    screen.page.get_by_text("The server does not answer").wait_for()
    server.start()
    assert "binary, cosine" in screen.settle().text(".maps")
    screen.problems.clear()  # the browser logs each refused connection


def test_sign_in_under_a_prefix(browser, data_dir):
    with Server(
        data_dir, "--prefix", "/lab/ims", env={"IMSDASH_PASSWORD": "a long password"}
    ) as server:
        screen = Screen(browser, f"{server.url}lab/ims/?k=5")
        screen.type("input[name=secret]", "a long password")
        assert screen.page.locator(".legend tr").count() == 5
        screen.click("Sections")
        screen.upload("Choose files…", ROOT / "data/synthetic_long.csv")
        screen.page.get_by_text("is imported").wait_for()
        screen.button("Sign out").click()
        screen.page.get_by_role("button", name="Sign in").wait_for()
        assert screen.problems == []
        screen.page.close()


def test_keyboard_alone_marks_a_cluster(screen):
    keys = screen.page.keyboard
    for _ in range(60):
        keys.press("Tab")
        if screen.page.evaluate("document.activeElement.ariaLabel") == "Mark Cluster 3 as cancer":
            break
    keys.press("Enter")
    screen.settle()
    assert screen.page.evaluate("document.activeElement.ariaLabel").startswith("Cancer is marked")
    for control, presses in (
        ("transform", ["ArrowLeft"]),
        ("measure", ["Enter", "ArrowDown", "Enter"]),
    ):
        screen.page.locator(f"#box-{control} :is(:checked, button)").focus()
        for key in presses:
            keys.press(key)
            screen.settle()
    assert (screen.query["transform"], screen.query["measure"]) == ("binary", "prediction_strength")


def test_pages_fit_and_axe_finds_nothing_serious(screen):
    start, page = screen.page.url, screen.page
    for width, height in ((1920, 1080), (1366, 768)):
        page.set_viewport_size({"width": width, "height": height})
        screen.settle()
        for selector in ("html", "main", ".heatmap"):
            assert page.locator(selector).evaluate(
                "(n) => n.scrollHeight <= n.clientHeight + 1 && n.scrollWidth <= n.clientWidth + 1"
            )
    views = ["tab=regions", "page=markers", "page=quality", "page=sections", "k=99", "present=0"]
    views += [f"page=methods&topic={each}" for each in TOPICS]
    views += [f"dialog={each}" for each in ("save", "export", "stain", "cluster&item=1")]
    faults = {}
    for view in views:
        page.evaluate(
            "(url) => { history.pushState(null, '', url); dispatchEvent(new Event('popstate')); }",
            f"{start}&{view}",
        )
        page.locator("aside details").evaluate("(n) => (n.open = true)")
        for each in Axe().run(screen.settle().page).response["violations"]:
            if each["impact"] in ("serious", "critical"):
                faults[each["id"]] = (view, [node["html"][:150] for node in each["nodes"][:3]])
    assert not faults, json.dumps(faults, indent=1)


def test_a_typo_costs_nothing(screen):
    before = screen.maps(), screen.query
    screen.page.locator("#box-k input[type=number]").fill("")
    screen.page.wait_for_timeout(1200)
    assert (screen.settle().maps(), screen.query) == before
    screen.page.get_by_text("More", exact=True).click()
    screen.type("#set-seed", "x")
    assert "Seed must be a whole number" in screen.text("#message")
    assert (screen.settle().maps(), screen.query) == before
    screen.type("#set-without_mz", "99999,5")
    assert "no peak at m/z 99999.5" in screen.text(".legend")
    assert screen.page.locator("#message").is_hidden()

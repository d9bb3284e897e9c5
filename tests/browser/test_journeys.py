"""Whole jobs in Chromium. Any console error or request to another origin fails them."""

import json
import re

import numpy as np
import pytest
from scipy import ndimage

import imsdash
from imsdash.figures.display import TOPICS
from imsdash.synthetic.stain import demo_stain
from tests.support import imzml
from tests.support.browser import Screen
from tests.support.sections import ROOT
from tests.support.server import Server

DIALOG = "[role=dialog]"
ALL_IN_VIEW = """(images) => images.every((image) => {
    const [own, pane] = [image, image.closest(".stage")].map((box) => box.getBoundingClientRect());
    return own.width > 50 && own.right <= pane.right + 2 && own.bottom <= pane.bottom + 2;
})"""


def middle_of(demo, tissue):
    depth = ndimage.distance_transform_edt(demo.section.grid.picture(demo.truth == tissue))
    return [int(place) for place in np.unravel_index(depth.argmax(), depth.shape)[::-1]]


def test_each_control_a_mark_a_cell_and_a_reload(screen, demo):
    assert "Synthetic data" in screen.text("header")
    for change, *arguments in (
        (screen.choose, "normalisation", "PIC"),
        (screen.choose, "transform", "None"),
        (screen.choose, "distance", "Euclidean"),
        (screen.choose, "transform", "Binary"),
        (screen.slide, "pca", 3),
        (screen.choose, "method", "Signs", "pca"),
        (screen.choose, "method", "Scores", "pca"),
        (screen.slide, "k", 5),
    ):
        before = screen.maps()
        assert change(*arguments).maps() != before
    assert len(screen.rows()) == 5
    screen.page.get_by_role("button", name="Cancer mark:").click()
    assert [screen.settle().chosen(pane) for pane in ("middle", "right")] == [
        "Stain",
        "Colour overview",
    ]
    screen.click_at("left", *middle_of(demo, 4)).click("Mark as cancer")
    assert "matches your mark (100%)" in screen.text()
    screen.page.mouse.move(*screen.place("middle", *middle_of(demo, 4)), steps=3)
    screen.page.locator("#readout", has_text=re.compile(r"Cancer\s+Unlike cancer")).wait_for()

    screen.choose("right", "How clear-cut?").choose("measure", "Jaccard distance")
    screen.click("Pin current").click("Rows…").page.get_by_label("raw, cosine").uncheck()
    assert "raw, cosine" not in screen.click("Apply").text(".matrix")
    cells = screen.page.locator("#matrix-graph .nsewdrag").bounding_box()
    screen.page.mouse.click(cells["x"] + cells["width"] * 0.13, cells["y"] + 5, delay=100)
    assert len(screen.settle().maps(DIALOG)) == 3
    assert "Where they differ" in screen.text(DIALOG)
    assert screen.download("CSV").startswith("\ufeffx,y,Current settings".encode())
    screen.click("Close")
    before = screen.maps(), screen.text(), screen.query
    assert (screen.reload().maps(), screen.text(), screen.query) == before


def test_one_zoom_serves_all_maps_and_survives_a_change(screen):
    def view():
        """Return how wide the picture is drawn, and where it lies in its pane."""
        found = screen.page.locator("#panes .leaflet-image-layer").evaluate_all("""(images) =>
            images.map((image) => {
                const own = image.getBoundingClientRect();
                const pane = image.closest(".stage").getBoundingClientRect();
                return [own.width, own.left + own.width / 2 - pane.left];
            })""")
        assert np.ptp(found, axis=0).max() <= 2
        return np.array(found[0])

    whole = view()
    screen.click("Zoom in").drag("middle", (70, 60), (60, 60))
    zoomed = view()
    assert zoomed == pytest.approx([2 * whole[0], whole[1] - 10 * zoomed[0] / 142], abs=3)
    assert screen.text(".scale-bar") == "1 mm"
    screen.choose("transform", "Binary").page.wait_for_url("**#zoom=*")
    screen.reload()
    assert view() == pytest.approx(zoomed, abs=5)
    screen.click("Show all")
    assert view() == pytest.approx(whole, abs=2)


def test_a_pathologists_whole_job(screen, server, demo, tmp_path):
    image, truth = demo_stain(demo)
    image.save(tmp_path / "stain.png")
    screen.click("Align the stain…").upload("Replace…", tmp_path / "stain.png").click("Flip")
    for x, y in ((200, 200), (900, 300), (500, 800), (800, 700)):
        screen.page.mouse.dblclick(*screen.place("stain-alone", x - 0.5, y - 0.5))
        screen.settle().page.mouse.dblclick(
            *screen.place("stain-section", *(truth @ (x, y, 1))[:2])
        )
        screen.settle()
    fit = re.search(r"overlap by (\d+)%.*4 landmarks: ([\d.]+)", screen.text(DIALOG))
    assert (int(fit[1]) > 90, float(fit[2]) < 0.5) == (True, True)
    screen.click("Done")
    assert screen.page.locator("#left-stage .leaflet-tile-loaded").count()

    screen.select("Cluster 2").click("Leave out").name("Cluster 1", "<b>x</b>")
    assert "Left out: 3,3" in screen.text("#prompt")
    assert screen.tissues()[0] == "<b>x</b>"
    screen.draw_region(30, 30, 49, 49).select("Region 1", "Regions").type("Name", "=1+1")
    assert re.match(r"=1\+1 region · [34]\d\d pixels", screen.text("#selection-title"))
    screen.click("Delete").press("Control+z")
    screen.click("Rows…").page.get_by_label("The annotated regions").check()
    assert "annotated regions" in screen.click("Apply").text(".matrix")

    screen.select("=1+1", "Regions").click("Markers")
    assert screen.chosen("group") == "Region: =1+1"
    peak = screen.choose("group", "Cancer").rows(".markers")[3][0]
    screen.row(peak).click()
    assert f"m/z {peak}" in screen.settle().text(".ion-image")
    assert "Pixel x =" in screen.click_at("ion-image-0", *middle_of(demo, 4)).text(".spectra")
    columns = imsdash.peaks(demo.section)["mz"]  # on the slide's own calibration, which is off
    calibrant = min(columns, key=lambda mz: abs(mz - 1296.685))
    assert f"m/z {calibrant:.3f}" in screen.type("m/z", "1296,685").text(".ion-image")

    assert "1296.685 drifts" in screen.click("Evidence").text()
    screen.click("Explore").save("../a").choose("transform", "Binary").save("Second")
    screen.click("Export")
    assert screen.download("PDF").startswith(b"%PDF")
    assert b"&lt;b&gt;x&lt;/b&gt;" in screen.download("report.html")
    assert len(json.loads(screen.download("outlines.geojson"))["features"]) == 6

    screen.page.goto("about:blank")
    server.kill()
    server.start()
    screen.page.goto(server.url)
    screen.settle().click("Present")
    for title in ("../a (saved, 1 of 2)", "Second (saved, 2 of 2)"):
        assert title in screen.press("ArrowRight").text("header")
    assert (screen.query["transform"], screen.query["stain"]) == ("binary", "50")


def test_upload_in_slices_resumes_after_a_reload(screen, tmp_path):
    spectra = imzml.profiles(300)[1]
    path = imzml.write(tmp_path / "p.imzML", spectra, continuous=True, content=imzml.PROFILE)
    files, offsets, page = (path, path.with_suffix(".ibd")), [], screen.page
    page.on(
        "request",
        lambda sent: sent.method == "PUT" and offsets.append(int(sent.url.split("=")[1]) >> 23),
    )
    screen.choose("transform", "Binary").click("Library")
    page.route("**offset=16777216", lambda _: None)
    with page.expect_request("**offset=16777216"):
        screen.start_upload("Choose files…", *files)
    page.reload()
    page.unroute_all(behavior="ignoreErrors")
    screen.settle().upload("Choose files…", *files)
    assert offsets == [0, 1, 2, 2]
    screen.click("Correct…").page.get_by_role("textbox", name="Pixel size").fill("20")
    screen.click("Apply").click("Discard them…").click("Discard for good")
    assert "Discard" not in screen.text(".details")
    assert screen.click("Looks right: open it").text(".scale-bar").endswith("00 µm")
    assert screen.choose("section", "Synthetic ovarian demo").query["transform"] == "binary"


def test_every_topic_is_drawn_and_long_work_can_be_cancelled(screen):
    screen.click("Evidence").button("How good?").click()
    screen.button("Cancel").click()
    assert "Stopped" in screen.settle().text()
    for topic in TOPICS.values():
        screen.click(topic)
        assert screen.page.locator(".figure h2").count()
        assert not screen.page.locator(".problem").count()
        assert screen.page.locator(".leaflet-image-layer").evaluate_all(ALL_IN_VIEW), topic
    assert screen.click("How many clusters?").click("k = 6").query["k"] == "6"
    assert screen.click("Use k = 4").chosen("k") == 4


def test_sign_in_under_a_prefix(browser, data_dir):
    environment = {"IMSDASH_PASSWORD": "a long password"}
    with Server(data_dir, "--prefix", "/lab/ims", env=environment) as server:
        screen = Screen(browser, f"{server.url}lab/ims/?k=5&stain=40")
        screen.page.get_by_label("Password").fill("a long password")
        screen.button("Sign in").click()
        screen.page.wait_for_url("**section=*")
        assert len(screen.settle().rows()) == 5
        screen.click("Library").upload("Choose files…", ROOT / "data/synthetic_long.csv")
        assert screen.button("Looks right: open it").is_visible()
        assert screen.problems == []
        screen.button("Sign out").click()
        screen.page.get_by_role("button", name="Sign in").wait_for()
        screen.page.close()

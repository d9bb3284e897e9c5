"""Nothing that a user makes is lost."""

import re

from PIL import Image

from tests.support.library import write_bands
from tests.support.sections import ROOT


def write_stain(path, colour="purple"):
    image = Image.new("RGB", (160, 120), "white")
    image.paste(colour, (20, 20, 140, 100))
    image.save(path)
    return path


def test_names_and_the_mark_are_there_in_a_new_tab_and_after_a_restart(screen, server, open_screen):
    screen.name("Cluster 1", "Stroma")
    screen.select("Cluster 3").click("Mark as cancer")
    screen.page.close()
    server.kill()
    server.start()
    other = open_screen(server.url)
    assert other.tissues() == ["Stroma", "Cluster 2", "Cancer", "Cluster 4"]
    other.click("Library").click("Open")
    assert other.tissues() == ["Stroma", "Cluster 2", "Cancer", "Cluster 4"]


def test_naming_one_tissue_never_touches_another(bands):
    bands.name("Cluster 1", "Background").click("Leave out")
    bands.slide("k", 2).name("Cluster 1", "Muscle")
    bands.click("Left out: Background ×").slide("k", 3)
    assert bands.tissues() == ["Background", "Muscle", "Cluster 3"]


def test_a_typed_name_is_kept_when_another_button_is_pressed(bands):
    bands.select("Cluster 1").page.get_by_role("textbox", name="Name").fill("Glass")
    bands.click("Leave out")
    assert "Left out: Glass" in bands.text("#prompt")


def test_a_study_and_its_saved_analysis_survive_losing_a_member(lab, open_screen):
    first, second, third = (lab.add(name) for name in ("first", "second", "third"))
    screen = open_screen(lab.url(first)).click("Library")
    screen.tick(first.name, second.name, third.name).click("Make a study…")
    screen.type("Name of the study", "Three").draw_region(0, 0, 2, 2).save("Joint")
    screen.click("Library").tick(third.name).click("Delete…")
    assert "The study Three goes on with 2 sections" in screen.text("[role=dialog]")
    assert "Joint" in screen.text("[role=dialog]")
    screen.click("Delete for good").choose("shelf", "Saved analyses")
    screen.tick("Joint").click("Open")
    assert "lost 1 deleted section" in screen.text("#banner")
    assert screen.choose("tab", "Regions").rows()[0][:2] == ["Region 1", "9"]


def test_a_stain_goes_to_its_own_section_and_moves_nobody(bands, lab, tmp_path):
    first, second, held = lab.workspace.library.sections.all()[-1], lab.add("second"), []
    bands.reload().page.route("**/uploads/*", lambda route: held.append(route))
    bands.click("Add a stain…").start_upload("Choose an image…", write_stain(tmp_path / "s.png"))
    bands.page.get_by_text("Uploading").wait_for()
    bands.button("Close").click()
    bands.control("section").click()
    bands.page.get_by_role("option", name=second.name).click()
    bands.page.wait_for_url(f"**{second.id}*")
    bands.button("Export").click()
    held[0].continue_()
    bands.page.get_by_text(f"is now the stain of {first.name}").wait_for()
    assert (bands.settle().query["section"], bands.text("[role=dialog] h2")) == (
        second.id,
        "Export",
    )
    assert [bool(lab.workspace.open(record.id).slide) for record in (first, second)] == [
        True,
        False,
    ]


def test_a_finished_upload_leaves_the_user_in_their_dialog(bands):
    drop = """(text) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([text], "dropped.csv"));
        document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
    }"""
    name = bands.click("Save").page.get_by_role("textbox", name="Name of the analysis")
    name.fill("half typed")
    bands.page.evaluate(drop, (ROOT / "data/synthetic_long.csv").read_text())
    bands.page.get_by_text("Importing 1 section").wait_for()
    assert (bands.settle().query.get("page"), name.input_value()) == (None, "half typed")
    bands.click("Close").click("Library")
    assert "New: check it" in bands.row("dropped").inner_text()


def test_undo_keeps_to_its_own_kind_and_survives_a_reload(bands, tmp_path):
    bands.draw_region(0, 0, 2, 2).click("Add a stain…")
    bands.upload("Choose an image…", write_stain(tmp_path / "s.png")).click("Flip")
    for _ in range(3):
        bands.press("Control+z")
    assert "Choose an image" in bands.text("[role=dialog]")
    assert bands.reload().rows()[0][0] == "Region 1"
    assert bands.click("Undo adding the region Region 1").rows() == []
    assert bands.reload().click("Redo adding the region Region 1").rows()[0][0] == "Region 1"


def test_removing_a_stain_or_a_saved_analysis_asks_first(bands, tmp_path):
    bands.click("Add a stain…").upload("Choose an image…", write_stain(tmp_path / "s.png"))
    bands.click("Done").save("With stain").click("Align the stain…").click("Remove…")
    assert "(With stain) will open without it" in bands.text("[role=dialog]")
    bands.click("Keep it").click("Align the stain…").click("Remove…").click("Remove for good")
    assert bands.button("Add a stain…").is_visible()
    bands.click("Library").choose("shelf", "Saved analyses").tick("With stain").click("Delete…")
    assert len(bands.click("Keep it").rows(".shelves")) == 1
    assert bands.click("Delete…").click("Delete for good").rows(".shelves") == []


def test_a_saved_state_says_so_and_presenting_ends_in_the_present(bands):
    bands.draw_region(0, 0, 2, 2).save("One region").draw_region(6, 0, 8, 2)
    before = bands.query
    bands.click("Present").press("ArrowRight")
    assert "One region (saved, 1 of 1)" in bands.text("header")
    assert len(bands.rows()) == 1
    assert (bands.press("Escape").query, len(bands.rows())) == (before, 2)

    bands.slide("k", 2).click("Save").click("One region")
    assert re.search("Saved analysis “One region”", bands.text("#banner"))
    assert not bands.button("Draw a region").is_visible()
    assert "You have changed its settings" in bands.slide("k", 4).text("#banner")
    assert bands.click("Back to the present").chosen("k") == 2
    assert len(bands.draw_region(9, 5, 11, 7).rows()) == 3


def test_ignored_and_repeated_files_get_a_message(bands, lab, tmp_path):
    known = lab.workspace.library.sections.all()[-1]
    again = tmp_path / "again.csv"
    again.write_bytes((lab.server.folder.parent / f"{known.name}.csv").read_bytes())
    files = again, write_bands(tmp_path / "new.csv", 999), write_stain(tmp_path / "photo.png")
    bands.click("Library").upload("Choose files…", *files)
    assert f"again.csv holds the same data as {known.name}" in bands.text(".imports")
    assert "Not imported, as not part of a section: photo.png" in bands.text(".imports")
    assert len(bands.rows(".shelves")) == 3
    bands.upload("Choose files…", write_bands(tmp_path / "newer.csv", 998))
    assert bands.text(".details h2") == "Just imported: newer"

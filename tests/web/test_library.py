"""Uploads, imports and models on the Sections page."""

import json
import re
import shutil

import pytest

import imsdash
from tests.support import imzml
from tests.support.sections import ROOT
from tests.support.server import Tab, pictures

EXAMPLE = ROOT / "data/synthetic_wide.csv"


def add(site, tab, *paths):
    assert tab.act("import-upload", upload=tab.upload(*paths)) == ""
    tab.imported()
    return site.workspace.library.entries()[-1]


def test_an_upload_resumes_and_takes_each_slice_once(site, tab):
    client, data = tab.client, EXAMPLE.read_bytes()
    upload = client.post("/uploads", json=[["scans/a.csv", len(data)]]).json["upload"]
    for offset, expected in ((0, 100), (0, 100), (300, 100), (100, 200)):
        reply = client.put(f"/uploads/{upload}?offset={offset}", data=data[offset : offset + 100])
        assert reply.json["offset"] == expected
    assert "not complete" in tab.act("import-upload", upload=upload)
    client.put(
        f"/uploads/{upload}?offset={client.get(f'/uploads/{upload}').json['offset']}",
        data=data[200:] + b"more",
    )
    assert (site.workspace.uploads.files(upload) / "scans/a.csv").read_bytes() == data


@pytest.mark.parametrize(
    "files", [[["../a", 1]], [["/a", 1]], [["a", -1]], [["a", 10**13]], [["a", 1], ["A", 1]], 3, []]
)
def test_bad_uploads_are_refused(tab, data_dir, files):
    assert tab.client.post("/uploads", json=files).status_code == 400
    assert not list((data_dir / "uploads").iterdir())


def test_import_correct_rename_and_delete(site, tab, data_dir):
    entry = add(site, tab, EXAMPLE)
    assert re.search(
        "36 pixels.*no pixel size.*peak lists.*own list of 6 peaks.*1296.685", tab.text("library")
    )
    assert (
        tab.act("correct", section=entry.id, was="", pixel_size="12,5", calibrants="1570.677") == ""
    )
    tab.act("accept-import", section=entry.id)
    assert "0.00250 mm²" in tab.text()
    assert tab.query["calibrants"] == "1570.677"
    assert not list((data_dir / "uploads").iterdir())
    assert tab.act("rename", section=entry.id, was=entry.name, name="One") == ""
    assert "Someone else" in tab.act("rename", section=entry.id, was=entry.name, name="Two")
    assert add(site, tab, EXAMPLE).name == "One"  # the same data are stored once
    tab.act("delete-section", section=entry.id)
    assert (
        len(site.workspace.library.entries()) == len(list((data_dir / "sections").iterdir())) == 1
    )
    log = [json.loads(line)["action"] for line in (data_dir / "audit.log").read_text().splitlines()]
    assert log == ["import", "import", "delete"]


def test_profile_preview_and_reading_again(site, tab, tmp_path):
    path = imzml.write(
        tmp_path / "p.imzML", imzml.profiles(6)[1], continuous=True, content=imzml.PROFILE
    )
    entry = add(site, tab, path, path.with_suffix(".ibd"))
    counts = []
    for snr in (5, 80):
        tab.act("correct", section=entry.id, was="", snr=snr, preview="yes")
        tab.go(dialog="section")
        counts.append(int(re.search(r"After: (\d+)", tab.text("dialog"))[1]))
    assert counts[0] > counts[1] > 0
    tab.act("correct", section=entry.id, was="", snr=80)
    assert "signal to noise of 80" in tab.imported()
    assert site.workspace.library.entry(entry.id).summary["peaks"] < entry.summary["peaks"]


def test_a_bad_file_is_named_and_adds_nothing(site, tab, tmp_path):
    path = imzml.write(tmp_path / "alone.imzML", [((1, 1), [100], [1])])
    assert add(site, tab, path).name == "Synthetic ovarian demo"
    assert "alone.imzML: It needs alone.ibd" in tab.text("library")


def test_cancelling_an_import_leaves_nothing(site, tab, tmp_path, data_dir):
    path = imzml.write(
        tmp_path / "p.imzML", imzml.profiles(1500)[1], continuous=True, content=imzml.PROFILE
    )
    site.workspace.imports.start_upload(tab.upload(path, path.with_suffix(".ibd")))
    tab.act("dismiss-import", id=site.workspace.imports.pending()[0].id)
    assert "Library: 1 section" in tab.imported()
    assert [each for each in (data_dir / "work").iterdir() if each.is_dir()] == []


def test_only_the_named_folder_opens_in_place(make_site, tmp_path):
    (folder := tmp_path / "scans").mkdir()
    shutil.copy(EXAMPLE, folder / "inside.csv")
    (folder / "link.csv").symlink_to(shutil.copy(EXAMPLE, tmp_path / "outside.csv"))
    tab = Tab(make_site(import_dir=str(folder)).app.server.test_client())
    for path in ("../outside.csv", str(tmp_path / "outside.csv"), "link.csv"):
        assert "not in the server's import folder" in tab.act("import-offered", path=path)
    assert tab.act("import-offered", path="inside.csv") == ""
    assert "inside is imported" in tab.imported()
    assert (folder / "inside.csv").read_bytes() == EXAMPLE.read_bytes()


def test_an_empty_library_opens_on_the_sections_page(tab):
    tab.act("delete-section", section=tab.query["section"])
    assert tab.go(whole=True)["page"] == "sections"
    tab.act("add-demo")
    assert len(pictures(tab.go(whole=True))) == 3


def test_study_then_model_then_new_section(site, tab, tmp_path):
    ids = []
    for seed in (1, 2, 3):
        imsdash.write_h5ad(imsdash.demo(3000, seed).section, path := tmp_path / f"p{seed}.h5ad")
        ids.append(add(site, tab, path).id)
    tab.go(whole=True, section=".".join(ids[:2]), tab="sections")
    assert re.search(r"p1 \(synthetic\) \d+% [\d.]+ mm².*p2", tab.text())
    tab.act("mark", cluster=4)
    for panel in ("matrix", "markers", "signal"):
        assert tab.ask(panel)["problem"] == ""
    tab.act("save-model", name="Two patients")
    model = tab.query["item"]
    assert len(pictures(tab.go(whole=True, section=ids[2], model=model))) == 3
    assert "Cancer" in tab.text()
    for panel in (
        "matrix",
        "markers",
        "ion-image",
        "calibrants",
        "goodness",
        "steadiness",
        "k",
        "components",
    ):
        assert "went wrong" not in tab.ask(panel)["problem"], panel
    (tmp_path / "m.imsmodel").write_bytes(tab.get(f"model/{model}").data)
    tab.act("delete-model", model=model)
    assert tab.act("add-model", upload=tab.upload(tmp_path / "m.imsmodel")) == ""
    assert tab.query["item"] == model
    for section in ids[:2]:
        tab.go(whole=True, section=section)
        for cluster in (1, 4):
            tab.act("keep-region", cluster=cluster)
    tab.go(page="sections", chosen=".".join(ids[:2]))
    assert tab.act("train", name="From regions", cancer="Cluster 4") == ""
    assert tab.text("dialog").count("left out of training") == 2

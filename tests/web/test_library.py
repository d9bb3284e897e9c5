"""Uploads, imports and models on the Library page."""

import json

import pytest

import imsdash
from tests.support.sections import ROOT
from tests.support.server import pictures, words

EXAMPLE = ROOT / "data/synthetic_wide.csv"


def add(tab, *paths):
    assert tab.import_files(*paths) == ""
    return tab.rows("shelves")[-1]["id"]


def chosen(*ids, shelf="sections"):
    return {"shelf": shelf, "ids": list(ids)}


def test_an_upload_resumes_and_takes_each_slice_once(site, tab):
    client, data = tab.client, EXAMPLE.read_bytes()
    upload = client.post("/uploads", json=[["scans/a.csv", len(data)]]).json["upload"]
    for offset, expected in ((0, 100), (0, 100), (300, 100), (100, 200)):
        reply = client.put(f"/uploads/{upload}?offset={offset}", data=data[offset : offset + 100])
        assert (reply.status_code, reply.json) == (200, {"offset": expected})
    uploaded = {"uploaded-sections": {"upload": upload, "address": tab.address}}
    assert "not complete" in tab.act("uploaded-sections", uploaded)
    assert client.get(f"/uploads/{upload}").json == {"offset": 200}
    client.put(f"/uploads/{upload}?offset=200", data=data[200:] + b"more")
    assert tab.act("uploaded-sections", uploaded) == ""
    tab.ask("imports")
    assert [row["pixels"] for row in tab.rows("shelves")] == [14_000, 36]


def test_bad_and_cancelled_uploads_get_status_400_and_leave_nothing(tab, data_dir):
    client = tab.client
    for files in ([["../a", 1]], [["/a", 1]], [["a", -1]], [["a", 10**13]], [["a", 1], ["A", 1]]):
        assert client.post("/uploads", json=files).status_code == 400
    assert [client.post("/uploads", json=files).status_code for files in (3, [])] == [400, 400]
    address = "/uploads/" + client.post("/uploads", json=[["a", 1]]).json["upload"]
    assert client.delete(address).status_code == 200
    assert client.get(address).status_code == 400
    assert client.put(f"{address}?offset=0", data=b"1").status_code == 400
    assert not list((data_dir / "uploads").iterdir())


def test_importing_exporting_and_deleting_are_logged(tab, data_dir):
    section = add(tab, EXAMPLE)
    tab.change({"section": section})
    assert "36 pixels" in words(tab.ask("details"))
    assert tab.submit("rename", "One", {"chosen": chosen(section), "name": "synthetic_wide"}) == ""
    disposition = tab.get("export/labels.csv").headers["Content-Disposition"]
    assert disposition == "attachment; filename=One-synthetic-labels.csv"
    assert tab.act("delete", {"dialog-target": chosen(section)}) == ""
    log = [json.loads(line) for line in (data_dir / "audit.log").read_text().splitlines()]
    assert [(entry["user"], entry["action"], entry.get("file")) for entry in log] == [
        ("local", "import", "synthetic_wide.csv"),
        ("local", "export", "One-synthetic-labels.csv"),
        ("local", "delete", None),
    ]
    assert (log[2]["id"], log[2]["name"]) == (section, "One")


def test_an_empty_library_says_so_and_offers_the_demo(tab):
    assert tab.act("delete", {"dialog-target": chosen(tab.query["section"])}) == ""
    assert tab.query == {"page": "sections", "shelf": "sections"}
    assert tab.rows("shelves") == []
    assert [tab.problem(job) for job in ("header", "details")] == ["", ""]
    assert "The library is empty" in tab.problem()
    assert tab.client.get("/").status_code == 200
    assert tab.ask("imports")["add-demo"]["style"].get("display") != "none"
    assert tab.act("add-demo") == ""
    assert len(pictures(tab.go())) == 3


@pytest.fixture
def patients(tab, tmp_path):
    paths = [tmp_path / f"p{seed}.h5ad" for seed in (1, 2, 3)]
    for seed, path in enumerate(paths, 1):
        imsdash.write_h5ad(imsdash.demo(3000, seed).section, path)
    return [add(tab, path) for path in paths]


def test_a_studys_model_serves_a_new_section_and_travels_as_a_file(site, tab, patients, tmp_path):
    models = site.workspace.library.models
    assert tab.submit("make-study", "Trial", chosen(*patients[:2])) == ""
    assert [row["column0"] for row in tab.rows("tables")] == ["p1 (synthetic)", "p2 (synthetic)"]
    assert tab.act_on_cluster(4, "mark") == ""
    for job in ("matrix", "figure-markers", "figure-signal"):
        assert tab.problem(job) == ""
    assert tab.submit("save-model", "Two patients", tab.address) == ""
    (model,) = models.all()

    assert tab.act("apply-model", {"apply-model-to": patients[2], "dialog-target": model.id}) == ""
    maps = tab.go()
    assert len(set(pictures(maps))) == 3
    assert maps["left-caption"]["children"] == f"The classes of the model {model.name}"
    assert tab.rows("tables")[3]["name"] == "Cancer"
    figures = ("markers", "ion-image", "calibrants", "goodness", "steadiness", "k", "components")
    for job in ("header", "sidebar", "toolbar", "matrix", *(f"figure-{name}" for name in figures)):
        assert "went wrong" not in tab.problem(job), job

    (tmp_path / "Again.imsmodel").write_bytes(tab.get(f"model/{model.id}").data)
    assert tab.act("delete", {"dialog-target": chosen(model.id, shelf="models")}) == ""
    assert "model" not in tab.query
    assert tab.hand_over("uploaded-model", tmp_path / "Again.imsmodel") == ""
    (again,) = models.all()
    assert again.name == "Again (synthetic)"
    assert pictures(tab.go(model=again.id)) == pictures(maps)


def test_a_model_that_is_trained_on_regions_shows_its_validation(site, tab, patients):
    for section in patients[:2]:
        tab.change({"section": section})
        assert [tab.act_on_cluster(number, "keep") for number in (1, 4)] == ["", ""]
    form = {"train-name": "From regions", "cancer-class": "Cluster 4"}
    assert tab.act("train", form | {"dialog-target": chosen(*patients[:2])}) == ""
    reply = tab.post("details-poll", {"library-grid": tab.rows("shelves")})
    assert words(reply.json["response"]).count("left out of training") == 2

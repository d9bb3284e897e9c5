import csv
import json
import subprocess
import sys

import numpy as np
import pytest

import imsdash
from imsdash.cli.parser import TOPICS
from imsdash.io.labels import read_labels
from tests.support.sections import ROOT

EXAMPLE = ROOT / "data/synthetic_wide.csv"


@pytest.fixture
def stored(small, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    imsdash.write(small.section, "a.imsdash")
    return "a.imsdash"


@pytest.fixture
def tumour(stored, small):
    """The marked pixels, also written to t.csv."""
    tumour = small.section.regions[0].pixels
    np.savetxt(
        "t.csv",
        np.c_[small.section.x, small.section.y][tumour.mask],
        "%d",
        ",",
        header="x,y",
        comments="",
    )
    return tumour


def rows(name):
    with open(name) as file:  # noqa: PTH123
        return list(csv.DictReader(file))


def test_help_loads_nothing_numerical():
    command = [sys.executable, "-X", "importtime", "-m", "imsdash", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True, cwd=ROOT)
    assert "cluster" in done.stdout
    assert not any(name in done.stderr for name in ("numpy", "numba", "| dash"))


def test_cluster_compare_and_markers_agree_with_python(cli, stored, small):
    cli("cluster", stored, "--out", "a.csv", "--k", 5, "--transform", "BINARY", "--pca", 6)
    cli("cluster", stored, "--out", "b.csv")
    first = imsdash.segment(small.section, imsdash.Recipe(k=5, transform="binary", pca=6))
    second = imsdash.segment(small.section)
    found = np.array([[row[name] for name in ("x", "y", "cluster")] for row in rows("a.csv")], int)
    assert np.array_equal(found, np.c_[small.section.x, small.section.y, first.labels])
    shuffled = [f"{row['cluster']};{row['y']};{row['x']}\n" for row in rows("b.csv")[::-1]]
    with open("c.csv", "w") as file:  # noqa: PTH123
        file.writelines(["Cluster;Y;X\n", *shuffled])
    assert json.loads(cli("compare", "a.csv", "c.csv", "--json")) == pytest.approx(
        imsdash.compare(first.labels, second.labels)
    )
    cli("markers", stored, "--labels", "c.csv", "--cluster", 4, "--out", "m.csv")
    expected = imsdash.markers(small.section, second.pixels(4))
    for name in ("mz", "dipps", "auc", "log2_fold_change"):
        np.testing.assert_allclose(
            [float(row[name]) for row in rows("m.csv")], expected[name], atol=1e-6
        )


@pytest.mark.parametrize("topic", TOPICS)
def test_evidence_is_what_python_gives(cli, stored, small, tumour, topic):
    found = json.loads(cli("evidence", stored, "--topic", topic, "--cancer", "t.csv", "--json"))
    name, expected = dict(imsdash.evidence(small.section, topic, cancer=tumour)).popitem()
    np.testing.assert_allclose(np.array(found[name], float), np.array(expected, float), atol=1e-5)


def test_qc(cli, stored):
    found = json.loads(cli("qc", stored, "--json"))["calibrants"]
    assert all(0 < row["cv"]["pic"] < row["cv"]["none"] for row in found)
    assert "1296.685" in cli("qc", stored)


def test_model_gives_classes_and_distances(cli, stored, small, tumour):
    cli("cluster", stored, "--out", "a.csv", "--save-model", "m", "--cancer", "t.csv")
    cli("apply", "m", stored, "--out", "b.csv")
    found = [float(row["cosine_to_cancer"]) for row in rows("b.csv")]
    np.testing.assert_allclose(
        found, imsdash.distance_map(small.section, imsdash.Recipe(), tumour), atol=1e-5
    )
    assert json.loads(cli("compare", "a.csv", "b.csv", "--json"))["adjusted_rand"] > 0.99


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["info", "none.imzML"], "none.imzML: There is no such file"),
        (["cluster", EXAMPLE, "--out", "l.csv", "--k", "1e9"], "from 2 to 20"),
        (["cluster", EXAMPLE, "--out", EXAMPLE], "also reads or writes"),
        (["cluster", EXAMPLE, "--out", "no/l.csv"], "folder does not exist"),
        (["cluster", EXAMPLE, EXAMPLE, "--out", "l.csv"], "given twice"),
        (["cluster", EXAMPLE], "--out"),
        (["apply", EXAMPLE, EXAMPLE, "--out", "l.csv"], "not a"),
        (["compare", EXAMPLE, EXAMPLE], "x, y and cluster"),
        (["serve", "--user-header", "X-User"], "--trusted-proxy"),
    ],
)
def test_errors_are_one_line_and_write_nothing(cli, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    error = cli(*arguments, status=1)
    assert message in error
    assert error.count("\n") == 1
    assert not list(tmp_path.iterdir())


def test_sections_with_one_file_name_are_told_apart(cli, tmp_path):
    paths = [tmp_path / folder / "scan.h5ad" for folder in "ab"]
    for seed, path in enumerate(paths):
        path.parent.mkdir()
        imsdash.write_h5ad(imsdash.demo(900, seed).section, path)
    both, reverse, out = (tmp_path / f"{name}.csv" for name in ("both", "reverse", "m"))
    cli("cluster", *paths, "--out", both)
    cli("cluster", *paths[::-1], "--out", reverse)
    assert json.loads(cli("compare", both, reverse, "--json"))["adjusted_rand"] > 0.97
    cli("markers", paths[1], "--labels", both, "--cluster", 4, "--out", out)
    assert float(rows(out)[0]["dipps"]) > 0.8


def test_label_numbers_are_kept_beside_words_and_negatives(tmp_path):
    (tmp_path / "l.csv").write_text("x,y,cluster\n1,1,-1\n2,1,3\n3,1,fat\n4,1,1\n5,1,NA\n")
    assert read_labels(tmp_path / "l.csv", imsdash.read(EXAMPLE))[:6].tolist() == [0, 3, 4, 1, 0, 0]

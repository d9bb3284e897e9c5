"""A cluster has one number everywhere, and a large study is labelled and exported whole."""

import io
import json
import re

import anndata
import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

import imsdash
from imsdash import Pixels, Recipe
from imsdash.core import study
from imsdash.core.reading import Reading
from imsdash.figures.catalogue import FIGURES
from imsdash.figures.view import View, open_view
from imsdash.io.labels import position_frame
from imsdash.pipeline import cancer
from imsdash.pipeline.applied import Applied
from imsdash.pipeline.clustering import Analysis
from imsdash.services import imports


def exported(tab, name):
    return pl.read_csv(io.BytesIO(tab.get(f"export/{name}").data))


def test_a_cluster_has_one_number_on_the_screen_and_in_every_export(site, tab, demo, tmp_path):
    tab.go(cancer="none")
    tab.go(k=7, distance="euclidean")
    view = open_view(site.workspace, tab.query)
    assert view.slots != list(range(1, 8))  # the colours follow the tissue all the same
    expected = imsdash.segment(demo.section, Recipe(k=7, distance="euclidean"))
    sizes = dict(enumerate(expected.sizes.tolist(), 1))

    legend = re.findall(r"Cluster (\d) ([\d,]+) px", tab.text())
    assert {int(number): int(size.replace(",", "")) for number, size in legend} == sizes
    labels = exported(tab, "labels.csv")
    assert labels["cluster"].to_list() == expected.labels.tolist()
    assert labels["name"].to_list() == [f"Cluster {number}" for number in expected.labels]
    (tmp_path / "a.h5ad").write_bytes(tab.get("export/peaks.h5ad").data)
    assert (
        anndata.read_h5ad(tmp_path / "a.h5ad").obs["cluster"].tolist() == expected.labels.tolist()
    )
    outlines = json.loads(tab.get("export/outlines.geojson").data)["features"]
    assert all(f"Cluster {number}" in json.dumps(outlines[number - 1]) for number in sizes)

    tab.act("name-cluster", cluster=5, name="Fat")
    assert f"Fat cluster 5 {sizes[5]:,} px" in tab.text()


@pytest.fixture(scope="module")
def patients():
    return [imsdash.demo(4000, seed) for seed in (21, 22, 23)]


@pytest.fixture
def paths(patients, tmp_path, monkeypatch):
    monkeypatch.setattr(study, "MOST_PIXELS", 4000)
    paths = [tmp_path / f"{number}.imsdash" for number in range(len(patients))]
    for made, path in zip(patients, paths, strict=True):
        imsdash.write(made.section, path)
    return paths


@pytest.fixture
def large(site, tab, paths):
    """Open the study of the patients."""
    entries = [imports.import_file(site.workspace.library, path, Reading()) for path in paths]
    tab.go(whole=True, section=".".join(entry.id for entry in entries))
    assert open_view(site.workspace, tab.query).section.stride == 2


def truth_of(patients):
    return np.concatenate([made.truth for made in patients])


@pytest.mark.parametrize("option", ["--leave-out", "--within"])
def test_a_large_study_heeds_sets_of_pixels_to_the_pixel(patients, paths, tmp_path, cli, option):
    truth = truth_of(patients)
    kept = truth != 1
    positions = position_frame(imsdash.join(made.section for made in patients))
    positions.filter(kept if option == "--within" else ~kept).write_csv(tmp_path / "set.csv")
    cli("cluster", *paths, option, tmp_path / "set.csv", "--k", 3, "--out", tmp_path / "l.csv")
    labels = pl.read_csv(tmp_path / "l.csv")["cluster"].to_numpy()
    assert np.array_equal(labels > 0, kept)
    assert adjusted_rand_score(truth[kept], labels[kept]) > 0.9


@pytest.mark.usefixtures("large")
def test_the_dashboard_gives_every_pixel_what_the_command_line_does(
    site, tab, patients, paths, tmp_path, cli
):
    cli("cluster", *paths, "--out", tmp_path / "l.csv", "--summary", tmp_path / "s.csv")
    expected = pl.read_csv(tmp_path / "l.csv")
    assert adjusted_rand_score(truth_of(patients), expected["cluster"]) > 0.9
    assert exported(tab, "labels.csv").select(expected.columns).equals(expected)
    assert exported(tab, "by-section.csv")["pixels"].equals(
        pl.read_csv(tmp_path / "s.csv")["pixels"]
    )
    assert f"{(expected['cluster'] == 1).sum():,} px" in tab.text()

    (tmp_path / "a.h5ad").write_bytes(tab.get("export/peaks.h5ad").data)
    written = anndata.read_h5ad(tmp_path / "a.h5ad")
    totals = [np.add.reduceat(made.clean.intensity, made.clean.offsets[:-1]) for made in patients]
    assert written.obs["cluster"].tolist() == expected["cluster"].to_list()
    assert np.median(written.X.sum(axis=1).A1 / np.concatenate(totals)) == pytest.approx(
        1, abs=0.05
    )

    tab.act("mark", cluster=4)
    assert exported(tab, "maps.csv").null_count().sum_horizontal().item() == 0
    tab.act("confine", how="leave_out", cluster=2)
    assert np.array_equal(
        open_view(site.workspace, tab.query).labels == 0, expected["cluster"] == 2
    )


@pytest.mark.usefixtures("large")
def test_every_figure_of_a_large_study_is_drawn(tab):
    tab.act("mark", cluster=4)
    tab.go(item="current|raw, Euclidean", pixel=1)
    assert {tab.ask(name)["problem"] for name in FIGURES} == {""}


@pytest.mark.usefixtures("large")
def test_a_mark_outside_the_sample_and_a_model_serve_a_large_study(site, tab, patients):
    section = open_view(site.workspace, tab.query).section
    truth = truth_of(patients)
    mark = Pixels((truth == 4) & ~section.sampled & (section.member_of == 0))
    distances = cancer.distance_map(Analysis(section, Recipe()), mark)
    assert distances[truth == 4].mean() < distances[truth != 4].mean() - 0.1

    model = imsdash.make_model(patients[0].section)
    one_by_one = [imsdash.apply(model, made.section).labels for made in patients]
    assert np.array_equal(View(Applied(section, model)).labels, np.concatenate(one_by_one))

"""A cluster has one number everywhere, and a large study is labelled and exported whole."""

import json

import anndata
import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

import imsdash
from imsdash import Pixels, Recipe
from imsdash.core import study
from imsdash.core.palette import TISSUES
from imsdash.core.reading import Reading
from imsdash.export.downloads import export
from imsdash.figures import catalogue
from imsdash.figures.address import open_view
from imsdash.figures.view import View
from imsdash.io.labels import position_frame
from imsdash.pipeline import cancer
from imsdash.pipeline.applied import Applied
from imsdash.pipeline.clustering import Analysis
from imsdash.services.section_import import import_in_place
from imsdash.services.tissue_edits import clear_mark, mark_pixels
from tests.support.library import cluster_reference, editor, exported_table, exported_text, view_of


def exported_anndata(view, folder):
    (folder / "a.h5ad").write_bytes(export(view, "peaks.h5ad").data)
    return anndata.read_h5ad(folder / "a.h5ad")


def test_a_cluster_has_one_number_on_the_screen_and_in_every_export(site, tab, demo, tmp_path):
    clear_mark(editor(site.workspace, tab.query["section"]))
    tab.go(k=7, distance="euclidean")
    view = open_view(site.workspace, tab.query)
    assert tuple(cluster.colour for cluster in view.clusters) != TISSUES[:7]  # they follow tissue
    expected = imsdash.segment(demo.section, Recipe(k=7, distance="euclidean"))
    sizes = dict(enumerate(expected.sizes.tolist(), 1))

    def listed():
        return [(row["name"], row["number"], row["pixels"]) for row in tab.rows("tables")]

    assert listed() == [(f"Cluster {number}", number, size) for number, size in sizes.items()]
    labels = exported_table(view, "labels.csv")
    assert labels["cluster"].to_list() == expected.labels.tolist()
    assert labels["name"].to_list() == [f"Cluster {number}" for number in expected.labels]
    assert exported_anndata(view, tmp_path).obs["cluster"].tolist() == expected.labels.tolist()
    outlines = json.loads(exported_text(view, "outlines.geojson"))["features"]
    assert all(f"Cluster {number}" in json.dumps(outlines[number - 1]) for number in sizes)

    assert tab.name_cluster(5, "Fat") == ""
    assert listed()[4] == ("Fat", 5, sizes[5])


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
def large(workspace, paths):
    """The view of the patients' study."""
    ids = [import_in_place(workspace.library, path, Reading(), "ann").id for path in paths]
    view = view_of(workspace, workspace.library.datasets.add_study("Trial", ids, "ann"))
    assert view.section.stride == 2
    return view


def with_mark(workspace, view, **address):
    mark_pixels(editor(workspace, view.dataset.id), view.segmentation.pixels(4), "Cluster 4")
    return view_of(workspace, view.dataset.id, **address)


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


def test_the_dashboard_gives_every_pixel_what_the_command_line_does(
    workspace, large, patients, paths, tmp_path, cli
):
    cli("cluster", *paths, "--out", tmp_path / "l.csv", "--summary", tmp_path / "s.csv")
    expected = pl.read_csv(tmp_path / "l.csv")
    assert adjusted_rand_score(truth_of(patients), expected["cluster"]) > 0.9
    assert exported_table(large, "labels.csv").select(expected.columns).equals(expected)
    assert exported_table(large, "by-section.csv")["pixels"].equals(
        pl.read_csv(tmp_path / "s.csv")["pixels"]
    )
    assert large.clusters[0].size == (expected["cluster"] == 1).sum()

    written = exported_anndata(large, tmp_path)
    totals = [np.add.reduceat(made.clean.intensity, made.clean.offsets[:-1]) for made in patients]
    assert written.obs["cluster"].tolist() == expected["cluster"].to_list()
    assert np.median(written.X.sum(axis=1).A1 / np.concatenate(totals)) == pytest.approx(
        1, abs=0.05
    )

    assert (
        exported_table(with_mark(workspace, large), "maps.csv").null_count().sum_horizontal().item()
        == 0
    )
    rest = view_of(workspace, large.dataset.id, leave_out=cluster_reference(large, 2))
    assert np.array_equal(rest.labels == 0, expected["cluster"] == 2)


def test_every_figure_of_a_large_study_is_drawn(workspace, large):
    view = with_mark(workspace, large, pair="current|raw, Euclidean", pixel=1)
    for name in catalogue.FIGURES:
        for part in catalogue.finished(name, view).maps:
            assert part.values is None or len(part.values) == len(view.section), name


def test_a_mark_outside_the_sample_and_a_model_serve_a_large_study(large, patients):
    section = large.section
    truth = truth_of(patients)
    mark = Pixels((truth == 4) & ~section.sampled & (section.member_of == 0))
    distances = cancer.distance_map(Analysis(section, Recipe()), mark)
    assert distances[truth == 4].mean() < distances[truth != 4].mean() - 0.1

    model = imsdash.make_model(patients[0].section)
    one_by_one = [imsdash.apply(model, made.section).labels for made in patients]
    assert np.array_equal(View(Applied(section, model)).labels, np.concatenate(one_by_one))

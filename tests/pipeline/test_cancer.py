"""One rule turns a mark into the cancer centroid, wherever it is used."""

import numpy as np
import polars as pl
import pytest
from scipy import ndimage
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score

import imsdash
from imsdash import Pixels, Recipe
from imsdash.export.provenance import methods_paragraph
from imsdash.figures import explore
from imsdash.figures.view import View
from imsdash.pipeline import cancer
from imsdash.pipeline.applied import Applied
from imsdash.pipeline.clustering import Analysis
from tests.support.sections import features, from_matrix


def distances_to_mean(values, chosen, distance):
    if distance == "cosine":
        values = values / np.linalg.norm(values, axis=1, keepdims=True)
    return cdist(values, values[chosen].mean(axis=0, keepdims=True), distance)[:, 0]


@pytest.fixture(scope="module")
def spot(small):
    """A tenth of the tumour, which no cluster matches."""
    tumour = small.section.regions[0].pixels.mask
    return Pixels(tumour & (np.cumsum(tumour) <= tumour.sum() // 10))


@pytest.mark.parametrize(("marked", "expected"), [(2, (2, 0.5)), (1, (0, 0.25))])
def test_a_match_takes_a_jaccard_index_of_a_half(marked, expected):
    labels = np.uint8([2, 2, 2, 2, 1, 1, 1, 1])
    mark = Pixels(np.arange(8) < marked)
    assert cancer.match(from_matrix(np.ones((8, 1))), labels, mark) == expected


def test_marked_pixels_that_are_left_out_count_against_a_match():
    labels, mark = np.uint8([0, 0, 0, 2, 1, 1]), Pixels(np.arange(6) < 4)
    assert cancer.match(from_matrix(np.ones((6, 1))), labels, mark) == (0, 0.25)


@pytest.mark.parametrize("distance", ["euclidean", "cosine"])
def test_the_centroid_is_the_matching_clusters_or_else_the_marks_own_mean(small, spot, distance):
    section, recipe = small.section, Recipe(distance=distance)
    values, labels = features(section).toarray(), imsdash.segment(section, recipe).labels
    for mark, chosen in ((section.regions[0].pixels, labels == 4), (spot, spot.mask)):
        np.testing.assert_allclose(
            imsdash.distance_map(section, recipe, mark),
            distances_to_mean(values, chosen, distance),
            rtol=2e-3,
        )


def test_a_mark_that_is_left_out_is_still_what_distances_are_measured_from():
    values = np.random.default_rng(0).lognormal(6, 0.3, (60, 5))
    values[:10, 0] *= 9
    section, mark = from_matrix(values), Pixels(np.arange(60) < 10)
    recipe = Recipe(distance="euclidean", leave_out=[mark])
    found = imsdash.distance_map(section, recipe, mark)
    expected = distances_to_mean(np.log1p(values), mark.mask, "euclidean")
    np.testing.assert_allclose(found, np.where(mark.mask, np.nan, expected), rtol=1e-4)


@pytest.mark.parametrize("settings", [{}, {"pca": 6, "normalisation": "l1"}])
def test_screen_model_report_and_api_agree_on_a_poor_match(small, spot, settings, tmp_path, cli):
    section, recipe = small.section, Recipe(**settings)
    view = View(Analysis(section, recipe), marked=spot)
    assert not any(cluster.is_cancer or "ancer" in cluster.name for cluster in view.clusters)
    assert methods_paragraph(view, "1").count("their own mean spectrum is the cancer centroid") == 2

    imsdash.save_model(imsdash.make_model(section, recipe, cancer=spot), tmp_path / "m")
    model = imsdash.load_model(tmp_path / "m")
    imsdash.write(section, tmp_path / "a.imsdash")
    cli("apply", tmp_path / "m", tmp_path / "a.imsdash", "--out", tmp_path / "applied.csv")
    applied = pl.read_csv(tmp_path / "applied.csv")
    under_model = View(Applied(section, model))
    assert not any(cluster.is_cancer for cluster in under_model.clusters)
    shown = zip(explore.maps(view).maps[1:], explore.maps(under_model).maps[1:], strict=True)
    for distance, maps in zip(("euclidean", "cosine"), shown, strict=True):
        expected = imsdash.distance_map(section, recipe.but(distance=distance), spot)
        assert all("mean" in one.detail for one in maps)
        for values in (maps[0].values, maps[1].values, applied[f"{distance}_to_cancer"]):
            np.testing.assert_allclose(values, expected, rtol=1e-3, atol=1e-5)


def test_one_outlined_ovarian_tumour_finds_all_four(samples):
    section = imsdash.read(samples / "ovarian/presence.csv")
    regions = imsdash.read_regions(samples / "ovarian/annotations.xml", section)
    tumours, grid = Pixels.union(region.pixels for region in regions).mask, section.grid
    pieces = ndimage.label(grid.picture(tumours), np.ones((3, 3)))[0][grid.row, grid.column]
    measured = section.spectra.counts > 0
    largest = Pixels(pieces == np.bincount(pieces)[1:].argmax() + 1)
    distances = imsdash.distance_map(section, Recipe(), largest)
    assert roc_auc_score(tumours[measured], -distances[measured]) == pytest.approx(0.98, abs=0.01)

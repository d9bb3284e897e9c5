"""Every method gives a sound result or a plain refusal, on data with little to go on."""

import itertools

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

import imsdash
from imsdash import ImsdashError, Recipe
from imsdash.analysis import methods
from imsdash.analysis.pca import principal_components
from imsdash.analysis.rows import Rows
from imsdash.analysis.space import Space, metric_rows
from imsdash.core.recipe import DISTANCES, METHODS
from imsdash.pipeline.cache import Cache
from imsdash.pipeline.clustering import Analysis
from tests.support.sections import from_matrix

TISSUE = np.arange(60) % 3
REFUSALS = ("too few different", "signs give only", "No bicluster", "merge into")


def recipes(**choices):
    """Yield every allowed combination of the choices."""
    for values in itertools.product(*choices.values()):
        try:
            yield Recipe(**dict(zip(choices, values, strict=True)))
        except ImsdashError:
            continue


def three_tissues():
    heights = 20 + 500 * (np.arange(12) // 4 == TISSUE[:, None])
    return heights * np.random.default_rng(0).lognormal(0, 0.05, heights.shape)


def cluster_matrix(matrix, recipe):
    space = Space.of(metric_rows(Rows.of(matrix), recipe.distance), recipe)

    def scores(count):
        return principal_components(space.rows, count).scores(space.rows)

    return methods.cluster(methods.Task(space, recipe, scores))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_columns_of_zeros_do_no_harm(method, kind):
    padded = np.insert(three_tissues(), [0, 5, 5, 12], 0, axis=1)
    for recipe in recipes(method=[method], distance=DISTANCES, k=[3], linkage=["average"]):
        found = cluster_matrix(kind(padded), recipe)
        assert adjusted_rand_score(TISSUE, found.labels) == 1, recipe
        if "peaks" in found.per_cluster:
            assert np.array_equal(found.per_cluster["peaks"].any(axis=0), padded.any(axis=0))


@pytest.mark.parametrize("method", METHODS)
def test_peaks_so_low_that_their_log_is_zero(method):
    values = np.c_[three_tissues(), np.full(60, 1e-12)]
    values = np.r_[values, [[0] * 12 + [1e-12]]]
    for recipe in recipes(method=[method], distance=["euclidean", "cosine"], k=[4]):
        labels = imsdash.segment(from_matrix(values), recipe).labels[:60]
        assert all(len(set(TISSUE[labels == cluster])) == 1 for cluster in set(labels)), recipe


@pytest.mark.parametrize("method", [name for name in METHODS if name != "bicluster-isa"])
def test_rounding_errors_are_not_clustered(method):
    gains = np.random.default_rng(0).uniform(1, 9, (60, 1))
    section = from_matrix(gains * np.array([[310, 170, 23, 5], [7, 110, 130, 290]])[TISSUE % 2])
    angles = ["cosine", "pearson"]
    for recipe in recipes(method=[method], distance=angles, transform=["none"], pca=[0, 3]):
        with pytest.raises(ImsdashError, match=r"too few different|signs give only"):
            imsdash.segment(section, recipe)


def test_constant_spectra_have_no_pearson_direction():
    levels = np.random.default_rng(0).uniform(1, 9, (50, 1))
    assert not metric_rows(Rows.of(levels * np.ones(97)), "pearson").scale.any()


def test_proportional_spectra_hold_no_biclusters():
    values = np.outer(np.linspace(1, 7, 30), [31, 17, 5, 110])
    with pytest.raises(ImsdashError, match="same proportions"):
        cluster_matrix(values, Recipe(method="bicluster-spectral", distance="euclidean", k=2))


def is_sound(analysis):
    """Check a result and return True, or check a refusal and return False."""
    recipe, refusal = analysis.recipe, ""
    try:
        found = analysis.segmentation()
    except ImsdashError as error:
        refusal = str(error)
    if refusal:
        assert any(words in refusal for words in REFUSALS), recipe
        return False
    assert all(np.isfinite(values).all() for values in found.extras.values()), recipe
    if recipe.method != "bicluster-isa":
        assert np.array_equal(found.labels > 0, analysis.section.spectra.counts > 0), recipe
    if recipe.method not in ("bicluster-isa", "som"):
        assert np.count_nonzero(found.sizes) == recipe.k, recipe
    return True


def test_every_method_on_the_samples(samples):
    paths = [
        *samples.glob("imzml/*.imz[Mm][Ll]"),
        samples / "analyze/Analyze75.hdr",
        samples / "cases/hot_pixel.csv",
        samples / "ovarian/peaklists",
    ]
    grid = [
        *recipes(method=METHODS, distance=["euclidean", "cosine"], k=[2, 4]),
        *recipes(method=METHODS, distance=["pearson"], transform=["binary"], pca=[3]),
        *recipes(method=METHODS, distance=["euclidean"], transform=["binary"], smooth=[1]),
    ]
    for path in paths:
        section, cache = imsdash.read(path), Cache()
        sound = {recipe.method for recipe in grid if is_sound(Analysis(section, recipe, cache))}
        if path.stem in ("Example_Continuous", "peaklists"):
            assert sound == set(METHODS)


def test_pam_parts_close_spectra_beside_a_distant_one():
    values = np.array([[100, 100, 1], [100, 101, 1], [1, 1, 100]])[TISSUE]
    found = imsdash.segment(from_matrix(values), Recipe(method="pam", transform="none", k=3))
    assert adjusted_rand_score(TISSUE, found.labels) == 1

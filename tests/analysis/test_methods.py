import itertools

import numpy as np
import pytest
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, pdist
from sklearn.cluster import BisectingKMeans, SpectralCoclustering
from sklearn.metrics import adjusted_rand_score

import imsdash
from imsdash import ImsdashError, Recipe, segment
from imsdash.analysis import linkage
from imsdash.analysis.methods import fuzzy, pam, som
from imsdash.analysis.rows import Rows
from imsdash.analysis.space import Space, clearness, metric_rows
from imsdash.core.recipe import METHODS
from imsdash.pipeline.clustering import Analysis
from tests.support.sections import euclidean_objective, features, from_matrix

SCIPY_NAMES = {"pearson": "correlation", "manhattan": "cityblock"}
RAW = {"transform": "none", "distance": "euclidean"}


def blobs(count=120, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.lognormal(2, 1, (4, 9))[np.arange(count) % 4] * rng.lognormal(0, 0.3, (count, 9))
    return values * (rng.random(values.shape) < 0.9)


def distances(values, name):
    return cdist(
        values, values, SCIPY_NAMES.get(name, name), **{"p": 3} if name == "minkowski" else {}
    )


@pytest.mark.parametrize("name", Recipe.options()["distance"].choices)
@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_distances_match_scipy(name, kind):
    values = blobs(40)
    space = Space.of(metric_rows(Rows.of(kind(values)), name), Recipe(distance=name, method="pam"))
    np.testing.assert_allclose(space.pairwise(), distances(values, name), rtol=2e-3, atol=1e-5)


@pytest.mark.parametrize("rule", ["single", "average", "complete", "ward"])
def test_trees_match_scipy(rule):
    values = blobs()
    theirs = hierarchy.linkage(values, rule)
    np.testing.assert_allclose(
        linkage.agglomerate(cdist(values, values), np.ones(120), rule), theirs
    )
    ours = segment(from_matrix(values), Recipe(method="hierarchical", linkage=rule, k=5, **RAW))
    assert adjusted_rand_score(ours.labels, hierarchy.fcluster(theirs, 5, "maxclust")) == 1


@pytest.mark.parametrize("rule", ["average", "ward"])
def test_a_weight_is_a_repeated_row(rule):
    values, sizes = blobs(12), np.arange(12) % 3 + 1
    theirs = hierarchy.linkage(pdist(np.repeat(values, sizes, axis=0)), rule)
    ours = linkage.agglomerate(cdist(values, values), sizes, rule)
    np.testing.assert_allclose(ours[:, 2], theirs[-11:, 2])


@pytest.mark.parametrize("seed", range(6))
def test_bisecting_is_as_good_as_scikit_learn(seed):
    values = blobs(seed=seed)
    ours = euclidean_objective(
        values, segment(from_matrix(values), Recipe(method="bisecting", **RAW)).labels - 1
    )
    one, many = (
        BisectingKMeans(4, n_init=starts, random_state=0).fit(values).inertia_ for starts in (1, 20)
    )
    assert ours == pytest.approx(many, rel=0.01)
    assert ours <= one * (1 + 1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_pam_leaves_no_swap_that_helps(seed):
    table = distances(blobs(30, seed), "manhattan")
    found = pam.medoids(table, 3).tolist()
    for at, other in itertools.product(range(3), range(30)):
        swapped = [*found[:at], other, *found[at + 1 :]]
        assert table[swapped].min(axis=0).sum() >= table[found].min(axis=0).sum() - 1e-9


def test_fuzzy_memberships_satisfy_bezdeks_equations():
    values = blobs()
    shares = fuzzy.memberships(Space(Rows.of(values)), values[:4], 2.0)
    centres = (shares**2).T @ values / (shares**2).sum(axis=0)[:, None]
    nearness = 1 / cdist(values, centres, "sqeuclidean")
    np.testing.assert_allclose(shares, nearness / nearness.sum(axis=1, keepdims=True), atol=3e-3)


def test_fuzzy_does_not_collapse_in_thousands_of_dimensions(demo):
    shares = segment(demo.section, Recipe(method="fuzzy")).extras["membership"].astype(float)
    assert shares.max(axis=0).mean() > 0.6
    np.testing.assert_allclose(shares.sum(axis=0), 1, atol=0.01)


@pytest.mark.parametrize("radius", [0, 1])
def test_som_is_a_fixed_point_of_the_batch_rule(radius):
    values = blobs(200)
    found = segment(from_matrix(values), Recipe(method="som", som_radius=radius, **RAW))
    steps = cdist(found.extras["node"], found.extras["node"], "cityblock")
    pull = np.where(steps == 0, 1, som.PULL * (steps <= radius))[:, found.labels - 1]
    nodes = pull @ values / pull.sum(axis=1, keepdims=True)
    assert np.array_equal(cdist(values, nodes).argmin(axis=1) + 1, found.labels)


@pytest.mark.parametrize("method", ["bicluster-spectral", "bicluster-isa"])
def test_biclusters_recover_planted_blocks(method):
    rng, rows, columns = np.random.default_rng(0), np.arange(300) % 4, np.arange(60) % 4
    values = rng.uniform(1, 2, (300, 60)) + 9 * (rows[:, None] == columns)
    found = segment(from_matrix(values), Recipe(method=method, **RAW))
    theirs = SpectralCoclustering(4, random_state=0).fit(values)
    assert adjusted_rand_score(found.labels, theirs.row_labels_) == 1
    assert np.array_equal(
        found.extras["peaks"][found.labels[:4] - 1], np.arange(4)[:, None] == columns
    )


@pytest.mark.parametrize("method", METHODS)
def test_every_method_finds_the_demos_tissue(demo, method):
    found = segment(demo.section, Recipe(method=method))
    assert adjusted_rand_score(demo.truth, found.labels) > (
        0.5 if "signs" in method or "isa" in method else 0.8
    )
    assert method not in ("pam", "hierarchical") or any(
        "sample" in note or "groups" in note for note in found.notes
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("values", [[[5.0, 1]], [[5.0, 1]] * 30], ids=["one pixel", "all alike"])
def test_too_few_spectra_is_a_message(method, values):
    with pytest.raises(ImsdashError, match=r"too few|only|No bicluster"):
        segment(from_matrix(values), Recipe(method=method, k=3))


@pytest.mark.parametrize(
    "settings",
    [
        {"distance": "manhattan"},
        {"distance": "chebyshev", "method": "hierarchical"},
        {"method": "bicluster-isa", "pca": 3},
    ],
)
def test_senseless_combinations_say_why(settings):
    with pytest.raises(ImsdashError, match=r"means|peaks themselves"):
        Recipe(**settings)


@pytest.mark.parametrize("distance", ["euclidean", "cosine"])
def test_distance_map_is_to_the_centroid(small, distance):
    analysis, values = (
        Analysis(small.section, Recipe(distance=distance)),
        features(small.section).toarray(),
    )
    values /= np.linalg.norm(values, axis=1, keepdims=True) if distance == "cosine" else 1
    centre = values[analysis.segmentation().labels == 4].mean(axis=0, keepdims=True)
    np.testing.assert_allclose(
        imsdash.distance_map(small.section, analysis.recipe, analysis.segmentation().pixels(4)),
        cdist(values, centre, distance)[:, 0],
        rtol=1e-3,
    )


def test_clearness():
    assert clearness(np.array([[0, 4], [2, 2], [3, 1.5]]), np.array([0, 0, 1])).tolist() == [
        1,
        0,
        0.5,
    ]


def test_split_divides_one_cluster_and_keeps_the_rest(small):
    before = segment(small.section, Recipe(k=3))
    after = segment(small.section, Recipe(k=3, split=[before.pixels(1)])).labels
    assert set(after[before.labels == 1]) == {1, 4}
    assert np.array_equal(after[before.labels > 1], before.labels[before.labels > 1])

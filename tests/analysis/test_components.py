import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.decomposition import NMF, PCA

from imsdash import Recipe, segment
from imsdash.analysis import factors, validity
from imsdash.analysis.pca import principal_components
from imsdash.analysis.rows import Rows
from imsdash.analysis.space import Space
from tests.support.sections import features, from_matrix


def test_pca_matches_scikit_learn(small):
    matrix = features(small.section)
    ours, theirs = (
        principal_components(Rows.of(matrix), 3),
        PCA(3, random_state=0).fit(matrix.astype(float)),
    )
    np.testing.assert_allclose(ours.variance, theirs.explained_variance_, rtol=1e-4)
    np.testing.assert_allclose(
        np.abs(ours.scores(Rows.of(matrix))), np.abs(theirs.transform(matrix)), atol=0.02
    )


@given(st.integers(0, 10**6))
def test_identities_of_sections_6_3_and_6_4(seed):
    rng = np.random.default_rng(seed)
    values, labels = rng.lognormal(0, 1, (20, 5)), np.arange(20, dtype=np.int32) % 3 // 2
    space, centred = Space(Rows.of(sparse.csr_array(values))), values - values.mean(axis=0)
    squares = space.pairwise() ** 2
    (n1, n2), parts = np.bincount(labels), (labels == 0, labels == 1)
    d11, d22, d12 = (squares[parts[a]][:, parts[b]].sum() for a, b in ((0, 0), (1, 1), (0, 1)))
    within = validity.within_squares(space, labels)
    means = space.centroids(labels, 2)
    gap = ((means[0] - means[1]) ** 2).sum()
    assert within == pytest.approx(d11 / (2 * n1) + d22 / (2 * n2), rel=1e-4)
    assert d12 / (n1 * n2) == pytest.approx(d11 / (2 * n1**2) + d22 / (2 * n2**2) + gap, rel=1e-4)
    between = n1 * n2 / 20 * (2 * d12 / (n1 * n2) - d11 / n1**2 - d22 / n2**2)
    assert within == pytest.approx((centred**2).sum() - between / 2, rel=1e-4)
    scores, centring = principal_components(space.rows, 5).scores(space.rows), np.eye(20) - 1 / 20
    np.testing.assert_allclose(
        centring @ squares @ centring, -2 * scores @ scores.T, atol=1e-4 * squares.max()
    )


def test_sign_clusters_are_the_quadrants_then_the_closest_merge(small):
    scores = PCA(2, random_state=0).fit_transform(features(small.section).astype(float))
    quadrants = (scores > 0) @ [1, 2]
    recipe = Recipe(method="pc-signs", pca=2, distance="euclidean")
    four, three = (segment(small.section, recipe.but(k=k)).labels for k in (4, 3))
    assert len(set(zip(four, quadrants, strict=True))) == 4
    gaps = cdist(
        *[[scores[quadrants == quadrant].mean(axis=0) for quadrant in range(4)]] * 2
    ) + 1e9 * np.eye(4)
    a, b = np.unravel_index(gaps.argmin(), (4, 4))
    assert len(set(zip(three, np.where(quadrants == a, b, quadrants), strict=True))) == 3


def test_more_components_than_peaks_is_all_of_them():
    section = from_matrix(np.random.default_rng(0).lognormal(5, 1, (60, 3)))
    plain, reduced = (
        segment(section, Recipe(distance="euclidean", k=2, pca=q)).labels for q in (0, 50)
    )
    assert np.array_equal(plain, reduced)


def test_ica_unmixes_planted_sources():
    rng = np.random.default_rng(0)
    sources = rng.exponential(1, (3000, 3))
    rows = Rows.of(sources @ rng.random((3, 12)))
    components = principal_components(rows, 3)
    scores = factors.independent(components.scores(rows), components)[0]
    assert np.corrcoef(sources.T, scores.T)[:3, 3:].max(axis=1).min() > 0.99


def test_nmf_fits_as_well_as_scikit_learn(small):
    matrix = features(small.section)
    start = np.array([matrix[small.truth == tissue].mean(axis=0) for tissue in (1, 2, 3, 4)], float)
    scores, loadings = factors.non_negative(Rows.of(matrix), start)
    theirs = NMF(4, random_state=0, max_iter=2000).fit(matrix.astype(float)).reconstruction_err_
    assert min(scores.min(), loadings.min()) >= 0
    assert np.linalg.norm(matrix.toarray() - scores @ loadings) < 1.001 * theirs

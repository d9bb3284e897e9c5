"""Noisy copies, by which steadiness is judged."""

import numpy as np
import pytest
from scipy import sparse

import imsdash
from imsdash import Pixels, Recipe, Region
from imsdash.analysis import noise
from imsdash.analysis.rows import Rows
from imsdash.pipeline.applied import Applied
from imsdash.pipeline.clustering import Analysis
from imsdash.pipeline.evidence.goodness import goodness
from imsdash.pipeline.noise import perturbed
from tests.support.sections import from_matrix, thinned

SHARES = np.array([1, 0.9, 0.5, 0.1])


@pytest.fixture(scope="module")
def matrices():
    rng = np.random.default_rng(0)
    clean = rng.uniform(50, 100, (40_000, 4)) * (rng.random((40_000, 4)) < SHARES)
    noisy = noise.noisy(Rows.of(sparse.csr_array(clean)), rng).matrix()
    assert noisy.has_canonical_format
    return clean, noisy.toarray()


def test_peaks_are_dropped_and_added_so_that_columns_stay_as_common(matrices):
    before, after = (values > 0 for values in matrices)
    redrawn = noise.REDRAWN * SHARES * (1 - SHARES)
    np.testing.assert_allclose((before & ~after).mean(axis=0), redrawn, rtol=0.15)
    np.testing.assert_allclose((~before & after).mean(axis=0), redrawn, rtol=0.15)


def test_heights_change_by_the_stated_share(matrices):
    clean, noisy = matrices
    ratios = noisy[:, 0] / clean[:, 0]
    assert (ratios.mean(), ratios.std()) == pytest.approx((1, noise.HEIGHT_NOISE), abs=0.01)


def test_binary_data_feel_the_noise(small):
    analysis = Analysis(thinned(small.section, 0.7), Recipe(transform="binary"))
    assert goodness(analysis)["wadp"] > 0.01
    assert not np.array_equal(perturbed(analysis, 0), perturbed(analysis, 1))


def test_a_model_is_tested_as_it_is_and_not_as_kmeans():
    # The classes differ in one peak. k-means would follow the other eight, which differ more.
    rng, pixel = np.random.default_rng(1), np.arange(400)
    values = rng.lognormal(7, 0.05, (400, 9))
    values[:200, 0] *= 200
    values[pixel % 2 == 0, 1:] *= 30
    regions = (Region("A", Pixels(pixel < 200)), Region("B", Pixels(pixel >= 200)))
    section = from_matrix(values, regions=regions)
    model = imsdash.train([section], Recipe(distance="euclidean", k=2))
    assert goodness(Applied(section, model))["wadp"] < 0.02

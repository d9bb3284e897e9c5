"""The methods paragraph says what was done."""

import re

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import normalize

from imsdash import Pixels, Recipe, make_model
from imsdash.export.provenance import methods_paragraph
from imsdash.figures.view import View
from imsdash.pipeline.applied import Applied
from imsdash.pipeline.clustering import Analysis
from tests.support.sections import from_matrix


def heights(level=500):
    rng = np.random.default_rng(0)
    return level * rng.lognormal(0, 1, (4, 9))[np.arange(80) % 4] * rng.lognormal(0, 0.2, (80, 9))


def paragraph(values, **settings):
    return methods_paragraph(View(Analysis(from_matrix(values), Recipe(**settings))), "1")


def test_following_the_paragraph_gives_the_same_result():
    values = heights(0.01)
    analysis = Analysis(from_matrix(values), Recipe(pca=3))
    text = methods_paragraph(View(analysis), "1")
    steps = r"multiplied by (\S+),.*log\(1 \+ x\).*unit length.*on 3 principal.*Euclidean distance"
    gain = float(re.search(steps, text)[1])
    assert gain == pytest.approx(100 / np.median(values), rel=1e-3)
    scores = PCA(3).fit_transform(normalize(np.log1p(gain * values)))
    assert np.abs(analysis.space().rows.matrix()) == pytest.approx(np.abs(scores), abs=1e-3)
    theirs = KMeans(4, n_init=10, random_state=0).fit_predict(scores)
    assert adjusted_rand_score(theirs, analysis.segmentation().labels) == 1


@pytest.mark.parametrize(
    ("settings", "said", "not_said"),
    [
        ({}, "were transformed by log(1 + x)", "Euclidean"),
        ({"smooth": 1}, "Euclidean distance between the scores", "20 principal"),
        ({"pca": 50, "distance": "euclidean"}, "on 9 principal components", "unit length"),
        ({"pca": 2, "distance": "pearson"}, "centred on its own mean", "squared"),
        ({"pca": 2, "method": "pam"}, "squared Euclidean", "smoothed"),
        ({"method": "hierarchical"}, "Euclidean distance between the unit-length", "scores"),
        ({"method": "pam", "distance": "minkowski", "p": 4}, "p = 4", "Euclidean"),
        ({"method": "bicluster-spectral"}, "unit length", "distance"),
        ({"normalisation": "l1"}, "sum (total ion count)", "no effect"),
        ({"normalisation": "l1", "transform": "none"}, "no effect", "was normalised"),
    ],
)
def test_sentences_follow_the_settings(settings, said, not_said):
    text = paragraph(heights(), **settings)
    assert said in text
    assert not_said not in text


def test_counts_are_those_of_the_result():
    values = heights()
    values[:3] = 0
    empty, tissue = Pixels(np.arange(80) < 3), Pixels(np.arange(80) % 4 == 0)
    text = paragraph(values, split=(empty, tissue))
    assert re.search("3 pixels without peaks.*into 4 clusters.*gave 5 clusters", text)
    assert "confined to 19 pixels" in paragraph(values, within=(tissue,))


def test_a_model_brings_its_own_factor_and_components():
    values = heights(0.01)
    model = make_model(from_matrix(values), Recipe(pca=2))
    text = methods_paragraph(View(Applied(from_matrix(2 * values), model)), "1")
    gain = float(re.search(r"multiplied by (\S+), as in the model", text)[1])
    assert gain == pytest.approx(100 / np.median(values), rel=1e-3)
    assert "the model's 2 principal components" in text

"""The screen's default ranking sees peak heights, and not only presence."""

from dataclasses import replace

import numpy as np

import imsdash
from imsdash import Pixels, Recipe, Region
from imsdash.figures import catalogue
from imsdash.figures.display import Display
from imsdash.figures.view import View
from imsdash.io.labels import read_labels
from imsdash.pipeline.clustering import Analysis
from tests.support.sections import from_matrix


def ranked_mz(section, inside, **display):
    """Return the m/z values as the Ions page lists them for a region."""
    section = replace(section, regions=(Region("Region", inside),))
    view = View(Analysis(section, Recipe()), Display(group="r0", **display))
    return catalogue.finished("markers", view).data["mz"]


def test_peaks_tripled_in_height_come_first():
    rng = np.random.default_rng(0)
    values = rng.lognormal(5, 0.4, (400, 100))
    values[:, 5:] *= rng.random((400, 95)) < 0.5
    values[:100, :5] *= 3
    mz = 500.1 + 10 * np.arange(100)
    section, inside = from_matrix(values, mz), Pixels(np.arange(400) < 100)
    np.testing.assert_allclose(np.sort(ranked_mz(section, inside)[:5]), mz[:5], atol=0.2)
    assert ranked_mz(section, inside, rank="dipps")[:20].min() > mz[4] + 1


def test_the_bladders_urothelial_ion_comes_first(samples):
    section = imsdash.read(samples / "bladder/intensities.csv")
    segments = read_labels(samples / "bladder/cardinal_segments.csv", section)
    urothelium, pc_34_1 = Pixels(segments == 6), 798.5411
    assert abs(ranked_mz(section, urothelium)[0] - pc_34_1) < 0.01
    assert np.abs(ranked_mz(section, urothelium, rank="dipps")[:20] - pc_34_1).min() > 0.01

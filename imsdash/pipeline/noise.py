"""The same analysis after noise has changed, dropped and added peaks."""

import numpy as np

from imsdash.analysis import noise, normalise, peaks
from imsdash.analysis.rows import Rows
from imsdash.core.arrays import F64, U8
from imsdash.core.recipe import Stage
from imsdash.core.section import Spectra
from imsdash.pipeline.clustering import Analysis, Heights
from imsdash.pipeline.stages import Keep, stage

ROUNDS = 10


@stage("labels under noise", after=Stage.SPLITS, keep=Keep.BACKEND)
def perturbed(analysis: Analysis, round_number: int) -> U8:
    """Return the labels of one of :data:`ROUNDS` noisy copies. A model stays as it is."""
    rng = np.random.default_rng([analysis.recipe.seed, round_number])
    rows = noise.noisy(analysis.binned().rows, rng)
    heights = Heights(rows, _factors(analysis, rows, rng))
    return analysis.with_heights(heights).segmentation().labels


def _factors(analysis: Analysis, noisy: Rows, rng: np.random.Generator) -> F64:
    """Normalise again, so that the noise reaches the factors as it would in a new scan."""
    kind, clean = analysis.recipe.effective()["normalisation"], analysis.factors()
    if kind == "none":
        return clean.values
    if kind == "pic":
        calibrants = analysis.by_row(analysis.calibrant_heights())
        return normalise.pic(
            calibrants * noise.gains(calibrants.shape, rng), clean.reference
        ).values
    before, after = (
        peaks.summary(Spectra.of(rows.indptr, np.empty(0), rows.data), kind)
        for rows in (analysis.binned().rows, noisy)
    )
    return clean.values * np.divide(after, before, out=np.ones(len(after)), where=before > 0)

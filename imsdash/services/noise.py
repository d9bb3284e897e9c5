"""The same analysis after noise is added to the peaks."""

from dataclasses import replace

import numpy as np

from imsdash.analysis.binning import Bins
from imsdash.arrays import F32, U8, frozen
from imsdash.recipe import Stage
from imsdash.services.cache import Result
from imsdash.services.pipeline import Analysis, Binned

NOISE = 0.3
"""The deviation of added noise, as a share of each peak's height."""
ROUNDS = 10
_SHIFT = 7919  # each round reads one long run of noise from a place this much further on


class _Noisy(Analysis):
    """Noise moves no peak, so the clean analysis's bins serve."""

    def __init__(self, clean: Analysis, gain: F32) -> None:
        super().__init__(
            replace(clean.section, intensity=clean.section.intensity * gain), clean.recipe
        )
        self._clean = clean

    def all_bins(self) -> Bins:
        return self._clean.all_bins()

    def binned(self) -> Binned:
        (rows, bins), heights = self._clean.binned(), self.peaks().spectra.intensity
        if bins.kernel or len(rows.data) != len(heights):  # some peaks share a bin
            return super().binned()
        return Binned(rows._replace(data=frozen(heights, np.float32)), bins)


def perturbed(analysis: Analysis, round_number: int) -> U8:
    """Return the labels of one of :data:`ROUNDS` noisy copies."""
    clean, count = analysis.using(analysis.recipe), len(analysis.section.mz)
    if clean.recipe.transform == "binary":  # heights play no part
        return clean.segmentation().labels

    def gains() -> F32:
        rng = np.random.default_rng(clean.recipe.seed)
        return np.maximum(
            1 + NOISE * rng.standard_normal(count + ROUNDS * _SHIFT, np.float32), 0.01
        )

    def compute() -> Result:
        gain = clean.held(Stage.BINS, gains, clean.recipe.seed)[round_number * _SHIFT :][:count]
        return {"labels": _Noisy(clean, gain).segmentation().labels}

    return np.asarray(clean.result(Stage.SPLITS, compute, round_number)["labels"])

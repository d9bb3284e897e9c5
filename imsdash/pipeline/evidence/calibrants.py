"""How even a section's calibrants are."""

from typing import cast

import numpy as np

from imsdash.analysis import quality
from imsdash.core.recipe import Stage
from imsdash.pipeline.cache import Result
from imsdash.pipeline.clustering import Analysis


def calibrant_report(analysis: Analysis) -> quality.Report:
    """Return how even each calibrant is under each normalisation.

    Calibrants that are left out of the clustering count here all the same.
    """
    whole = analysis.using(analysis.recipe.but(without_mz=()))
    calibrants = analysis.recipe.calibrants

    def compute() -> Result:
        pixels, spectra = whole.peaks()
        positions = np.c_[whole.section.x, whole.section.y][pixels]
        errors = whole.calibrant_errors()[pixels]
        return dict(quality.quality(spectra, errors, calibrants, positions))

    return cast(quality.Report, whole.cached_result(Stage.PEAKS, compute, calibrants))


def quality_report(analysis: Analysis) -> Result:
    """Return what ``imsdash qc --json`` prints."""
    return {**calibrant_report(analysis), "synthetic": analysis.section.synthetic}

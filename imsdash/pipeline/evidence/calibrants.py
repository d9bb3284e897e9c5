"""How even a section's calibrants are."""

import numpy as np

from imsdash.analysis import quality
from imsdash.analysis.peaks import large_errors
from imsdash.core.recipe import Stage
from imsdash.pipeline.cache import Result
from imsdash.pipeline.clustering import Analysis
from imsdash.pipeline.stages import Keep, stage


def calibrant_report(analysis: Analysis) -> quality.Report:
    """Return how even each calibrant is under each normalisation.

    Calibrants that are left out of the clustering count here all the same.
    """
    with_all_peaks = analysis.using(analysis.recipe.but(without_mz=()))
    return _calibrant_report(with_all_peaks, analysis.recipe.calibrants)


@stage("calibrant report", after=Stage.PEAKS, keep=Keep.BACKEND)
def _calibrant_report(analysis: Analysis, calibrants: tuple[float, ...]) -> quality.Report:
    pixels, spectra = analysis.peaks()
    positions = np.c_[analysis.section.x, analysis.section.y][pixels]
    errors = large_errors(analysis.mass_errors(), calibrants)[pixels]
    return quality.quality(spectra, errors, calibrants, positions)


def quality_report(analysis: Analysis) -> Result:
    """Return what ``imsdash qc --json`` prints."""
    return {**calibrant_report(analysis), "synthetic": analysis.section.synthetic}

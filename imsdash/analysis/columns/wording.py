"""Say in one sentence how peaks became columns."""

import numpy as np

from imsdash.analysis.binning import Bins
from imsdash.analysis.columns.errors import error_ppm
from imsdash.analysis.columns.scatter import LEAST_PPM
from imsdash.analysis.columns.sections import Recalibration
from imsdash.core.errors import counted


def describe_columns(bins: Bins, recalibration: Recalibration | None) -> str:
    """Return the sentence. ``recalibration`` is None if the masses were taken as they are."""
    count = len(bins.mz)
    if bins.unit == "shared":
        return f"The file's own list of {counted(count, 'peak')} is used, without binning."
    if bins.unit == "ppm":
        return f"Peaks within {bins.width:g} ppm are grouped, giving {counted(count, 'bin')}."
    if recalibration is None:
        spread = f", each peak spread by a Gaussian of {bins.kernel:g} Da" if bins.kernel else ""
        return f"Peaks fall into {counted(count, 'bin')} of {bins.width:g} Da{spread}."

    scatter = f"by {_ppm(bins.width)}" if bins.width >= 2 * LEAST_PPM else "by under 1 ppm"
    noise = ""
    if bins.noise_share:
        share = f"{bins.noise_share:.0%}" if bins.noise_share >= 0.01 else "under 1%"
        noise = f"; {share} of the peaks are left out as noise"
    return (
        f"{_drift(recalibration)} one molecule scatters {scatter}, which gives "
        f"{counted(count, 'column')}{noise}."
    )


def _drift(recalibration: Recalibration) -> str:
    errors = error_ppm(recalibration.errors, recalibration.middle_mz)
    if not errors.any() and all(part.landmarks is None for part in recalibration.parts):
        return "The pixels share too few peaks to be recalibrated, and"
    drift = float(np.quantile(np.abs(errors[errors != 0]), 0.99)) if errors.any() else 0.0
    scatter = float(recalibration.scatter.ppm(recalibration.middle_mz))
    if drift < max(scatter / 2, LEAST_PPM):
        return "The masses hardly drift, and"
    return f"After mass errors of up to {_ppm(drift)} are removed,"


def _ppm(value: float) -> str:
    return f"{value:.0f} ppm" if value >= 9.95 else f"{value:.1f} ppm"

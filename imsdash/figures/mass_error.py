"""The Evidence page's figure of mass error."""

from typing import NamedTuple

import numpy as np

from imsdash.analysis import peaks
from imsdash.analysis.columns.sections import before_and_after
from imsdash.core.arrays import Array
from imsdash.core.palette import TISSUES
from imsdash.core.recipe import Stage
from imsdash.figures.parts import Chart, Figure, Map, Part, Series
from imsdash.figures.view import View
from imsdash.pipeline.clustering import Analysis
from imsdash.pipeline.stages import Keep, stage

_LINE_COLOURS = (TISSUES[0], TISSUES[2], TISSUES[3], TISSUES[4], TISSUES[6], TISSUES[7])


def mass_error(view: View) -> Figure:
    """Return each pixel's mass error before and after recalibration, and the calibrants' errors."""
    analysis = view.analysis
    maps = _error_maps(analysis) if analysis.section.shared_mz is None else []
    chart = _calibrant_errors(analysis)
    parts: list[Part] = [*maps, *([chart] if chart else [])]
    finding, help_text = analysis.columns_note(), []
    if maps and not analysis.recalibrates:
        finding += " With set bins the errors stay in, and may split molecules."
    if maps:
        help_text.append(
            "The maps show how far each pixel's peaks lie from the usual m/z. Half of the shared "
            "peaks correct a pixel and the other half measure it, so only speckle should be left."
        )
    if chart:
        help_text.append(
            "Each calibrant's curve, named with its median, should be narrow and at zero."
        )
    return Figure("Mass error", " ".join(help_text), parts, finding)


class _PixelErrors(NamedTuple):
    """Each pixel's mass error in ppm, at one m/z."""

    before: Array
    after: Array
    mz: float


@stage("mass errors before and after", after=Stage.BINS, keep=Keep.BACKEND)
def _pixel_errors(analysis: Analysis) -> _PixelErrors:
    recalibration = analysis.recalibration()
    before, after = before_and_after(analysis.section, recalibration)
    return _PixelErrors(before, after, recalibration.middle_mz)


def _error_maps(analysis: Analysis) -> list[Map]:
    errors = _pixel_errors(analysis)
    if np.isnan(errors.after).all():
        return []
    reach = max(float(np.nanquantile(np.abs(errors.before), 0.99)), 1.0)
    maps = {"As measured (ppm)": errors.before}
    if analysis.recalibrates:
        maps["After recalibration (ppm)"] = errors.after
    return [
        Map(
            title,
            analysis.section.filled_in(ppm),
            f"SD {np.nanstd(ppm):.1f} ppm at m/z {errors.mz:.0f}",
            ramp="diverging",
            limits=(-reach, reach),
            ends=("low", "high"),
        )
        for title, ppm in maps.items()
    ]


def _calibrant_errors(analysis: Analysis) -> Chart | None:
    """Return the distribution of each calibrant's distance from its true m/z, as measured."""
    calibrants, allowed = analysis.recipe.calibrants, analysis.allowed()
    windows = peaks.calibrant_windows(
        analysis.section.spectra, calibrants, analysis.calibrant_errors()
    )
    errors = {
        mz: (window.mz[found] / mz - 1) * 1e6
        for mz, window in zip(calibrants, windows, strict=True)
        if (found := allowed & (window.highest > 0)).any()
    }
    if not errors:
        return None
    reach = max(np.quantile(np.abs(np.concatenate(list(errors.values()))), 0.995), 1)
    edges = np.linspace(-reach, reach, 42)
    series = [
        Series(
            f"{mz:.1f}: {np.median(error):+z.0f} ppm",
            (edges[1:] + edges[:-1]) / 2,
            np.histogram(error, edges)[0],
            "curve",
            _LINE_COLOURS[at % len(_LINE_COLOURS)],
        )
        for at, (mz, error) in enumerate(errors.items())
    ]
    return Chart("Calibrants as measured", "Error (ppm)", "Pixels", series, mark_x=0)

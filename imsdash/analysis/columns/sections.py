"""Recalibrate a section, the sections of a study, or a section that has to fit other columns."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import scipy  # loads scipy.spatial, which is slow to import, only when it is used

from imsdash.analysis.columns.errors import Landmarks, error_ppm, fit_errors, no_errors
from imsdash.analysis.columns.recalibration import Calibration, calibrate, calibrate_section
from imsdash.analysis.columns.scatter import Scatter
from imsdash.core.arrays import F64, I32, Mask
from imsdash.core.grid import Grid
from imsdash.core.section import Section, Spectra
from imsdash.core.study import Study

_LEAST_SHARED = 0.2  # of the shorter list of common peaks; unrelated lists share some by chance
_MARGIN = 1.5  # each section is one draw, so a molecule that splits would split by section


class Part(NamedTuple):
    """The pixels of one section, and what they were fitted to."""

    pixels: slice
    landmarks: Landmarks | None
    shift: F64
    """The error that all of them share, against the other sections or a model."""


@dataclass(frozen=True, eq=False)
class Recalibration:
    """The mass error of every pixel, and the scatter that remains."""

    errors: F64
    """Pixels by 3; see :mod:`imsdash.analysis.columns.errors`."""
    scatter: Scatter
    common_mz: F64
    parts: tuple[Part, ...]

    @property
    def middle_mz(self) -> float:
        """The m/z at which errors and scatter are quoted."""
        return float(np.median(self.common_mz))

    def onto(self, reference_mz: F64) -> "Recalibration":
        """Shift all pixels so that their common peaks lie on those of other data."""
        between = _between([reference_mz, self.common_mz])
        shift = between.shifts[1] - between.shifts[0]
        parts = tuple(part._replace(shift=part.shift + shift) for part in self.parts)
        scatter = self.scatter.plus(between.scatter)
        return replace(self, errors=self.errors + shift, scatter=scatter, parts=parts)


class _Between(NamedTuple):
    shifts: F64
    scatter: Scatter
    common_mz: F64


def recalibrate(section: Section) -> Recalibration:
    """Remove the mass error across each section, and then that between the sections of a study."""
    spans = section.spans if isinstance(section, Study) else [slice(0, len(section))]
    errors, scatter = no_errors(len(section)), Scatter.constant()
    calibrations: list[Calibration | None] = []
    for pixels in spans:
        spectra, grid = section.spectra.part(pixels), section.sampled_grid.only(pixels)
        if not len(spectra.mz):
            calibrations.append(None)
            continue
        calibrations.append(calibration := calibrate_section(spectra, grid.raster_order()))
        if section.shared_mz is None:
            fit = calibration.fit(spectra)
            errors[pixels] = _filled_from_nearest(fit.errors, fit.matches, spectra.counts > 0, grid)
        scatter = scatter.at_least(calibration.scatter)
    lists = [np.empty(0) if found is None else found.common_mz for found in calibrations]
    between = _between(lists)
    parts = []
    for pixels, found, shift in zip(spans, calibrations, between.shifts, strict=True):
        errors[pixels] += shift
        parts.append(Part(pixels, None if found is None else found.landmarks, shift))
    return Recalibration(errors, scatter.plus(between.scatter), between.common_mz, tuple(parts))


def _filled_from_nearest(errors: F64, matches: I32, measured: Mask, grid: Grid) -> F64:
    """Give a spectrum that has no landmark the error of the nearest that has."""
    lacking, fitted = np.flatnonzero(measured & (matches == 0)), grid.raster_order()
    fitted = fitted[matches[fitted] > 0]
    if len(lacking) and len(fitted):
        places = np.c_[grid.column, grid.row]
        tree = scipy.spatial.KDTree(places[fitted], balanced_tree=False)
        errors[lacking] = errors[fitted[tree.query(places[lacking])[1]]]
    return errors


def _between(lists: list[F64]) -> _Between:
    """Treat each section's common peaks as one spectrum, and recalibrate those."""
    sizes, mz = np.array([len(one) for one in lists]), np.concatenate(lists)
    shifts, filled = no_errors(len(lists)), sizes > 0
    apart = _Between(shifts, Scatter.constant(), np.unique(mz))
    if np.count_nonzero(filled) < 2:
        return apart
    spectra = Spectra.counted(sizes[filled], mz, np.ones(len(mz)))
    calibration = calibrate(spectra, Scatter.constant())
    if calibration.landmarks is None:
        return apart
    fit = calibration.fit(spectra)
    related = fit.matches >= _LEAST_SHARED * min(sizes[filled].min(), len(calibration.landmarks.mz))
    if (
        np.count_nonzero(related) < 2
        or len(calibration.common_mz) < _LEAST_SHARED * sizes[filled].min()
    ):
        return apart
    shifts[filled] = fit.errors * related[:, None]
    return _Between(shifts, calibration.scatter.times(_MARGIN), calibration.common_mz)


def before_and_after(section: Section, recalibration: Recalibration) -> tuple[F64, F64]:
    """Return each pixel's error in ppm as measured and once recalibrated; NaN where unknown.

    To cross-validate, half of the landmarks correct a pixel and the other half measure it.
    """
    before, after = np.full((2, len(section)), np.nan)
    mz = recalibration.middle_mz
    for pixels, landmarks, shift in recalibration.parts:
        if landmarks is None:
            continue
        spectra = section.spectra.part(pixels)
        measuring, correcting = (
            fit_errors(spectra, landmarks.only(slice(first, None, 2))) for first in (0, 1)
        )
        known = np.where(measuring.matches > 0, 1, np.nan)
        before[pixels] = error_ppm(measuring.errors + shift, mz) * known
        known[correcting.matches == 0] = np.nan
        after[pixels] = error_ppm(measuring.errors - correcting.errors, mz) * known
    return before, after

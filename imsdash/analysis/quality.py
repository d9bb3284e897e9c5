"""How even the calibrants are across a section (Conway 2016, chapter 4)."""

from collections.abc import Iterable
from typing import TypedDict

import numpy as np

from imsdash.analysis import normalise, peaks
from imsdash.analysis.columns.errors import recalibrated
from imsdash.compute import threads
from imsdash.core.arrays import F64
from imsdash.core.errors import ImsdashError
from imsdash.core.recipe import NORMALISATIONS
from imsdash.core.section import Spectra

VERSIONS = (*NORMALISATIONS, "log", "log-pic")
LEAST_SHARE = 0.3
"""A peak in no more than this share of the pixels is too rare to serve as a calibrant."""
_CLEAR_GAIN = 0.95  # a normalisation must bring the mean CV down to this share of the raw one
_ISOTOPE_STEP_DA = 1.00335
_ISOTOPES = 5  # enough for a peptide of 4,000 Da
_DRIFT = 1.5  # fold change across the section, beyond what the other calibrants show


class Calibrant(TypedDict):
    """One calibrant, over the pixels that have it. What cannot be measured is None."""

    mz: float
    pixels: int
    counted: bool
    """Whether it is common enough to count towards the mean CV."""
    mean: dict[str, float | None]
    """By each of :data:`VERSIONS`, as are ``sd`` and ``cv``."""
    sd: dict[str, float | None]
    cv: dict[str, float | None]
    mass_error_ppm: float | None
    mass_error_sd_ppm: float | None
    drift: float | None


class Report(TypedDict):
    """All the calibrants, and what follows from them."""

    pixels: int
    pixels_without_calibrant: int
    calibrants: list[Calibrant]
    mean_cv: dict[str, float]
    """By normalisation, each over the same calibrants and the same pixels."""
    best: str | None
    """The usable normalisation with the lowest mean CV; ``none`` unless that is clearly lower."""
    pic_problem: str
    """Why PIC cannot be the best, if it cannot be used or cannot be tested."""
    drifting: float | None


def _without_calibrant(spectra: Spectra, mz: float) -> Spectra:
    """Remove a calibrant's peaks, and its isotopes, which rise and fall with it."""
    tolerance = peaks.CALIBRANT_TOLERANCE_DA
    last = mz + _ISOTOPES * _ISOTOPE_STEP_DA
    near = np.flatnonzero((spectra.mz > mz - tolerance) & (spectra.mz < last + tolerance))
    steps = (spectra.mz[near] - mz) / _ISOTOPE_STEP_DA
    keep = np.ones(len(spectra.mz), bool)
    keep[near] = np.abs(steps - np.round(steps)) * _ISOTOPE_STEP_DA >= tolerance
    return spectra.keep_points(keep)


def held_out_heights(
    spectra: Spectra, calibrants: tuple[float, ...], mz: float, kinds: Iterable[str]
) -> dict[str, F64]:
    """Return the calibrant at ``mz`` under some normalisations; NaN in pixels that lack it.

    A factor that includes the calibrant would flatten it, so each comes from the other peaks
    alone. A pixel with nothing else to go by keeps factor 1, so that every normalisation is scored
    on the same pixels. PIC is missing from the result if the section has no other calibrant.
    """
    heights = normalise.calibrant_heights(spectra, (mz,))[:, 0]
    heights = np.where(heights > 0, heights, np.nan)
    others = _without_calibrant(spectra, mz)
    has_others = others.counts > 0
    others = others.keep_spectra(has_others)

    versions = {}
    for kind in kinds:
        factors = np.ones(spectra.size)
        if kind == "pic":
            other_heights = normalise.calibrant_heights(others, calibrants)
            if not other_heights.any():
                continue
            factors[has_others] = normalise.pic(other_heights).values
        elif has_others.any():
            factors[has_others] = normalise.by_summary(others, kind).values
        versions[kind] = heights / factors
    return versions


def quality(
    measured: Spectra, errors: F64, calibrants: tuple[float, ...], positions: F64
) -> Report:
    """Score every normalisation by the calibrants, which are sought where ``errors`` put them.

    ``errors`` has shape (pixels, 3), and ``positions`` holds x and y, of shape (pixels, 2).
    """
    spectra = recalibrated(measured, errors)
    windows = peaks.calibrant_windows(measured, calibrants, errors)
    heights = normalise.calibrant_heights(spectra, calibrants)
    arguments = list(zip(calibrants, windows, _drifts(heights, positions), strict=True))
    rows = threads.parallel_map(lambda own: _calibrant(spectra, calibrants, *own), arguments)
    mean_cv = _mean_cvs([row for row in rows if row["counted"]])
    pic_problem = _pic_problem(heights, mean_cv)
    usable = {kind: cv for kind, cv in mean_cv.items() if kind != "pic" or not pic_problem}
    drifts = {row["mz"]: row["drift"] for row in rows if row["drift"] and row["drift"] > _DRIFT}
    return {
        "pixels": spectra.size,
        "pixels_without_calibrant": int(np.count_nonzero(~heights.any(axis=1))),
        "calibrants": rows,
        "mean_cv": mean_cv,
        "best": _best(usable),
        "pic_problem": pic_problem,
        "drifting": max(drifts, key=lambda mz: drifts[mz], default=None),
    }


def _calibrant(
    spectra: Spectra,
    calibrants: tuple[float, ...],
    mz: float,
    window: peaks.Window,
    drift: float | None,
) -> Calibrant:
    found = window.highest > 0
    row: Calibrant = {
        "mz": mz,
        "pixels": int(np.count_nonzero(found)),
        "counted": False,
        "mean": dict.fromkeys(VERSIONS),
        "sd": dict.fromkeys(VERSIONS),
        "cv": dict.fromkeys(VERSIONS),
        "mass_error_ppm": None,
        "mass_error_sd_ppm": None,
        "drift": drift,
    }
    if row["pixels"] < 2:
        return row

    row["counted"] = bool(found.mean() > LEAST_SHARE)
    versions = held_out_heights(spectra, calibrants, mz, NORMALISATIONS)
    versions["log"] = np.log1p(versions["none"])
    if "pic" in versions:
        versions["log-pic"] = np.log1p(versions["pic"])
    for name, heights in versions.items():
        mean, deviation = float(np.nanmean(heights)), float(np.nanstd(heights, ddof=1))
        row["mean"][name], row["sd"][name], row["cv"][name] = mean, deviation, deviation / mean
    errors = (window.mz[found] / mz - 1) * 1e6
    row["mass_error_ppm"] = float(np.median(errors))
    row["mass_error_sd_ppm"] = float(errors.std(ddof=1))
    return row


def _mean_cvs(rows: list[Calibrant]) -> dict[str, float]:
    """Average each normalisation that could be tested on all of these calibrants."""
    means = {}
    for kind in NORMALISATIONS:
        cvs = [cv for row in rows if (cv := row["cv"][kind]) is not None]
        if rows and len(cvs) == len(rows):
            means[kind] = float(np.mean(cvs))
    return means


def _pic_problem(heights: F64, mean_cv: dict[str, float]) -> str:
    try:
        normalise.require_calibrants(heights)
    except ImsdashError as error:
        return str(error)
    if "pic" not in mean_cv or np.count_nonzero((heights > 0).mean(axis=0) > LEAST_SHARE) < 2:
        return "PIC cannot be tested, as that takes two common calibrants."
    return ""


def _best(mean_cv: dict[str, float]) -> str | None:
    if not mean_cv:
        return None
    lowest = min(mean_cv, key=lambda kind: mean_cv[kind])
    return lowest if mean_cv[lowest] < _CLEAR_GAIN * mean_cv["none"] else "none"


def _drifts(heights: F64, positions: F64) -> list[float | None]:
    """Return each calibrant's fold change across the section, beyond the typical calibrant's.

    A plane is fitted to each one's log height, on the pixels that have them all. With fewer than
    three there is no telling which one is at fault.
    """
    usable = np.flatnonzero((heights > 0).mean(axis=0) > LEAST_SHARE)
    complete = (heights[:, usable] > 0).all(axis=1)
    drifts: list[float | None] = [None] * heights.shape[1]
    if len(usable) >= 3 and np.count_nonzero(complete) >= 100:
        design = np.c_[
            positions[complete] - positions[complete].mean(axis=0), np.ones(complete.sum())
        ]
        slopes = np.linalg.lstsq(design, np.log(heights[complete][:, usable]))[0][:2]
        trends = design[:, :2] @ (slopes - np.median(slopes, axis=1, keepdims=True))
        for at, change in zip(usable, np.ptp(trends, axis=0), strict=True):
            drifts[at] = float(np.exp(change))
    return drifts

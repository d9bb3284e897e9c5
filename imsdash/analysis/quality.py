"""How even the calibrants are across a section (Conway 2016, chapter 4)."""

from typing import Any

import numpy as np

from imsdash.analysis import normalise, peaks
from imsdash.arrays import F64
from imsdash.recipe import NORMALISATIONS
from imsdash.section import Spectra

_DRIFT = 1.5  # fold change across the section, beyond what the other calibrants show


def corrected_heights(spectra: Spectra, heights: F64) -> dict[str, F64]:
    """Return the calibrants' heights under each normalisation; NaN where one is missing.

    PIC would flatten a calibrant that it was fitted on, so each is corrected by the others alone.
    """
    factors = {
        kind: normalise.by_summary(spectra, kind).values[:, None]
        for kind in NORMALISATIONS
        if kind != "pic"
    }
    if np.count_nonzero(heights.any(axis=0)) > 1:
        others = (np.delete(heights, held_out, axis=1) for held_out in range(heights.shape[1]))
        factors["pic"] = np.array([normalise.pic(each).values for each in others]).T
    present = np.where(heights > 0, heights, np.nan)
    return {kind: present / factor for kind, factor in factors.items()}


def quality(spectra: Spectra, calibrants: tuple[float, ...], positions: F64) -> dict[str, Any]:
    """Return what ``imsdash qc`` prints. Every spectrum has peaks; ``positions`` is pixels by 2."""
    windows = peaks.calibrant_windows(spectra, calibrants)
    heights = normalise.calibrant_heights(spectra, calibrants)
    versions = corrected_heights(spectra, heights)
    versions |= {
        name: np.log1p(versions[kind])
        for name, kind in (("log", "none"), ("log-pic", "pic"))
        if kind in versions
    }

    rows: list[dict[str, Any]] = []
    for at, (mz, window) in enumerate(zip(calibrants, windows, strict=True)):
        found = heights[:, at] > 0
        enough = np.count_nonzero(found) > 1
        names = (*NORMALISATIONS, "log", "log-pic")
        values = {name: versions[name][found, at] for name in names if enough and name in versions}
        mean = {name: float(each.mean()) for name, each in values.items()}
        deviation = {name: float(each.std(ddof=1)) for name, each in values.items()}
        error = (window.mz[found] / mz - 1) * 1e6
        rows.append({
            "mz": mz,
            "pixels": int(np.count_nonzero(found)),
            "mean": dict.fromkeys(names) | mean,
            "sd": dict.fromkeys(names) | deviation,
            "cv": dict.fromkeys(names) | {name: deviation[name] / mean[name] for name in values},
            "mass_error_ppm": float(np.median(error)) if enough else None,
            "mass_error_sd_ppm": float(error.std(ddof=1)) if enough else None,
            "drift": None,
        })  # fmt: skip
    for row, drift in zip(rows, _drifts(heights, positions), strict=True):
        row["drift"] = drift

    scores = {
        kind: np.mean(cvs) for kind in NORMALISATIONS
        if (cvs := [row["cv"][kind] for row in rows if row["cv"][kind] is not None])
    }  # fmt: skip
    worst = max(rows, key=lambda row: row["drift"] or 0, default={"drift": None})
    return {
        "pixels": spectra.size,
        "pixels_without_calibrant": int(np.count_nonzero(~heights.any(axis=1))),
        "calibrants": rows,
        "mean_cv": {kind: float(score) for kind, score in scores.items()},
        "best": min(scores, key=lambda kind: scores[kind], default=None),
        "drifting": worst["mz"] if (worst["drift"] or 0) > _DRIFT else None,
    }


def _drifts(heights: F64, positions: F64) -> list[float | None]:
    """Return each calibrant's fold change across the section, beyond the typical calibrant's.

    A plane is fitted to each one's log height, on the pixels that have them all. With fewer than
    three there is no telling which one is at fault.
    """
    usable = np.flatnonzero((heights > 0).mean(axis=0) > 0.3)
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

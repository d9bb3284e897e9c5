"""Per-pixel factors that even out the instrument's gain (Conway 2016, chapter 4)."""

from typing import NamedTuple

import numpy as np

from imsdash.analysis import peaks
from imsdash.core.arrays import F64
from imsdash.core.errors import ImsdashError
from imsdash.core.section import Spectra


class Factors(NamedTuple):
    """What each pixel's peaks are divided by."""

    values: F64
    reference: F64
    """The log levels that get factor 1: one for each calibrant with PIC, otherwise just one."""
    uncorrected: int = 0
    """How many pixels have no calibrant, and so keep factor 1."""


def by_summary(spectra: Spectra, kind: str, reference: F64 | None = None) -> Factors:
    """Return ``none``, ``l1``, ``l2``, ``max`` or ``median`` factors, with geometric mean 1.

    Every spectrum must have a peak. A ``reference`` from other data replaces the geometric mean.
    """
    if kind == "none":
        return Factors(np.ones(spectra.size), np.zeros(1))
    logs = np.log(peaks.summary(spectra, kind))
    reference = logs.mean(keepdims=True) if reference is None else reference
    return Factors(np.exp(logs - reference), reference)


def calibrant_heights(
    spectra: Spectra, calibrants: tuple[float, ...], errors: F64 | None = None
) -> F64:
    """Return heights of shape (pixels, calibrants), with 0 where a calibrant is missing."""
    found = peaks.calibrant_windows(spectra, calibrants, errors)
    return np.array([window.highest for window in found]).reshape(len(found), spectra.size).T


def require_calibrants(heights: F64) -> None:
    """Refuse PIC where it would leave most pixels as they are."""
    lacking = np.count_nonzero(~heights.any(axis=1))
    if 2 * lacking > len(heights):
        share = "none of these pixels has" if lacking == len(heights) else "most pixels lack"
        raise ImsdashError(f"PIC needs calibrant peaks, and {share} one.")


def pic(heights: F64, reference: F64 | None = None) -> Factors:
    """Fit log x = μ(calibrant) + ν(pixel) over the calibrants that are present, with mean ν = 0.

    ``heights`` has shape (pixels, calibrants). The factor is exp(ν) (Conway 2016, chapter 4).
    A ``reference`` from other data replaces the fitted μ.
    """
    present = heights > 0
    if reference is not None:
        present &= np.isfinite(reference)
    logs = np.log(heights, out=np.zeros(heights.shape), where=present)
    count = present.sum(axis=1)
    share = present / np.maximum(count, 1)[:, None]

    def pixel_levels(mu: F64) -> F64:
        levels: F64 = np.einsum("pc,pc->p", share, logs - np.nan_to_num(mu))
        return levels

    if reference is None:
        # Each ν is a mean of residuals. Putting that in leaves one small system for μ.
        normal = np.diag(present.sum(axis=0)) - np.einsum("pc,pd->cd", share, present)
        target = logs.sum(axis=0) - np.einsum("pc,p->c", share, logs.sum(axis=1))
        mu = np.linalg.lstsq(normal, target, rcond=1e-10)[0]
        mu += pixel_levels(mu).sum() / max(np.count_nonzero(count), 1)
        reference = np.where(present.any(axis=0), mu, np.nan)
    return Factors(np.exp(pixel_levels(reference)), reference, int(np.count_nonzero(count == 0)))

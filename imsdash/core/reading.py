"""The choices made while a file is read. Those made afterwards are in the recipe."""

from dataclasses import dataclass

from imsdash.core.options import Settings, option
from imsdash.core.recipe import CALIBRANTS, MZ_LIST


@dataclass(frozen=True, kw_only=True)
class Reading(Settings):
    """How to turn a file into peak lists. docs/formats.md explains each setting."""

    signal: str = option(
        "auto",
        "Spectra",
        "Profile spectra are curves, in which peaks still have to be found.",
        choices={"auto": "As the file says", "centroid": "Peak lists", "profile": "Profile"},
    )
    smoother: str = option(
        "gaussian",
        "Noise filter",
        "Smooths profile spectra before peaks are sought.",
        choices={"gaussian": "Gaussian", "spline": "Spline", "wavelet": "Wavelet", "none": "None"},
    )
    baseline: str = option(
        "remove",
        "Baseline",
        "The slowly changing level under the peaks of a profile spectrum.",
        choices={"remove": "Remove", "keep": "Keep"},
    )
    snr: float = option(
        5.0,
        "Signal to noise",
        "How far above the noise a peak must stand.",
        number=float,
        low=0,
        high=1000,
    )
    align: str = option(
        "calibrants",
        "Mass alignment",
        "Shifts each profile spectrum so that its calibrants sit right.",
        choices={"calibrants": "On calibrants", "none": "None"},
    )
    calibrants: tuple[float, ...] = option(
        CALIBRANTS, "Calibrants (m/z)", "Standards sprayed evenly on the slide.", **MZ_LIST
    )
    missing: str = option(
        "zero",
        "Missing cells",
        "What to put in the cells that a table marks as missing.",
        choices={"zero": "Zero", "mean": "Peak's mean", "knn": "Nearest neighbours", "svd": "SVD"},
    )
    pixel_size: float | None = option(
        None,
        "Pixel size (µm)",
        "Gives maps a scale bar in mm and clusters an area.",
        number=float,
        low=0.001,
        high=100_000,
        metavar="UM",
    )

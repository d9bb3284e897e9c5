"""What can be varied in a synthetic section, with a preset for each kind of data."""

import math
from dataclasses import dataclass, fields

from imsdash.core.errors import ImsdashError

KINDS = ("peptides", "lipids")

# The lowest and highest value of each number. One that is not listed may be 0 or more.
_RANGES = {
    "tumour_share": (0.005, 0.3),
    "ions": (20, 10_000),
    "detected_share": (0.01, 0.99),
    "isotope_share": (0, 1),
    "close_share": (0, 0.5),
    "close_gap_da": (0.001, 0.3),
    "rare_ions": (0, 10_000),
    "rare_share": (0, 0.05),
    "noise_share": (0, 0.9),
    "offset_ppm": (-1000, 1000),
    "outlier_share": (0, 1),
}


@dataclass(frozen=True, kw_only=True)
class Conditions:
    """How a synthetic section is made. Vary a preset with :func:`dataclasses.replace`.

    For one seed and size, the noise share and the mass errors change neither the anatomy nor the
    heights of real ions. "Log SD" is the standard deviation of a factor's natural logarithm.
    """

    kind: str
    """``peptides`` with four calibrants, as from a TOF instrument, or ``lipids`` without any."""

    # Tissue
    tumour_share: float
    """The share of all pixels that are tumour, from 0.005 to 0.3."""
    patient_sd: float
    """Log SD of the seed's own factor for each molecule in each tissue."""
    slide_sd: float
    """Log SD of the seed's own factor for each ion, which its isotopes share."""
    crystals: float
    """Log of the factor by which a matrix crystal raises matrix ions. It lowers the others."""
    gradient: float
    """Log SD, over the molecules, of their change from one side of the section to the other."""

    # Ions
    ions: int
    """How many ions have a pattern in the tissue, calibrants and isotopes included."""
    detected_share: float
    """The share of those that an average pixel shows."""
    isotope_share: float
    """The share of molecules whose M+1 and M+2 peaks were not removed by the peak picker."""
    close_share: float
    """The share of the ions that are put beside another. Lipids have close isobars anyway."""
    close_gap_da: float
    """The mean gap of those pairs. Gaps run from half of it to one and a half times it."""
    rare_ions: int
    """How many further ions turn up now and then, in any tissue."""
    rare_share: float
    """The share of those that an average pixel shows."""
    noise_share: float
    """The share of all peaks that are noise, at random m/z."""

    # Mass errors, which add up
    offset_ppm: float
    """A fixed calibration offset."""
    offset_sd_ppm: float
    """SD of a further offset that each seed draws for its slide."""
    drift_ppm: float
    """SD over the pixels of an error that changes smoothly across the section."""
    mz_dependence: float
    """How far drift and drawn offset differ at the ends of the m/z range, relative to their SD."""
    spectrum_error_ppm: float
    """SD of an error that all peaks of one spectrum share."""
    scatter_ppm: float
    """SD of each peak's own error, at the median height. Weaker peaks scatter more."""
    scatter_da: float
    """The same, for an error that does not grow with m/z."""
    outlier_share: float
    """The share of peaks whose own error is three times as wide."""

    def __post_init__(self) -> None:
        _require_kind(self.kind)
        for field in fields(self):
            if field.name == "kind":
                continue
            value = getattr(self, field.name)
            low, high = _RANGES.get(field.name, (0, math.inf))
            if not (math.isfinite(value) and low <= value <= high):
                allowed = f"{low} or more" if high == math.inf else f"from {low} to {high:,}"
                raise ImsdashError(f"{field.name} must be {allowed}, not {value}.")


def _require_kind(kind: str) -> None:
    if kind not in KINDS:
        raise ImsdashError(f"There is no demo of {kind!r}. The kinds are: {', '.join(KINDS)}.")


PEPTIDES = Conditions(
    kind="peptides",
    tumour_share=0.09,
    patient_sd=0.1,
    slide_sd=0.1,
    crystals=0.4,
    gradient=0.2,
    ions=290,
    detected_share=0.38,
    isotope_share=0.08,
    close_share=0.01,
    close_gap_da=0.2,
    rare_ions=2000,
    rare_share=0.006,
    noise_share=0.1,
    offset_ppm=0,
    offset_sd_ppm=10,
    drift_ppm=25,
    mz_dependence=0.3,
    spectrum_error_ppm=7,
    scatter_ppm=10,
    scatter_da=0,
    outlier_share=0.03,
)

LIPIDS = Conditions(
    kind="lipids",
    tumour_share=0.09,
    patient_sd=0.1,
    slide_sd=0.1,
    crystals=0.4,
    gradient=0.2,
    ions=600,
    detected_share=0.5,
    isotope_share=1,
    close_share=0,
    close_gap_da=0.01,
    rare_ions=600,
    rare_share=0.01,
    noise_share=0.3,
    offset_ppm=0,
    offset_sd_ppm=2,
    drift_ppm=2,
    mz_dependence=0.3,
    spectrum_error_ppm=0.7,
    scatter_ppm=1.5,
    scatter_da=0,
    outlier_share=0.03,
)


def preset(kind: str) -> Conditions:
    """Return the usual conditions for a kind of data."""
    _require_kind(kind)
    return PEPTIDES if kind == "peptides" else LIPIDS

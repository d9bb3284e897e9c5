"""How far one molecule's m/z scatters from pixel to pixel."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from imsdash.compute.jit import kernel
from imsdash.core.arrays import F64, I64, Array
from imsdash.core.section import Spectra

LEAST_PPM = 0.5
"""Exact values count as scattering by this much, so that a column has a width."""
DEVIATIONS_PER_STEP = 2.5
"""Values on a coarse axis count as scattering so much that one step is this many deviations."""

_KNOTS = np.geomspace(1, 1e6, 61)
_BEYOND = 2  # the factor in m/z over which a fitted power is carried past its points
_MOST_BANDS, _LEAST_IN_BAND = 6, 100
_PROBES, _REACHES = 3000, 32
_SPAN = 5  # deviations, within which nearly all pairs of one molecule lie
_FARTHEST_PPM, _FARTHEST_DA, _PROTEIN_MZ = 2000.0, 0.45, 5000


@dataclass(frozen=True, eq=False)
class Scatter:
    """One standard deviation, as a function of m/z."""

    knot_ppm: F64
    """Its value at fixed m/z, spaced evenly on a log scale."""

    @classmethod
    def constant(cls, ppm: float = LEAST_PPM) -> "Scatter":
        """Return the same relative scatter at every m/z."""
        return cls(np.full(len(_KNOTS), max(ppm, LEAST_PPM)))

    @classmethod
    def through(cls, mz: F64, ppm: F64) -> "Scatter":
        """Fit a power of m/z to the scatter at some m/z.

        It may be anything from constant in Da to growing with the square of m/z.
        """
        places, levels = np.log(mz), np.log(np.maximum(ppm, LEAST_PPM))
        slope = np.clip(np.polyfit(places, levels, 1)[0], -1, 1) if np.ptp(places) > 0.1 else 0
        knots = np.log(np.clip(_KNOTS, mz.min() / _BEYOND, mz.max() * _BEYOND))
        curve = np.exp(np.median(levels - slope * places) + slope * knots)
        return cls(np.maximum(curve, LEAST_PPM))

    def ppm(self, mz: Array | float) -> F64:
        """Return the scatter at some m/z, relative to them."""
        return np.asarray(np.interp(np.log(mz), np.log(_KNOTS), self.knot_ppm))

    def da(self, mz: Array | float) -> F64:
        """Return the scatter at some m/z, in Da."""
        return np.asarray(self.ppm(mz) * 1e-6 * mz)

    def times(self, factor: float) -> "Scatter":
        """Return a multiple."""
        return Scatter(self.knot_ppm * factor)

    def at_least(self, other: "Scatter") -> "Scatter":
        """Return the wider of two at each m/z."""
        return Scatter(np.maximum(self.knot_ppm, other.knot_ppm))

    def plus(self, other: "Scatter") -> "Scatter":
        """Return the scatter that two independent causes give together."""
        return Scatter(np.sqrt(self.knot_ppm**2 + other.knot_ppm**2 - LEAST_PPM**2))


def measure_scatter(sample: Spectra) -> Scatter:
    """Measure the scatter without knowing which peaks are one molecule.

    Near any peak, another pixel has other molecules and noise just as the peak's own pixel has,
    and also the same molecule. So the difference between the two counts of neighbours, as the
    distance grows, traces the scatter of one molecule alone.
    """
    if sample.size < 2:
        return Scatter.constant()
    position = np.log(sample.mz) * 1e6
    by_pixel = position + 1e8 * np.repeat(np.arange(sample.size), sample.counts)
    pooled, probes = np.sort(position), np.arange(0, len(position), len(position) // _PROBES + 1)
    probes = probes[np.argsort(position[probes])]
    bands = np.array_split(probes, np.clip(len(probes) // _LEAST_IN_BAND, 1, _MOST_BANDS))
    places, levels = [], []
    for band in bands:
        middle = float(np.median(sample.mz[band]))
        farthest = _FARTHEST_PPM  # but short of the next isotope, where that is resolved
        if middle < _PROTEIN_MZ:
            farthest = min(farthest, _FARTHEST_DA / middle * 1e6)
        reaches = np.geomspace(LEAST_PPM / 2, farthest, _REACHES)
        own = _neighbours(by_pixel, band, reaches)
        everywhere = _neighbours(pooled, np.searchsorted(pooled, position[band]), reaches)
        same_molecule = (everywhere - own) / (sample.size - 1) - own
        # Far out, both counts are large and their difference is uncertain.
        sure = same_molecule - 2 * np.sqrt(own)
        if sure.max() > 0:
            places.append(middle)
            levels.append(_deviation(reaches, same_molecule, same_molecule[sure.argmax()]))
    return Scatter.through(np.array(places), np.array(levels)) if places else Scatter.constant()


def _deviation(reaches: F64, pairs: F64, whole: float) -> float:
    """Read one deviation off the number of pairs within each reach.

    Other molecules add pairs far out, where they keep to other tissue. So a first reading, from
    the nearest pairs, sets how far the next looks for the whole.
    """
    rising, logs = np.maximum.accumulate(pairs), np.log(reaches)
    deviation = np.inf
    for share in (0.25, 0.25, 0.5, 0.6):
        within_span = min(whole, np.interp(np.log(_SPAN * deviation), logs, rising))
        reach = np.exp(np.interp(share * within_span, rising, logs))
        deviation = reach / (2 * special.erfinv(share))
    return float(deviation)


@kernel
def _neighbours(positions: F64, probes: I64, reaches: F64) -> F64:
    """Count, over all probes, the other rising ``positions`` that lie within each reach."""
    totals = np.zeros(len(reaches))
    for probe in probes:
        below, above = probe, probe + 1
        for at in range(len(reaches)):
            lowest, highest = positions[probe] - reaches[at], positions[probe] + reaches[at]
            for step in (64, 8, 1):
                while below >= step and positions[below - step] >= lowest:
                    below -= step
                while above + step <= len(positions) and positions[above + step - 1] <= highest:
                    above += step
            totals[at] += above - below - 1
    return totals


def from_rounding(mz: F64) -> Scatter:
    """Return the least scatter of values that a file has rounded, and so makes jump by a step.

    Whole numbers name a mass rather than measure it, and set no limit.
    """
    for decimals in range(5):
        rounded = np.round(mz, decimals)
        if ((mz == rounded) | (mz == rounded.astype(np.float32))).all():
            step = 10.0**-decimals if decimals else 0.0
            return Scatter(np.maximum(step / DEVIATIONS_PER_STEP / _KNOTS * 1e6, LEAST_PPM))
    return Scatter.constant()

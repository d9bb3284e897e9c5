"""Tryptic peptides and four calibrants, as a MALDI-TOF instrument records them."""

from functools import cache

import numpy as np

from imsdash.core.arrays import F64
from imsdash.core.recipe import CALIBRANTS
from imsdash.synthetic.molecules import Adduct, Catalogue, Molecule, Origin

_MZ_RANGE = (900, 4500)
_BUNCH_SPACING_DA = 1.000495  # peptide masses bunch near whole multiples of this
_CARBONS_PER_DA = 0.0444  # in a peptide of average composition

_CALIBRANT_HEIGHTS = (60, 14, 34, 42)
_CALIBRANT_LEVELS = (1.2, 1.0, 1.1, 0.9)
# Of every 123 molecules, how many are of a family; its origin; and its level in each tissue.
_FAMILIES = (
    (17, Origin.MATRIX, (2.6, 1.6, 1.9, 1.3)),  # matrix and trypsin
    (17, Origin.MATRIX, (2.0, 0.3, 0.5, 0.2)),  # the same, but suppressed by tissue
    (25, Origin.TISSUE, (0.1, 1.8, 1.3, 1.8)),  # any tissue
    (22, Origin.TISSUE, (0.1, 2.0, 0.3, 0.8)),  # connective tissue
    (18, Origin.TISSUE, (0.1, 0.3, 2.1, 0.2)),  # fat
    (24, Origin.TISSUE, (0.1, 0.3, 0.2, 2.1)),  # tumour
)


@cache
def catalogue() -> Catalogue:
    """Return the calibrants, then one peptide from each bunch, light ones tending to be first."""
    rng = np.random.default_rng(2016)
    molecules = [
        _protonated("Calibrant", Origin.CALIBRANT, mz, height * np.array(_CALIBRANT_LEVELS))
        for mz, height in zip(CALIBRANTS, _CALIBRANT_HEIGHTS, strict=True)
    ]

    bunches = np.arange(_MZ_RANGE[0] + 1, _MZ_RANGE[1] - 6)
    masses = bunches * _BUNCH_SPACING_DA + rng.normal(0, 0.05, len(bunches))
    likelihood = np.exp(-masses / 900)
    masses = rng.choice(masses, len(masses), replace=False, p=likelihood / likelihood.sum())

    # The families come round in a fixed cycle, so that any number of peptides has them in step.
    sizes = [size for size, _, _ in _FAMILIES]
    cycle = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    for mz, family in zip(masses, np.resize(cycle, len(masses)), strict=True):
        _, origin, levels = _FAMILIES[family]
        variation = rng.lognormal(0, 0.45) * rng.lognormal(0, 0.15, len(levels))
        molecules.append(_protonated("Peptide", origin, float(mz), variation * levels))
    return Catalogue(tuple(molecules), _MZ_RANGE, least_gap_da=0.5, least_gap_ppm=0)


def _protonated(label: str, origin: Origin, mz: float, levels: F64) -> Molecule:
    adduct = Adduct("[M+H]+", mz, abundance=1)
    return Molecule(f"{label} {mz:.3f}", origin, mz * _CARBONS_PER_DA, levels, (adduct,))

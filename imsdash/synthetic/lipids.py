"""Lipids and matrix clusters, as a high-resolution instrument records their positive ions.

Masses come from real formulas. Which tissue holds how much of a lipid is made up.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from imsdash.synthetic.molecules import Adduct, Catalogue, Molecule, Origin

_MZ_RANGE = (350, 1600)
_RESOLUTION_PPM = 7  # the width of a peak at a resolving power of 140,000
# The mass that each cation adds, and how abundant its adducts usually are.
_CATIONS = {"H": (1.00727645, 1.0), "Na": (22.98922070, 0.6), "K": (38.96315791, 0.8)}


class _Formula(NamedTuple):
    carbon: int
    hydrogen: int
    nitrogen: int
    oxygen: int
    phosphorus: int

    def mass(self) -> float:
        """Return the monoisotopic mass."""
        return float(np.dot(self, (12, 1.00782503207, 14.0030740048, 15.99491461956, 30.97376163)))


class _LipidClass(NamedTuple):
    name: str
    """With places for the chains' carbons and double bonds."""
    backbone: _Formula
    """Each carbon of the chains adds CH₂ to this, and each double bond takes H₂ away."""
    chain_carbons: range
    double_bonds: range
    levels: tuple[float, float, float]
    """In stroma, fat and tumour."""


_CLASSES = (
    _LipidClass("PC {}:{}", _Formula(8, 16, 1, 8, 1), range(26, 47), range(9), (3, 2, 4)),
    _LipidClass("PC O-{}:{}", _Formula(8, 18, 1, 7, 1), range(28, 45), range(7), (1, 0.7, 1.8)),
    _LipidClass("PE {}:{}", _Formula(5, 10, 1, 8, 1), range(28, 45), range(8), (1, 0.8, 1.5)),
    _LipidClass("PS {}:{}", _Formula(6, 10, 1, 10, 1), range(30, 45), range(7), (0.8, 0.5, 0.7)),
    _LipidClass("PA {}:{}", _Formula(3, 5, 0, 8, 1), range(28, 43), range(7), (1, 0.6, 0.8)),
    _LipidClass("PG {}:{}", _Formula(6, 11, 0, 10, 1), range(30, 45), range(7), (0.5, 0.4, 0.7)),
    _LipidClass("PI {}:{}", _Formula(9, 15, 0, 13, 1), range(30, 45), range(7), (0.6, 0.4, 1)),
    _LipidClass("CL {}:{}", _Formula(9, 14, 0, 17, 2), range(60, 79), range(11), (0.4, 0.3, 0.7)),
    _LipidClass("LPC {}:{}", _Formula(8, 18, 1, 7, 1), range(12, 27), range(6), (2, 1, 1.2)),
    _LipidClass("LPE {}:{}", _Formula(5, 12, 1, 7, 1), range(12, 25), range(6), (0.9, 0.6, 0.6)),
    _LipidClass("SM {}:{};O2", _Formula(5, 13, 2, 6, 1), range(30, 47), range(1, 5), (3, 1.5, 1.5)),
    _LipidClass("Cer {}:{};O2", _Formula(0, 1, 1, 3, 0), range(30, 47), range(4), (0.7, 0.6, 0.9)),
    _LipidClass("HexCer {}:{};O2", _Formula(6, 11, 1, 8, 0), range(30, 47), range(4), (1, 1, 1)),
    _LipidClass("Hex2Cer {}:{};O2", _Formula(12, 21, 1, 13, 0), range(30, 47), range(4), (1, 1, 1)),
    _LipidClass("Hex3Cer {}:{};O2", _Formula(18, 31, 1, 18, 0), range(30, 47), range(4), (1, 1, 1)),
    _LipidClass("CAR {}:{}", _Formula(7, 13, 1, 4, 0), range(14, 27), range(5), (0.5, 0.5, 1.2)),
    _LipidClass("DG {}:{}", _Formula(3, 4, 0, 5, 0), range(26, 45), range(7), (0.6, 2, 0.5)),
    _LipidClass("TG {}:{}", _Formula(3, 2, 0, 6, 0), range(40, 65), range(10), (0.5, 3, 0.4)),
    _LipidClass("CE {}:{}", _Formula(27, 44, 0, 2, 0), range(14, 25), range(6), (0.7, 1, 1)),
)
_LEVEL_ON_GLASS = 0.12  # relative to the stroma; lipids spread a little when matrix is sprayed
_MATRIX_LEVELS = (9, 1.5, 1.8, 1.2)


@cache
def catalogue() -> Catalogue:
    """Return the lipids and matrix clusters, the likeliest tending to be first."""
    rng = np.random.default_rng(2010)
    molecules, likelihoods = zip(*_lipids(rng), *_matrix_clusters(rng), strict=True)
    chances = np.array(likelihoods) / sum(likelihoods)
    order = rng.choice(len(molecules), len(molecules), replace=False, p=chances)
    ordered = tuple(molecules[index] for index in order)
    return Catalogue(ordered, _MZ_RANGE, least_gap_da=0, least_gap_ppm=_RESOLUTION_PPM)


def _lipids(rng: np.random.Generator) -> Iterator[tuple[Molecule, float]]:
    """Yield each lipid, and how likely a section is to hold it."""
    for name, backbone, chain_carbons, double_bonds, (stroma, fat, tumour) in _CLASSES:
        levels = (_LEVEL_ON_GLASS * stroma, stroma, fat, tumour)
        for carbons in chain_carbons:
            for bonds in double_bonds:
                formula = backbone._replace(
                    carbon=backbone.carbon + carbons,
                    hydrogen=backbone.hydrogen + 2 * (carbons - bonds),
                )
                # Abundant classes, middling and even chains, and few double bonds are likeliest.
                from_middle = (carbons - np.mean(chain_carbons)) / 5
                likelihood = max(levels) ** 2 * np.exp(-(from_middle**2) - bonds / 3)
                if carbons % 2:
                    likelihood /= 10
                lipid = _molecule(name.format(carbons, bonds), Origin.TISSUE, formula, levels, rng)
                yield lipid, likelihood


def _matrix_clusters(rng: np.random.Generator) -> Iterator[tuple[Molecule, float]]:
    """Yield clusters of dihydroxybenzoic acid, C₇H₆O₄, that have lost some water."""
    for units in range(3, 10):
        for waters in range(units + 1):
            formula = _Formula(7 * units, 6 * units - 2 * waters, 0, 4 * units - waters, 0)
            name = f"{units} DHB - {waters} H2O"
            yield _molecule(name, Origin.MATRIX, formula, _MATRIX_LEVELS, rng), 25 / units


def _molecule(
    name: str,
    origin: Origin,
    formula: _Formula,
    levels: tuple[float, ...],
    rng: np.random.Generator,
) -> Molecule:
    adducts = tuple(
        Adduct(f"[M+{cation}]+", formula.mass() + mass, abundance * rng.lognormal(0, 0.4))
        for cation, (mass, abundance) in _CATIONS.items()
    )
    variation = rng.lognormal(0, 1) * rng.lognormal(0, 0.6, len(levels))
    return Molecule(name, origin, formula.carbon, variation * levels, adducts)

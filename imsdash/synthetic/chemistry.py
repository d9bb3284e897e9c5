"""Choose a section's ions from a catalogue. The choice is the same for every seed."""

import bisect
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from imsdash.core.arrays import F64, I64, Mask
from imsdash.core.errors import ImsdashError
from imsdash.synthetic import lipids, peptides
from imsdash.synthetic.conditions import Conditions
from imsdash.synthetic.molecules import Catalogue, Molecule, Origin

ISOTOPE_SPACING_DA = 1.00335484  # ¹³C less ¹²C
_HEAVY_PER_CARBON = 0.0108  # ¹³C atoms for each ¹²C atom


@dataclass(frozen=True, eq=False)
class Ions:
    """Every real ion that a section can show, in rising order of m/z."""

    mz: F64
    """Exact."""
    names: tuple[str, ...]
    """Such as ``PC 34:1 [M+K]+``. Isotopes have the name of their monoisotopic ion."""
    molecule: I64
    """A number that the adducts and isotopes of one molecule share."""
    isotope: I64
    """0 for a monoisotopic ion, 1 for M+1 and 2 for M+2."""
    abundance: F64
    """The ion's height relative to its molecule's level."""
    rare: Mask
    """Whether it only turns up now and then, without a pattern."""

    def __len__(self) -> int:
        return len(self.mz)


@dataclass(frozen=True, eq=False)
class Chemistry:
    """The ions, and the molecules that they come from."""

    ions: Ions
    molecules: tuple[Molecule, ...]
    """Those with a pattern, as :attr:`Ions.molecule` numbers them. Calibrants come first."""
    mz_range: tuple[float, float]

    def comes_from(self, origin: Origin) -> Mask:
        """Tell which molecules have an origin."""
        return np.array([molecule.origin is origin for molecule in self.molecules])


class _Ion(NamedTuple):
    mz: float
    name: str
    source: Molecule
    isotope: int
    abundance: float


def make_chemistry(conditions: Conditions) -> Chemistry:
    """Take the ions that the conditions ask for."""
    catalogue = peptides.catalogue() if conditions.kind == "peptides" else lipids.catalogue()
    supply = _distinct_ions(catalogue, conditions.isotope_share)
    pairs = round(conditions.close_share * conditions.ions)
    patterned = list(islice(supply, conditions.ions - pairs))
    rare = list(islice(supply, conditions.rare_ions))
    available, wanted = len(patterned) + pairs + len(rare), conditions.ions + conditions.rare_ions
    if available < wanted:
        raise ImsdashError(
            f"The {conditions.kind} give only {available:,} ions, rare ones included, "
            f"not {wanted:,}."
        )
    patterned += _close_neighbours(patterned, pairs, conditions.close_gap_da)

    chosen = patterned + rare
    numbers = {source: at for at, source in enumerate(dict.fromkeys(ion.source for ion in chosen))}
    order = np.argsort([ion.mz for ion in chosen])
    chosen = [chosen[index] for index in order]
    ions = Ions(
        mz=np.array([ion.mz for ion in chosen]),
        names=tuple(ion.name for ion in chosen),
        molecule=np.array([numbers[ion.source] for ion in chosen]),
        isotope=np.array([ion.isotope for ion in chosen]),
        abundance=np.array([ion.abundance for ion in chosen]),
        rare=order >= len(patterned),
    )
    molecules = tuple(dict.fromkeys(ion.source for ion in patterned))
    return Chemistry(ions, molecules, catalogue.mz_range)


def _distinct_ions(catalogue: Catalogue, isotope_share: float) -> Iterator[_Ion]:
    """Yield the catalogue's ions in order, less those that an earlier one would hide."""
    rng = np.random.default_rng(13)
    taken = list(catalogue.mz_range)  # sorted, and always with an entry to either side
    for molecule in catalogue.molecules:
        has_isotopes = rng.random() < isotope_share and molecule.origin is not Origin.CALIBRANT
        heavy_atoms = molecule.carbons * _HEAVY_PER_CARBON
        for adduct in molecule.adducts:
            for isotope in range(3 if has_isotopes else 1):
                mz = adduct.mz + isotope * ISOTOPE_SPACING_DA
                gap = catalogue.least_gap_da + catalogue.least_gap_ppm * 1e-6 * mz
                at = bisect.bisect(taken, mz)
                if at in (0, len(taken)) or min(mz - taken[at - 1], taken[at] - mz) < gap:
                    break
                taken.insert(at, mz)
                # The number of heavy atoms in a molecule is close to a Poisson variable.
                abundance = adduct.abundance * heavy_atoms**isotope / math.factorial(isotope)
                yield _Ion(mz, f"{molecule.name} {adduct.name}", molecule, isotope, abundance)


def _close_neighbours(ions: list[_Ion], count: int, gap_da: float) -> list[_Ion]:
    """Return new ions, each just above one ion and with the tissue levels of another."""
    rng = np.random.default_rng(14)
    hosts = [ion for ion in ions if ion.source.origin is not Origin.CALIBRANT]
    neighbours = []
    for index in rng.permutation(len(hosts))[:count]:
        mz = hosts[index].mz + gap_da * rng.uniform(0.5, 1.5)
        source = replace(hosts[rng.integers(len(hosts))].source, name=f"Unknown {mz:.4f}")
        neighbours.append(_Ion(mz, source.name, source, isotope=0, abundance=1))
    return neighbours

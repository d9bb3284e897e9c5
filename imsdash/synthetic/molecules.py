"""The records in which each kind of data lists its molecules."""

from dataclasses import dataclass
from enum import Enum, auto

from imsdash.core.arrays import F64


class Origin(Enum):
    """How a molecule came onto the slide."""

    TISSUE = auto()
    MATRIX = auto()
    CALIBRANT = auto()


@dataclass(frozen=True)
class Adduct:
    """One singly charged form of a molecule."""

    name: str
    mz: float
    """Monoisotopic."""
    abundance: float


@dataclass(frozen=True, eq=False)
class Molecule:
    """A molecule that a section may hold."""

    name: str
    origin: Origin
    carbons: float
    """The number of carbon atoms, which sets the heights of its isotopes."""
    levels: F64
    """Its relative amount in each tissue."""
    adducts: tuple[Adduct, ...]


@dataclass(frozen=True, eq=False)
class Catalogue:
    """All molecules of one kind. A section takes as many as it needs from the start."""

    molecules: tuple[Molecule, ...]
    mz_range: tuple[float, float]
    """What the instrument records."""
    least_gap_da: float
    least_gap_ppm: float
    """Of two ions that are closer than the sum of these gaps, only the first is taken."""

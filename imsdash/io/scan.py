"""What every reader returns: positions now, and spectra on request, exactly as stored."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from imsdash.core import limits
from imsdash.core.arrays import F64, I64, Array
from imsdash.core.errors import ImsdashError
from imsdash.core.section import Region

_BATCH_POINTS = 4_000_000


class Batch(NamedTuple):
    """Consecutive spectra. NaN intensities are cells marked as missing."""

    counts: I64
    mz: F64
    """One value for each intensity or, if ``shared``, one list for all the spectra."""
    intensity: Array
    """Flat, in the file's own numeric type."""
    shared: bool = False

    @classmethod
    def of_matrix(cls, mz: F64, values: Array) -> "Batch":
        """Make a batch from spectra by m/z values."""
        return cls(np.full(len(values), len(mz)), mz, values.ravel(), shared=True)

    def mz_at(self, points: I64) -> F64:
        """Return the m/z of some positions in ``intensity``."""
        return self.mz[points % len(self.mz) if self.shared and len(points) else points]


class Positions(NamedTuple):
    """Where the spectra lie: the fields of :class:`Scan` that have the same names."""

    x: F64
    y: F64
    z: F64 | None = None
    coordinate_um: float | None = None

    def axes(self) -> dict[str, F64]:
        """Return x, y and any z by name."""
        axes = {"x": self.x, "y": self.y}
        if self.z is not None:
            axes["z"] = self.z
        return axes

    def take(self, chosen: I64) -> "Positions":
        """Return the positions of some of the spectra."""
        z = None if self.z is None else self.z[chosen]
        return Positions(self.x[chosen], self.y[chosen], z, self.coordinate_um)


@dataclass(kw_only=True)
class Scan:
    """An opened file."""

    format: str
    x: F64
    y: F64
    counts: I64
    """The number of stored values in each spectrum."""
    read: Callable[[int, int], Batch]
    """Returns the spectra ``start:stop``."""
    name: str = ""
    """The section's name, if the file has one apart from its own."""
    z: F64 | None = None
    shared_mz: F64 | None = None
    """The peak list of all pixels, where the batches leave out its zeros."""
    profile: bool | None = None
    """None where the file does not say."""
    pixel_size_um: tuple[float, float] | None = None
    coordinate_um: float | None = None
    """The unit of ``x`` and ``y``, if they are lengths."""
    repeats_allowed: bool = False
    """Whether the format may hold several spectra for one position."""
    synthetic: bool = False
    regions: tuple[Region, ...] = ()
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not len(self.x):
            raise ImsdashError("It holds no spectra.")
        limits.require(len(self.x), limits.PIXELS, "pixels")
        limits.require(self.counts.max(), limits.POINTS_PER_SPECTRUM, "points in one spectrum")

    def spans(self) -> Iterator[tuple[int, int]]:
        """Cut the spectra into runs that are small enough to hold in memory."""
        ends, start = np.cumsum(self.counts + 16), 0
        while start < len(ends):
            stop = max(int(np.searchsorted(ends, ends[start] + _BATCH_POINTS)), start + 1)
            yield start, stop
            start = stop


def matrix_reader(mz: F64, values: Array) -> Callable[[int, int], Batch]:
    """Serve batches from spectra by m/z values."""
    return lambda start, stop: Batch.of_matrix(mz, values[start:stop])


def ragged_reader(counts: I64, mz: F64, intensity: Array) -> Callable[[int, int], Batch]:
    """Serve batches from flat arrays."""
    offsets = np.r_[0, np.cumsum(counts)]

    def read(start: int, stop: int) -> Batch:
        points = slice(offsets[start], offsets[stop])
        return Batch(counts[start:stop], mz[points], intensity[points])

    return read

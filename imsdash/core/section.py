"""A tissue section: pixel positions and their peak lists."""

import copy
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
import xxhash

from imsdash.core.arrays import F32, F64, I64, Array, Mask, frozen
from imsdash.core.grid import Grid
from imsdash.core.lazy import cached_property


def digest_of(*parts: np.ndarray | None) -> str:
    """Hash contiguous arrays to 16 hexadecimal digits."""
    digest = xxhash.xxh3_64()
    for part in parts:
        digest.update(b"none;" if part is None else f"{part.size};".encode())
        digest.update(b"" if part is None else part.data)
    return digest.hexdigest()


class Spectra(NamedTuple):
    """Ragged spectra: number ``i`` is ``offsets[i]:offsets[i + 1]`` of ``mz`` and ``intensity``."""

    offsets: I64
    mz: F64
    intensity: F32

    @classmethod
    def of(cls, offsets: Array, mz: Array, intensity: Array) -> "Spectra":
        """Bring arrays to the types that kernels expect."""
        return cls(frozen(offsets, np.int64), frozen(mz, np.float64), frozen(intensity, np.float32))

    @classmethod
    def counted(cls, counts: Array, mz: Array, intensity: Array) -> "Spectra":
        """Make spectra from the number of points in each."""
        return cls.of(np.r_[0, np.cumsum(counts)], mz, intensity)

    @classmethod
    def joined(cls, parts: "list[Spectra]") -> "Spectra":
        """Put runs of spectra one after another."""
        columns = zip(*((part.counts, part.mz, part.intensity) for part in parts), strict=True)
        return parts[0] if len(parts) == 1 else cls.counted(*map(np.concatenate, columns))

    @property
    def size(self) -> int:
        """The number of spectra."""
        return len(self.offsets) - 1

    @property
    def counts(self) -> I64:
        """The number of points in each spectrum."""
        return np.diff(self.offsets)

    def mz_range(self) -> tuple[float, float]:
        """Return the lowest and the highest m/z. There must be a point."""
        filled = self.counts > 0
        firsts, lasts = self.offsets[:-1][filled], self.offsets[1:][filled] - 1
        return float(self.mz[firsts].min()), float(self.mz[lasts].max())

    def part(self, spectra: slice) -> "Spectra":
        """Return a run of the spectra, without copying their points."""
        offsets = self.offsets[spectra.start : spectra.stop + 1]
        points = slice(offsets[0], offsets[-1])
        return Spectra.of(offsets - offsets[0], self.mz[points], self.intensity[points])

    def take(self, chosen: I64) -> "Spectra":
        """Copy out a few spectra, in the order given."""
        counts = self.offsets[chosen + 1] - self.offsets[chosen]
        shifts = self.offsets[chosen] - (np.cumsum(counts) - counts)
        points = np.arange(counts.sum()) + np.repeat(shifts, counts)
        return Spectra.counted(counts, self.mz[points], self.intensity[points])

    def keep_points(self, keep: Mask) -> "Spectra":
        """Return the same spectra with only some of their points."""
        if keep.all():
            return self
        filled, counts = self.counts > 0, np.zeros(self.size, np.int64)
        counts[filled] = np.add.reduceat(keep, self.offsets[:-1][filled], dtype=np.int32)
        return Spectra.counted(counts, self.mz[keep], self.intensity[keep])

    def keep_spectra(self, keep: Mask) -> "Spectra":
        """Return only some of the spectra. Dropping empty ones copies no points."""
        counts = self.counts
        points = np.repeat(keep, counts) if counts[~keep].any() else slice(None)
        return Spectra.counted(counts[keep], self.mz[points], self.intensity[points])


@dataclass(frozen=True)
class Pixels:
    """A set of one section's pixels, identified by its content."""

    mask: Mask = field(compare=False, repr=False)
    """One truth value for each pixel, in section order."""
    id: str = field(init=False)

    def __post_init__(self) -> None:
        mask = frozen(np.array(self.mask, bool), np.bool_)
        object.__setattr__(self, "mask", mask)
        object.__setattr__(self, "id", digest_of(mask))

    def __len__(self) -> int:
        return int(np.count_nonzero(self.mask))

    def __str__(self) -> str:
        return self.id

    def packed(self) -> bytes:
        """Return the mask with eight pixels to a byte."""
        return np.packbits(self.mask).tobytes()

    @classmethod
    def unpacked(cls, data: bytes, count: int) -> "Pixels":
        """Undo :meth:`packed` for a section of ``count`` pixels."""
        return cls(np.unpackbits(np.frombuffer(data, np.uint8), count=count).view(bool))

    @classmethod
    def union(cls, sets: "Iterable[Pixels]") -> "Pixels":
        """Return the pixels that are in any of at least one set."""
        return cls(np.any([pixels.mask for pixels in sets], axis=0))


@dataclass(frozen=True)
class Region:
    """Pixels that a person has named."""

    name: str
    pixels: Pixels


@dataclass(frozen=True, eq=False)
class Section:
    """Immutable peak lists in flat arrays.

    Pixel ``i`` lies at ``x[i], y[i]`` and has the peaks ``offsets[i]:offsets[i + 1]`` of ``mz``
    and ``intensity``, in rising order of m/z. Intensities are positive and finite.
    """

    name: str
    x: F64
    y: F64
    """Shape (pixels,), in the file's own coordinates."""
    offsets: I64
    """Shape (pixels + 1,)."""
    mz: F64
    intensity: F32
    """Shape (peaks,), as ``mz`` is."""
    z: F64 | None = None
    """The slice of each pixel, if there are several."""
    shared_mz: F64 | None = None
    """The sorted peak list that every pixel draws from, if there is one."""
    pixel_size_um: tuple[float, float] | None = None
    synthetic: bool = False
    regions: tuple[Region, ...] = ()
    notes: tuple[str, ...] = ()
    """What the reader assumed or repaired, in plain sentences."""

    def __post_init__(self) -> None:
        types = {"offsets": np.int64, "intensity": np.float32}
        for name in ("x", "y", "z", "offsets", "mz", "intensity", "shared_mz"):
            if (values := getattr(self, name)) is not None:
                object.__setattr__(self, name, frozen(values, types.get(name, np.float64)))

    def __len__(self) -> int:
        return len(self.x)

    def __repr__(self) -> str:
        return f"Section({self.title!r}, {len(self):,} pixels, {len(self.mz):,} peaks)"

    @property
    def title(self) -> str:
        """The name to show, which always says when the data are synthetic."""
        return self.titled(self.name, synthetic=self.synthetic)

    @staticmethod
    def titled(name: str, *, synthetic: bool) -> str:
        """Add the word "synthetic" to a name that needs it."""
        return f"{name} (synthetic)" if synthetic and "synthetic" not in name.lower() else name

    def described(self, **changes: Any) -> Self:
        """Return the same data with another name, pixel size or regions, without hashing again."""
        _ = self.digest, self.grid
        other = copy.copy(self)
        vars(other).update(changes)
        return other

    @cached_property
    def digest(self) -> str:
        """A hash of the positions and peaks; names and notes play no part."""
        return digest_of(
            self.x, self.y, self.z, self.offsets, self.mz, self.intensity, self.shared_mz
        )

    @cached_property
    def grid(self) -> Grid:
        """Where the pixels lie in a picture."""
        return Grid.of(self.x, self.y, self.z)

    @property
    def sampled_grid(self) -> Grid:
        """The grid on which the pixels that are analysed lie next to each other."""
        return self.grid

    def filled_in(self, values: Array) -> Array:
        """Return one value for each pixel as it is. A sampled study fills its gaps here."""
        return values

    @property
    def spectra(self) -> Spectra:
        """The peak lists alone."""
        return Spectra(self.offsets, self.mz, self.intensity)

    @property
    def pixel_area_mm2(self) -> float | None:
        """The area of one pixel, if its size is known."""
        return self.pixel_size_um and self.pixel_size_um[0] * self.pixel_size_um[1] / 1e6

    def spectrum(self, pixel: int) -> tuple[F64, F32]:
        """Return one pixel's m/z values and intensities."""
        peaks = slice(self.offsets[pixel], self.offsets[pixel + 1])
        return self.mz[peaks], self.intensity[peaks]

    def coordinates(self) -> dict[str, Array]:
        """Return the file's own x, y and any z, as whole numbers where they are whole."""
        axes = {"x": self.x, "y": self.y} | ({} if self.z is None else {"z": self.z})
        return {name: v.astype(np.int64) if (v % 1 == 0).all() else v for name, v in axes.items()}

    def is_sound(self) -> bool:
        """Tell whether the arrays fit together, as compiled loops do not check bounds."""
        sizes = {len(axis) for axis in (self.x, self.y, self.z) if axis is not None}
        return (
            len(self) > 0
            and sizes == {len(self.offsets) - 1}
            and (self.offsets[0], self.offsets[-1]) == (0, len(self.mz))
            and len(self.mz) == len(self.intensity)
            and bool((self.spectra.counts >= 0).all())
        )

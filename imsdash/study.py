"""Several sections as one, side by side, so that every method and view serves them unchanged."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from imsdash.arrays import F64, I32, I64, Array
from imsdash.errors import ImsdashError
from imsdash.grid import Grid
from imsdash.lazy import cached_property
from imsdash.section import Pixels, Region, Section, Spectra, digest_of

MOST_PIXELS = 500_000
MOST_PEAKS = 70_000_000
"""A larger study is thinned to about this size; its clusters are then carried to every pixel."""
_SAME_PPM, _SAME_DA = 100, 0.051


class Member(NamedTuple):
    """One section's part in a study."""

    title: str
    digest: str
    pixels: I64
    """Which of the section's own pixels take part."""
    pixel_area_mm2: float | None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Study(Section):
    """The pixels of its members, one member after another."""

    members: tuple[Member, ...]
    stride: int
    """Every how-manieth row and column of each section is present."""
    layout: Grid

    @cached_property
    def digest(self) -> str:
        """A hash of the members."""
        names = " ".join([str(self.stride), *(member.digest for member in self.members)])
        return digest_of(np.frombuffer(names.encode(), np.uint8))

    @cached_property
    def grid(self) -> Grid:
        """Where the pixels lie in the picture of all sections."""
        return self.layout

    @cached_property
    def member_of(self) -> I32:
        """The member to which each pixel belongs."""
        return np.repeat(
            np.arange(len(self.members), dtype=np.int32),
            [len(each.pixels) for each in self.members],
        )

    def parts(self, values: Array) -> Iterator[tuple[Member, Array]]:
        """Cut one value for each pixel into the members' shares."""
        ends = np.cumsum([len(member.pixels) for member in self.members])
        return zip(self.members, np.split(values, ends[:-1]), strict=True)

    def lifted(self, regions: Iterable[Iterable[Region]]) -> tuple[Region, ...]:
        """Turn each member's regions into the study's. Those with one name become one."""
        masks: dict[str, np.ndarray] = {}
        for number, (member, own) in enumerate(zip(self.members, regions, strict=True)):
            for region in own:
                mask = masks.setdefault(region.name, np.zeros(len(self), bool))
                mask[self.member_of == number] |= region.pixels.mask[member.pixels]
        return tuple(Region(name, Pixels(mask)) for name, mask in masks.items())


def stride_for(pixels: int, peaks: int) -> int:
    """Return the thinning that brings a study within the size that is clustered at once."""
    return max(math.ceil(math.sqrt(max(pixels / MOST_PIXELS, peaks / MOST_PEAKS))), 1)


def join(sections: Iterable[Section], stride: int = 1) -> Study:
    """Put sections side by side. They are taken one at a time, and only their share is kept."""
    members, spectra, places, regions, axes, sizes, synthetic = [], [], [], [], [], set(), False
    panels = 0
    for section in sections:
        grid = section.grid
        # Counting from a measured pixel ensures that no section is left without any.
        keep = ((grid.column - grid.column[0]) % stride == 0) & (
            (grid.row - grid.row[0]) % stride == 0
        )
        members.append(
            Member(section.title, section.digest, np.flatnonzero(keep), section.pixel_area_mm2)
        )
        spectra.append(section.spectra.keep_spectra(keep))
        z = np.zeros(len(section)) if section.z is None else section.z
        columns = (
            section.x,
            section.y,
            z,
            grid.column // stride,
            grid.row // stride,
            grid.panel + panels,
        )
        places.append(
            [values[keep] for values in (*columns, np.full(len(section), len(members) - 1))]
        )
        panels += int(grid.panel.max()) + 1
        regions.append(section.regions)
        axes.append(None if section.shared_mz is None else np.array(section.shared_mz))
        sizes.add(section.pixel_size_um)
        synthetic |= section.synthetic
    if len({member.digest for member in members}) < len(members):
        raise ImsdashError("The same section is given twice.")

    x, y, z, column, row, panel, member = (
        np.concatenate(each) for each in zip(*places, strict=True)
    )
    if (shared := _common_list(axes)) is not None:
        spectra = [
            each._replace(mz=shared[np.searchsorted(axis, each.mz)])  # type: ignore[arg-type]
            for each, axis in zip(spectra, axes, strict=True)
        ]
    spaced = Grid.side_by_side(column, row, member, (1.0, 1.0))
    size = sizes.pop() if len(sizes) == 1 else None
    thinned = f"So that they fit in memory, one pixel in {stride**2} of these sections is shown."
    study = Study(
        name=f"{len(members)} sections",
        x=x,
        y=y,
        z=z if panels > len(members) else None,
        shared_mz=shared,
        pixel_size_um=size and (size[0] * stride, size[1] * stride),
        synthetic=synthetic,
        notes=(thinned,) * (stride > 1),
        members=tuple(
            each._replace(title=title)
            for each, title in zip(members, distinct([each.title for each in members]), strict=True)
        ),
        stride=stride,
        layout=Grid(
            spaced.column,
            spaced.row,
            panel.astype(np.int32),
            spaced.width,
            spaced.height,
            spaced.step,
        ),
        **Spectra.joined(spectra)._asdict(),
    )
    object.__setattr__(study, "regions", study.lifted(regions))
    return study


def _common_list(axes: list[Any]) -> F64 | None:
    """Return one peak list for sections whose lists differ only by calibration or rounding."""
    if any(axis is None or len(axis) != len(axes[0]) for axis in axes):
        return None
    low, high = np.min(axes, axis=0), np.max(axes, axis=0)
    same = (high - low <= np.maximum(_SAME_PPM * 1e-6 * high, _SAME_DA)).all()
    return (low + high) / 2 if same and (high[:-1] < low[1:]).all() else None


def distinct(names: Sequence[str]) -> list[str]:
    """Number the names that repeat, in any letter case."""
    result: dict[str, str] = {}
    for name in names:
        numbered = (
            name if count == 1 else f"{name} ({count})" for count in range(1, len(names) + 2)
        )
        free = next(each for each in numbered if each.casefold() not in result)
        result[free.casefold()] = free
    return list(result.values())

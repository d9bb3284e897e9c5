"""Several sections as one, side by side, so that every method and view serves them unchanged."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import scipy  # loads scipy.ndimage, which is slow to import, only when it is used

from imsdash.core.arrays import F64, I32, I64, Array, Mask
from imsdash.core.errors import ImsdashError
from imsdash.core.grid import Grid
from imsdash.core.lazy import cached_property
from imsdash.core.section import Pixels, Region, Section, Spectra, digest_of

MOST_PIXELS = 500_000
MOST_PEAKS = 70_000_000
"""A larger study is fitted on a sample of about this size, and the result carried to the rest."""
_SAME_PPM, _SAME_DA = 100, 0.051


class Member(NamedTuple):
    """One section's part in a study."""

    title: str
    digest: str
    pixels: int
    peaks: int
    pixel_area_mm2: float | None
    has_own_list: bool
    """Whether its pixels share one list of peaks."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Study(Section):
    """All the pixels of its members, one member after another.

    A large study holds the peaks of a sample alone. Its other pixels look empty, and are reached
    through :meth:`whole_member`.
    """

    members: tuple[Member, ...]
    stride: int
    """The sample takes one in this many rows and columns of each section; 1 takes all pixels."""
    sampled: Mask
    own_column: I32
    own_row: I32
    """Where each pixel lies in the picture of its own section."""
    panel: I32
    open_member: Callable[[int], Section] | None = None

    @cached_property
    def digest(self) -> str:
        """A hash of the members."""
        names = " ".join([str(self.stride), *(member.digest for member in self.members)])
        return digest_of(np.frombuffer(names.encode(), np.uint8))

    @cached_property
    def grid(self) -> Grid:
        """Where the pixels lie in the picture of all sections."""
        return self._layout(1)

    @cached_property
    def sampled_grid(self) -> Grid:
        """The grid on which the sampled pixels lie next to each other."""
        return self.grid if self.stride == 1 else self._layout(self.stride)

    def _layout(self, step: int) -> Grid:
        column, row = self.own_column // step, self.own_row // step
        return replace(Grid.side_by_side(column, row, self.member_of, (1.0, 1.0)), panel=self.panel)

    @cached_property
    def _stand_ins(self) -> I64:
        return nearest_sampled(self.sampled_grid, self.sampled)

    def filled_in(self, values: Array) -> Array:
        """Give each pixel the value of the nearest sampled pixel."""
        return values if self.stride == 1 else values[self._stand_ins]

    @cached_property
    def spans(self) -> list[slice]:
        """Which pixels are each member's."""
        ends = np.cumsum([member.pixels for member in self.members]).tolist()
        return [slice(start, stop) for start, stop in zip([0, *ends], ends, strict=False)]

    @cached_property
    def member_of(self) -> I32:
        """The member to which each pixel belongs."""
        numbers = np.arange(len(self.members), dtype=np.int32)
        return np.repeat(numbers, [member.pixels for member in self.members])

    def parts(self, values: Array) -> Iterator[tuple[Member, Array]]:
        """Split an array of shape (pixels,) by member."""
        return zip(self.members, (values[span] for span in self.spans), strict=True)

    def whole_member(self, number: int) -> Section:
        """Return a member of a sampled study with all its peaks."""
        assert self.open_member is not None
        section = self.open_member(number)
        if self.shared_mz is not None and section.shared_mz is not None:
            mz = self.shared_mz[np.searchsorted(section.shared_mz, section.mz)]
            section = replace(section, mz=mz, shared_mz=self.shared_mz)
        return section.described(name=self.members[number].title)

    def lifted(self, regions: Iterable[Iterable[Region]]) -> tuple[Region, ...]:
        """Turn each member's regions into the study's. Those with one name become one."""
        masks: dict[str, np.ndarray] = {}
        for span, own in zip(self.spans, regions, strict=True):
            for region in own:
                masks.setdefault(region.name, np.zeros(len(self), bool))[span] |= region.pixels.mask
        return tuple(Region(name, Pixels(mask)) for name, mask in masks.items())


def nearest_sampled(grid: Grid, sampled: Mask) -> I64:
    """Return each pixel's nearest sampled pixel. A cell of the grid holds at most one of those."""
    picture = grid.only(sampled).picture(np.flatnonzero(sampled), -1)
    nearest = scipy.ndimage.distance_transform_edt(
        picture < 0, return_distances=False, return_indices=True
    )
    return np.asarray(picture[tuple(nearest)][grid.row, grid.column])


def sample_of(grid: Grid, stride: int, through: int) -> Mask:
    """Select one in ``stride`` rows and columns, starting from those of the pixel ``through``."""
    across, down = grid.column - grid.column[through], grid.row - grid.row[through]
    return np.asarray((across % stride == 0) & (down % stride == 0))


def is_sampled(section: Section) -> bool:
    """Tell whether this is a study that holds the peaks of only some of its pixels."""
    return isinstance(section, Study) and section.stride > 1


def join_within_memory(
    open_member: Callable[[int], Section], count: int, pixels: int, peaks: int
) -> Study:
    """Join ``count`` sections with these totals, keeping the peaks of a sample if they are many."""
    stride = max(math.ceil(math.sqrt(max(pixels / MOST_PIXELS, peaks / MOST_PEAKS))), 1)
    return _joined(map(open_member, range(count)), stride, open_member)


def join(sections: Iterable[Section]) -> Study:
    """Put sections side by side, as one section that every function accepts.

    Its pixels are those of the first section, then those of the second, and so on. Regions with the
    same name become one.
    """
    return _joined(sections, 1, None)


def _joined(
    sections: Iterable[Section], stride: int, open_member: Callable[[int], Section] | None
) -> Study:
    """Take the sections one at a time, so that only their samples are in memory together."""
    members, spectra, places, regions, axes, sizes, synthetic = [], [], [], [], [], set(), False
    panels = 0
    for section in sections:
        grid = section.grid
        # Counting from a pixel with peaks ensures that no section is left without any.
        order = grid.raster_order()
        sampled = sample_of(grid, stride, order[np.argmax(section.spectra.counts[order] > 0)])
        members.append(
            Member(
                section.title,
                section.digest,
                len(section),
                len(section.mz),
                section.pixel_area_mm2,
                section.shared_mz is not None,
            )
        )
        kept = section.spectra.keep_spectra(sampled)
        spectra.append(Spectra.counted(section.spectra.counts * sampled, kept.mz, kept.intensity))
        z = np.zeros(len(section)) if section.z is None else np.array(section.z)
        x, y = np.array(section.x), np.array(section.y)
        places.append((x, y, z, grid.column, grid.row, grid.panel + panels, sampled))
        panels += int(grid.panel.max()) + 1
        regions.append(section.regions)
        axes.append(None if section.shared_mz is None else np.array(section.shared_mz))
        sizes.add(section.pixel_size_um)
        synthetic |= section.synthetic
    if len({member.digest for member in members}) < len(members):
        raise ImsdashError("The same section is given twice.")

    x, y, z, column, row, panel, sampled = map(np.concatenate, zip(*places, strict=True))
    if (shared := _common_list(axes)) is not None:
        spectra = [
            own._replace(mz=shared[np.searchsorted(axis, own.mz)])  # type: ignore[arg-type]
            for own, axis in zip(spectra, axes, strict=True)
        ]
    titles = distinct([member.title for member in members])
    notes = []
    if stride > 1:
        notes.append(
            f"So that they fit in memory, the analysis is fitted on one pixel in {stride**2} of "
            "these sections. Every pixel then gets its nearest centroid."
        )
    study = Study(
        name=f"{len(members)} sections",
        x=x,
        y=y,
        z=z if panels > len(members) else None,
        shared_mz=shared,
        pixel_size_um=sizes.pop() if len(sizes) == 1 else None,
        synthetic=synthetic,
        notes=tuple(notes),
        members=tuple(
            member._replace(title=title) for member, title in zip(members, titles, strict=True)
        ),
        stride=stride,
        sampled=sampled,
        own_column=column,
        own_row=row,
        panel=panel,
        open_member=open_member,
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
        free = next(candidate for candidate in numbered if candidate.casefold() not in result)
        result[free.casefold()] = free
    return list(result.values())

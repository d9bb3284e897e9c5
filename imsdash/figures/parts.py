"""Figures as plain data. The web layer and the exporter each know how to draw these."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from imsdash.core.arrays import F64, U8, Array
from imsdash.core.lazy import cached_property
from imsdash.core.pictures import continuous, usual_range
from imsdash.core.section import Section

Link = Mapping[str, Any]
"""Changes to the address, made by a click."""


def number(value: Any) -> str:
    """Write a value for reading: three significant digits, and thousands marked."""
    if value is None or (isinstance(value, float | np.floating) and np.isnan(value)):
        return "–"
    if isinstance(value, str):
        return value
    if isinstance(value, int | np.integer) or 100 <= abs(value) < 1e9:
        return f"{value:,.0f}"
    return f"{value:#.3g}".removesuffix(".") if value else "0"


def signed_root(values: Array) -> Array:
    """Shrink tall peaks, so that a few calibrants do not flatten a spectrum."""
    return np.asarray(np.sign(values) * np.sqrt(np.abs(values)))


@dataclass(frozen=True, eq=False)
class Map:
    """One value for each pixel: categories from 1 if there are ``colours``, else a quantity."""

    title: str
    values: Array | None
    """None shows the ``detail`` alone, as an invitation or a reason."""
    detail: str = ""
    colours: Sequence[str] = ()
    names: Sequence[str] = ()
    legend: bool = True
    ramp: str = "viridis"
    limits: tuple[float, float] | None = None
    ends: tuple[str, str] = ("", "")
    """What the low and the high end mean."""
    click: str = ""
    """The action that a click on a pixel starts."""
    link: Link | None = None

    @cached_property
    def range(self) -> tuple[float, float]:
        """The values at the two ends of the colour ramp."""
        assert self.values is not None
        return self.limits or usual_range(self.values)

    def indexed(self) -> tuple[U8, Sequence[str]]:
        """Return each pixel's palette index, and the colours of indices 1 onwards."""
        assert self.values is not None
        if self.colours:
            return self.values.astype(np.uint8, copy=False), self.colours
        return continuous(self.values, self.ramp, self.range)[:2]

    def text_at(self, pixel: int | None) -> str:
        """Say what the map shows at a pixel."""
        if self.values is None or pixel is None:
            return ""
        value = self.values[pixel]
        return (
            (self.names[value - 1] if value else "not clustered") if self.colours else number(value)
        )


@dataclass(frozen=True, eq=False)
class Series:
    """Points drawn as ``line`` (with markers), ``curve``, ``points``, ``nodes`` or ``sticks``."""

    name: str
    x: Any
    y: Any
    kind: str = "line"
    colour: str = "#2f6fb0"

    def path(self) -> tuple[Any, Any]:
        """Return the coordinates to draw. Sticks become one line with breaks."""
        if self.kind != "sticks":
            return self.x, self.y
        zeros = np.zeros(len(self.x))
        return np.repeat(self.x, 3), np.c_[zeros, self.y, zeros + np.nan].ravel()


@dataclass(frozen=True, eq=False)
class Chart:
    """Series on two axes."""

    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    detail: str = ""
    mark_x: float | None = None
    mark_y: float | None = None
    """Where to draw a dashed line."""
    click: str = ""
    """``mz`` or ``k``: the setting that a click on a point sets to its x. ``cut``: k from its y."""
    cuts: Sequence[float] = ()
    """For ``cut``: the heights of a tree's joints."""
    mirrored: bool = False
    """Whether values below zero are a second set of heights. Both get a square-root scale."""


@dataclass(frozen=True, eq=False)
class Heatmap:
    """A grid of numbers, each with a shade from 0 to 1. NaN is still to come."""

    title: str
    rows: Sequence[str]
    columns: Sequence[str]
    values: F64
    shade: F64
    ends: tuple[str, str]
    groups: Sequence[str] = ()
    """A heading over each column, shared by neighbours."""
    links: Sequence[Sequence[Link | None]] = ()
    removers: Sequence[Link | None] = ()
    """For each row, the link that takes it out."""
    digits: str = ".2f"


@dataclass(frozen=True, eq=False)
class Table:
    """Columns under their headings."""

    title: str
    columns: Mapping[str, Any]
    links: Sequence[Link] = ()
    current: int | None = None
    """The row to emphasise."""

    def rows(self) -> list[list[str]]:
        """Return the cells as text."""
        return [[number(cell) for cell in row] for row in zip(*self.columns.values(), strict=True)]


Part = Map | Chart | Heatmap | Table


@dataclass(frozen=True, eq=False)
class Figure:
    """Parts under one title, with a sentence on how to read them."""

    title: str
    help: str
    parts: Sequence[Part] = ()
    finding: str = ""
    """What these data show, in a sentence."""
    offers: Mapping[str, Link] = field(default_factory=dict)
    """Buttons, by their labels."""
    across: int = 0
    """Parts in a row; by default all."""
    data: Mapping[str, Any] | None = field(default=None, repr=False)
    """The columns to export, where they are more than the parts show."""

    @property
    def maps(self) -> list[Map]:
        """The parts that are maps."""
        return [part for part in self.parts if isinstance(part, Map)]

    def columns(self, section: Section) -> Mapping[str, Any]:
        """Return the figure's numbers as one table."""
        if self.data is not None:
            return self.data
        if maps := [each for each in self.maps if each.values is not None]:
            named = (
                np.array(["", *each.names])[each.values] if each.colours else each.values
                for each in maps
            )
            return section.coordinates() | dict(
                zip((each.title for each in maps), named, strict=True)
            )
        rows: list[tuple[Any, ...]] = []
        for part in self.parts:
            if isinstance(part, Table):
                return part.columns
            if isinstance(part, Heatmap):
                groups = part.groups or [""] * len(part.columns)
                headings = (
                    f"{name} {group}".strip()
                    for name, group in zip(part.columns, groups, strict=True)
                )
                return {part.title: part.rows} | dict(zip(headings, part.values.T, strict=True))
            if isinstance(part, Chart):
                rows += (
                    (part.title, each.name, *point)
                    for each in part.series
                    for point in zip(
                        np.asarray(each.x).tolist(), np.asarray(each.y).tolist(), strict=True
                    )
                )
        return dict(zip(("chart", "series", "x", "y"), zip(*rows, strict=True), strict=False))

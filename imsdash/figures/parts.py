"""Figures as plain data. The web layer and the exporter each know how to draw these."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from imsdash.core.arrays import F64, U8, Array
from imsdash.core.lazy import cached_property
from imsdash.core.pictures import continuous, usual_range
from imsdash.core.section import Section
from imsdash.core.study import distinct

Link = Mapping[str, Any]
"""Changes to the address, made by a click."""


def number(value: Any, spec: str = "") -> str:
    """Write a value by a format such as ``.2f``, or else with three significant digits."""
    if value is None or (isinstance(value, float | np.floating) and np.isnan(value)):
        return "–"
    if isinstance(value, str):
        return value
    if spec:
        return format(float(value), f"z{spec}")  # "z" keeps a minus off a rounded zero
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
    selects_pixel: bool = False
    """Whether a click asks for that pixel's spectrum."""
    link: Link | None = None
    """With a link, the map is a small picture that is pressed as a whole."""
    stain: float | None = None
    """How much of the stain shows through, from 0 to 1, if not what the user has set."""
    is_picture: bool = False
    """Whether its colours are only to look at, and stand for no names or numbers."""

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
        if self.values is None or self.is_picture or pixel is None:
            return ""
        value = self.values[pixel]
        if not self.colours:
            return number(value)
        return self.names[value - 1] if value else "not clustered"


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
    x_sets: str = ""
    """The setting, such as ``mz`` or ``k``, that a click on a point sets to its x."""
    cuts: Sequence[tuple[float, int]] = ()
    """For a tree: the heights at which a click cuts it, each with the k that this gives."""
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
    digits: str = ".2f"

    def headings(self) -> list[str]:
        """Return each column's name together with that of its group."""
        groups = self.groups or [""] * len(self.columns)
        return [f"{name} {group}".strip() for name, group in zip(self.columns, groups, strict=True)]


@dataclass(frozen=True, eq=False)
class Table:
    """Columns under their headings."""

    title: str
    columns: Mapping[str, Any]
    links: Sequence[Link] = ()
    current: int | None = None
    """The row to emphasise."""
    formats: Mapping[str, str] = field(default_factory=dict)
    """By heading, how a column's numbers are written, such as ``.1%``."""

    def rows(self) -> list[list[str]]:
        """Return the cells as text."""
        texts = (
            [number(cell, self.formats.get(heading, "")) for cell in column]
            for heading, column in self.columns.items()
        )
        return [list(row) for row in zip(*texts, strict=True)]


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
        if maps := [part for part in self.maps if part.values is not None and not part.is_picture]:
            headings = distinct([part.title for part in maps])
            return section.coordinates() | dict(zip(headings, map(_map_column, maps), strict=True))
        points: list[tuple[Any, ...]] = []
        for part in self.parts:
            if isinstance(part, Table):
                return part.columns
            if isinstance(part, Heatmap):
                headings = distinct([part.title, *part.headings()])
                return dict(zip(headings, [part.rows, *part.values.T], strict=True))
            if isinstance(part, Chart):
                for series in part.series:
                    x, y = np.asarray(series.x).tolist(), np.asarray(series.y).tolist()
                    points += [(part.title, series.name, *at) for at in zip(x, y, strict=True)]
        return dict(zip(("chart", "series", "x", "y"), zip(*points, strict=True), strict=False))


def _map_column(part: Map) -> Any:
    return np.array(["", *part.names])[part.values] if part.colours else part.values

"""Place outlines and annotation files on a section."""

import textwrap
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from imsdash.analysis import shapes
from imsdash.core.arrays import F64
from imsdash.core.errors import ImsdashError
from imsdash.core.section import Pixels, Region, Section
from imsdash.io import regions as region_files
from imsdash.io.files import naming
from imsdash.store.records import LONGEST_NAME, SlideRecord, clean_name

_LONGEST_LIST = 200


@dataclass(frozen=True)
class PlacedRegion:
    """A region from a file."""

    region: Region
    outline: shapely.Geometry | None
    """Its shape on the slide, if it was drawn on one."""


@dataclass(frozen=True)
class Placement:
    """A file's regions on a section."""

    regions: list[PlacedRegion]
    misfit: str
    """What of the file lies off the section, in plain words; empty if nothing does."""


def slide_to_section(slide: SlideRecord | None) -> F64:
    """Return the matrix from slide pixels to the picture. With no slide, the two are one."""
    if slide is None:
        return np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]])
    return np.asarray(np.array(slide.matrix) * (1 / slide.scale, 1 / slide.scale, 1))


def covered(shape: Any, section: Section, matrix: F64) -> Pixels:
    """Return the pixels under a shape on the slide, or at an array of the file's own (x, y)."""
    if isinstance(shape, np.ndarray):
        return Pixels(np.isin(section.x + 1j * section.y, shape[:, 0] + 1j * shape[:, 1]))
    on_picture = shapely.transform(shape, lambda points: shapes.moved(points, matrix))
    return Pixels(shapes.inside(on_picture, section.grid))


def place_file(path: Path, section: Section, slide: SlideRecord | None) -> Placement:
    """Return each of a file's regions that touches the section."""
    placed, off, partly_off, grid = [], [], [], section.grid
    with naming(path):
        for name, shape in region_files.read(path).items():
            is_outline = not isinstance(shape, np.ndarray)
            if is_outline and slide is None:
                _, _, right, bottom = shape.bounds
                if right > grid.width + 1 or bottom > grid.height + 1:
                    raise ImsdashError(
                        "Its outlines are in pixels of a slide image. Add that image as the stain "
                        "first."
                    )
            name = clean_name(name.strip()[:LONGEST_NAME] or "Region")
            if not (pixels := covered(shape, section, slide_to_section(slide))):
                off.append(name)
                continue
            placed.append(
                PlacedRegion(Region(name, pixels), shape if is_outline and slide else None)
            )
            if not is_outline and len(pixels) < len(np.unique(shape, axis=0)):
                partly_off.append(name)
        if not placed:
            raise ImsdashError(f"None of its regions touches {section.title}.")
    return Placement(placed, _misfit(off, partly_off))


def _misfit(off: list[str], partly_off: list[str]) -> str:
    sentences = [
        f"{words}: {textwrap.shorten(', '.join(names), _LONGEST_LIST, placeholder=' …')}."
        for words, names in (("Off the section, and left out", off), ("Partly off it", partly_off))
        if names
    ]
    return " ".join([*sentences, "Is the file for this section?"]) if sentences else ""


def read_regions(path: str | PathLike[str], section: Section) -> tuple[Region, ...]:
    """Read a flexImaging spectra list, or outlines in pixels of the section's own picture."""
    return tuple(placed.region for placed in place_file(Path(path), section, None).regions)

"""Regions from annotation files."""

import secrets
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from imsdash.core.errors import ImsdashError
from imsdash.core.section import Region, Section
from imsdash.io import regions as region_files
from imsdash.io.files import naming
from imsdash.services.annotations import Annotations, covered, slide_to_section
from imsdash.store.library import LONGEST_NAME, clean_name


def _placed(path: Path, section: Section, stain: dict[str, Any] | None) -> list[tuple[Region, Any]]:
    """Return each region that touches the section, with its shape if that lies on the stain."""
    found = []
    with naming(path):
        for name, shape in region_files.read(path).items():
            drawn = not isinstance(shape, np.ndarray)
            if (
                drawn
                and stain is None
                and (
                    shape.bounds[2] > section.grid.width + 1
                    or shape.bounds[3] > section.grid.height + 1
                )
            ):
                raise ImsdashError(
                    "Its outlines are in pixels of a slide image. Add that image as the stain "
                    "first."
                )
            if pixels := covered(shape, section, slide_to_section(stain)):
                region = Region(clean_name(name.strip()[:LONGEST_NAME] or "Region"), pixels)
                found.append((region, shape if drawn and stain else None))
        if not found:
            raise ImsdashError(f"None of its regions touches {section.title}.")
    return found


def read_regions(path: str | PathLike[str], section: Section) -> tuple[Region, ...]:
    """Read a flexImaging spectra list, or outlines in pixels of the section's own picture."""
    return tuple(region for region, _ in _placed(Path(path), section, None))


def import_regions(path: Path, annotations: Annotations) -> int:
    """Add a file's regions, less those that are there already. Return the revision."""
    known = set(annotations.regions.values())
    placed = _placed(path, annotations.section, annotations.stain)
    items = {
        secrets.token_hex(4): annotations.region_item(*each)
        for each in placed
        if each[0] not in known
    }
    return annotations.change(items) if items else annotations.revision

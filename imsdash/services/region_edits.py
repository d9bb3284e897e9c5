"""Draw, import, rename and delete regions."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
import shapely

from imsdash.analysis import shapes
from imsdash.core.errors import ImsdashError, counted
from imsdash.core.section import Pixels, Region, Section
from imsdash.services.editor import Editor
from imsdash.services.regions import place_file
from imsdash.store.records import LONGEST_NAME, RegionRecord, clean_name, new_id


def outlined_pixels(section: Section, points: Sequence[Sequence[float]]) -> Pixels:
    """Return the pixels inside a freehand outline, given as rows of (x, y) in the picture."""
    corners = np.array(points, float).reshape(-1, 2).clip(-1e9, 1e9)
    outline = shapely.Polygon(corners if len(corners) > 2 else None)
    pixels = Pixels(shapes.inside(shapely.make_valid(outline, method="structure"), section.grid))
    if not pixels:
        raise ImsdashError(
            "That outline holds no pixels. Hold the button down and go round the area."
        )
    return pixels


def add_region(editor: Editor, pixels: Pixels, name: str = "") -> str:
    """Add a region, by default with the next free number, and return its id.

    If it is there already, as after a double click, that one's id is returned.
    """
    if not pixels:
        raise ImsdashError("A region needs at least one pixel.")
    dataset = editor.dataset
    regions = dataset.annotations.regions
    name = clean_name(name.strip()[:LONGEST_NAME]) if name.strip() else ""
    for region_id, region in regions.items():
        if region.pixels == pixels and name in ("", region.name):
            return region_id
    taken = {region.name for region in regions.values()}
    numbered = (f"Region {number}" for number in count(1))
    name = name or next(candidate for candidate in numbered if candidate not in taken)
    region_id, record = new_id(), RegionRecord(name, dataset.store_pixels(pixels))
    editor.commit(f"adding the region {name}", {region_id: record})
    # Of two such requests at once, the store keeps the first.
    stored = dataset.library.annotations.records(dataset.id)
    return next((key for key, other in stored.items() if other == record), region_id)


def _own_region(editor: Editor, region_id: str) -> Region:
    annotations = editor.dataset.annotations
    region = annotations.required_region(region_id)
    if owner := annotations.region_owners.get(region_id):
        raise ImsdashError(f"This region belongs to {owner}. Open that section to change it.")
    return region


def reshape_region(editor: Editor, region_id: str, drawn: Pixels, *, cut: bool) -> None:
    """Add pixels to a region, or cut them from it. It then no longer follows the slide."""
    region = _own_region(editor, region_id)
    mask = region.pixels.mask & ~drawn.mask if cut else region.pixels.mask | drawn.mask
    if not mask.any():
        raise ImsdashError("That would leave nothing of the region. Delete it instead.")
    record = RegionRecord(region.name, editor.dataset.store_pixels(Pixels(mask)))
    verb = "cutting from" if cut else "adding to"
    editor.commit(f"{verb} {region.name}", {region_id: record})


def rename_region(editor: Editor, region_id: str, name: str) -> None:
    """Give a region another name."""
    region, dataset = _own_region(editor, region_id), editor.dataset
    record = dataset.library.annotations.records(dataset.id, dataset.revision)[region_id]
    assert isinstance(record, RegionRecord)
    renamed = replace(record, name=clean_name(name))
    editor.commit(f"renaming {region.name} to {renamed.name}", {region_id: renamed})


def delete_region(editor: Editor, region_id: str) -> str:
    """Delete a region, and return its name. The mark and any mask go on without it."""
    name = _own_region(editor, region_id).name
    editor.commit(f"deleting {name}", {region_id: None})
    return name


def import_regions(editor: Editor, path: Path) -> tuple[int, str]:
    """Add a file's regions that are not there yet. Return how many, and what did not fit."""
    dataset = editor.dataset
    known, records = set(dataset.annotations.regions.values()), {}
    placement = place_file(path, dataset.section, dataset.slide)
    for placed in placement.regions:
        if placed.region in known:
            continue
        record = RegionRecord(placed.region.name, dataset.store_pixels(placed.region.pixels))
        # A study's picture is laid out afresh when it loses a member, so it keeps only pixels.
        if placed.outline is not None and dataset.study is None:
            outline = dataset.library.blobs.put(dataset.id, shapely.to_wkb(placed.outline))
            record = replace(record, outline=outline, slide_image=dataset.required_slide().image)
        records[new_id()] = record
    editor.commit(f"importing {counted(len(records), 'region')}", records)
    return len(records), placement.misfit

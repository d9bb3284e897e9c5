"""Draw, name, import and delete regions."""

import re
import secrets
from itertools import count
from typing import Any

import numpy as np
import shapely

from imsdash.analysis import shapes
from imsdash.core.errors import ImsdashError
from imsdash.core.section import Pixels, Region
from imsdash.services import regions
from imsdash.store.library import clean_name
from imsdash.web.visit import CLOSE, Visit


def _put(visit: Visit, key: str, region: Region) -> int:
    return visit.notes.change({key: visit.notes.region_item(region)})


def draw(visit: Visit, path: str) -> dict[str, Any]:
    """Turn an outline, as plotly writes it, into a new region or a change to one."""
    pairs = re.findall(r"[ML](-?\d+\.?\d*(?:e-\d+)?),(-?\d+\.?\d*(?:e-\d+)?)", path)
    points = np.array(pairs, float).reshape(-1, 2).clip(-1e9, 1e9)
    outline = shapely.Polygon(points if len(points) > 2 else None)
    outline = shapely.make_valid(outline, method="structure")
    if not (drawn := shapes.inside(outline, visit.view.section.grid)).any():
        raise ImsdashError(
            "That outline holds no pixels. Hold the button down and go round the area."
        )
    how, _, key = visit.display.draw.partition(":")
    if key:
        old = visit.notes.region(key)
        mask = old.pixels.mask & ~drawn if how == "cut" else old.pixels.mask | drawn
        if not mask.any():
            raise ImsdashError("That would leave nothing of the region. Delete it instead.")
        made = _put(visit, key, Region(old.name, Pixels(mask)))
        return {"made": made, "go": {"draw": ""} | _mark_follows(visit, old.pixels, Pixels(mask))}
    taken, key = {each["name"] for each in visit.notes.region_items.values()}, secrets.token_hex(4)
    name = next(name for number in count(1) if (name := f"Region {number}") not in taken)
    made = _put(visit, key, Region(name, Pixels(drawn)))
    return {"made": made, "go": {"draw": "", "dialog": "region", "item": key}}


def _mark_follows(visit: Visit, old: Pixels, new: Pixels) -> dict[str, str]:
    return {"cancer": new.id} if visit.display.cancer == old.id else {}


def keep_region(visit: Visit, cluster: str) -> dict[str, Any]:
    """Make a region of a cluster."""
    tissue = visit.view.tissue(cluster)
    made = _put(visit, secrets.token_hex(4), Region(tissue.name, visit.view.pixels_of(tissue)))
    return {"made": made, "go": {"tab": "regions"} | CLOSE}


def name_region(visit: Visit, region: str, name: str) -> dict[str, Any]:
    """Rename a region."""
    visit.notes.region(region)
    item = visit.notes.region_items[region] | {"name": clean_name(name)}
    return {"made": visit.notes.change({region: item}), "go": CLOSE}


def delete_region(visit: Visit, region: str) -> dict[str, Any]:
    """Delete a region."""
    name = visit.notes.region(region).name
    made = visit.notes.change({region: None})
    visit.audit("delete", section=visit.notes.section_id, region=name)
    return {"made": made, "go": CLOSE}


def import_regions(visit: Visit, upload: str) -> dict[str, Any]:
    """Add the regions of an uploaded file."""
    with visit.workspace.uploads.single(upload) as path:
        made = regions.import_regions(path, visit.notes)
    visit.audit("import", section=visit.notes.section_id, file=path.name)
    if made == visit.notes.revision:
        return {"say": "These regions are here already."}
    return {"made": made, "go": {"page": "explore", "tab": "regions"}}


def undo(visit: Visit, revision: str) -> dict[str, Any]:
    """Take back one of the user's own changes."""
    if not revision.isdecimal() or len(revision) > 15:
        raise ImsdashError("There is nothing to undo.")
    visit.notes.at(int(revision)).undo()
    return {"go": {"revision": ""}}

"""Mark, name, split and leave out. Pixels are stored, and the address refers to them."""

import re
from typing import Any

from imsdash.core.errors import ImsdashError
from imsdash.core.section import Pixels
from imsdash.figures.tissues import Label
from imsdash.services import stains
from imsdash.store.library import clean_name
from imsdash.web.visit import CLOSE, Visit


def _pixels(visit: Visit, cluster: str, region: str) -> Pixels:
    view = visit.view
    pixels = visit.notes.region(region).pixels if region else view.pixels_of(view.tissue(cluster))
    visit.notes.put_pixels(pixels)
    return pixels


def mark(visit: Visit, cluster: str = "", region: str = "", point: str = "") -> dict[str, Any]:
    """Mark as cancer a cluster, the cluster at a point, or one more region. A star also unmarks."""
    view = visit.view
    if region:
        sets = [visit.notes.region(key).pixels for key in view.marked_regions ^ {region}]
    elif place := stains.point(point):
        pixel = view.section.grid.pixel_at(*map(round, place))
        if pixel is None or not view.labels[pixel]:
            return {}
        sets = [view.pixels_of(view.tissues[view.labels[pixel] - 1])]
    else:
        tissue = view.tissue(cluster)
        sets = [] if tissue.cancer else [view.pixels_of(tissue)]
    marked = visit.notes.put_pixels(Pixels.union(sets)) if sets else "none"
    return {"go": {"cancer": marked, "target": ""}}


def name_cluster(visit: Visit, cluster: str, name: str, colour: str = "") -> dict[str, Any]:
    """Tie a name or a colour to a cluster's pixels."""
    view, tissue = visit.view, visit.view.tissue(cluster)
    if not re.fullmatch("(#[0-9a-f]{6})?", colour):
        raise ImsdashError("A colour is written like #2f6fb0.")
    labels = {label.slot: label for label in view.named}
    before = labels.get(tissue.slot)
    name = clean_name(name) if name.strip() else ""
    # What the user left as it was stays a default, so that it still follows the cancer mark.
    if name == tissue.name and not (before and before.name == name):
        name = ""
    if not colour and before and before.colour == tissue.colour:
        colour = before.colour
    labels[tissue.slot] = Label(tissue.slot, _pixels(visit, cluster, ""), colour, name)
    return {"go": {"labels": "|".join(map(str, labels.values()))} | CLOSE}


def confine(visit: Visit, how: str, cluster: str = "", region: str = "") -> dict[str, Any]:
    """Add pixels to the recipe's ``leave_out``, ``within`` or ``split``."""
    if how not in ("leave_out", "within", "split"):
        raise ImsdashError("Pixels can be left out, used as a mask or split.")
    recipe = visit.view.recipe
    sets = (*getattr(recipe, how), _pixels(visit, cluster, region))
    said = f"The rest is divided into {recipe.k} clusters afresh." * (how == "leave_out")
    return {"go": {how: recipe.but(**{how: sets}).texts()[how]} | CLOSE, "say": said}

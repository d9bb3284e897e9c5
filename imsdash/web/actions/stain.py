"""Add and align the stain."""

from typing import Any

from imsdash.core.options import Option
from imsdash.services import stains
from imsdash.services.annotations import STAIN
from imsdash.web.visit import CLOSE, Visit

_DEGREES = Option("The angle", "", number=float, low=-360, high=360)


def add_stain(visit: Visit, upload: str) -> dict[str, Any]:
    """Store an uploaded image, aligned by its outline."""
    with visit.workspace.uploads.single(upload) as path:
        made = stains.add(visit.notes, visit.view.analysis, path)
    visit.audit("import", section=visit.notes.section_id, file=path.name)
    return {"made": made, "go": {"dialog": "stain", "item": "", "stain": 50}}


def align_stain(visit: Visit) -> dict[str, Any]:
    """Go back to the alignment by outline."""
    return {"made": stains.align_by_outline(visit.notes, visit.view.analysis)}


def turn_stain(visit: Visit, degrees: str, flip: str = "") -> dict[str, Any]:
    """Rotate or flip the stain."""
    return {"made": stains.turn(visit.notes, _DEGREES.checked(degrees), flip=bool(flip))}


def landmark(visit: Visit, point: str) -> dict[str, Any]:
    """Pair a place in the section with the one just clicked in the stain."""
    pair = [*(stains.point(visit.display.item) or ()), *(stains.point(point) or ())]
    return {"made": stains.add_landmark(visit.notes, pair), "go": {"item": ""}}


def remove_stain(visit: Visit) -> dict[str, Any]:
    """Take the stain away."""
    made = visit.notes.change({STAIN: None})
    visit.audit("delete", section=visit.notes.section_id, stain=True)
    return {"made": made, "go": {"stain": ""} | CLOSE}

"""The dialogs of the main screen."""

from typing import Any

from dash import html

from imsdash.core.palette import CANCER, TISSUES
from imsdash.figures import comparison
from imsdash.web import draw
from imsdash.web.visit import CLOSE, Visit
from imsdash.web.widgets import action, attributes, field, form, link, note, row, submit


def pair(visit: Visit) -> list[Any]:
    """Show the two clusterings of a matrix cell."""
    return draw.figure("pair", comparison.pair(visit.view), visit.view)


def _choice(button: Any, text: str) -> html.Div:
    return row(button, note(text), kind="choice")


def cluster(visit: Visit) -> list[Any]:
    """Offer all that can be done with one cluster."""
    tissue = visit.view.tissue(visit.display.item)
    which: dict[str, Any] = {"cluster": tissue.cluster}
    own = not visit.display.model
    swatches = [
        html.Button(
            type="submit",
            name="colour",
            value=colour,
            className="swatch",
            style={"background": colour},
            **attributes(
                aria_label=f"Colour {colour}", aria_pressed=str(colour == tissue.colour).lower()
            ),
        )
        for colour in (CANCER, *TISSUES)
    ]
    naming = row(field("name", "Name", tissue.name), submit("Save"))
    return [
        html.H2(tissue.name),
        form("name-cluster", naming, row(*swatches, kind="swatches"), **which),
        _choice(
            action("Leave out", "confine", how="leave_out", **which),
            "Clusters the rest without it; good for background.",
        )
        if own
        else None,
        _choice(
            action("Split in two", "confine", how="split", **which),
            "A small tumour may hide inside a large cluster.",
        )
        if own
        else None,
        _choice(
            link("Show distances", {"target": tissue.slot} | CLOSE),
            "Maps how alike every pixel is to this cluster.",
        ),
        _choice(
            action("Keep as a region", "keep-region", **which),
            "Fixes its pixels, to compare with or to train on.",
        ),
    ]


def region(visit: Visit) -> list[Any]:
    """Offer all that can be done with one region."""
    key = visit.display.item
    found, own = visit.view.notes.region(key), not visit.display.model
    edits = [
        link(label, {"draw": f"{how}:{key}"} | CLOSE)
        for how, label in (("add", "Add to it"), ("cut", "Cut from it"))
    ]
    return [
        html.H2(f"Region of {len(found.pixels):,} pixels"),
        form("name-region", row(field("name", "Name", found.name), submit("Save")), region=key),
        _choice(
            action("Cluster only this", "confine", how="within", region=key), "Uses it as a mask."
        )
        if own
        else None,
        _choice(
            action("Leave out", "confine", how="leave_out", region=key),
            "Clusters all but this region.",
        )
        if own
        else None,
        _choice(edits[0], "Draw an area to join to it."),
        _choice(edits[1], "Draw an area to take away."),
        _choice(
            action("Delete", "delete-region", "button danger", region=key), "Undo brings it back."
        ),
    ]

"""The dialog in which the stain is added and aligned."""

from typing import Any

import numpy as np
from dash import html

from imsdash.io.stain import SUFFIXES
from imsdash.services import stains
from imsdash.web import draw, plots
from imsdash.web.visit import CLOSE, Visit
from imsdash.web.widgets import action, chooser, command, link, note, row

_ACCEPT = ",".join(SUFFIXES)


def stain(visit: Visit) -> list[Any]:
    """Show the stain, the section and the two together."""
    view = visit.view
    if (item := view.notes.stain) is None:
        return [
            html.H2("Add a stain"),
            note(
                "Choose an image of the stained section: PNG, JPEG, TIFF or a whole slide. It is "
                "aligned by the tissue's outline, and you can then correct that.",
                "",
            ),
            row(chooser("Choose an image…", "add-stain", _ACCEPT, "button primary")),
        ]
    pairs, pending = np.reshape(item["landmarks"], (-1, 4)), stains.point(view.display.item)
    width, height = item["size"]
    alone = plots.image_plot(
        [(plots.stain_address(view, aligned=False), 1)], (0, width, 0, height), click="stain-point"
    )
    clusters = view.cluster_map("", click="landmark" if pending else "")
    cards = [
        draw.map_card(
            plots.with_landmarks(alone, [*pairs[:, :2].tolist(), *([pending] if pending else [])]),
            "stain",
            "Stain",
            note("" if pending else "To correct it, click a landmark here…", "warning"),
        ),
        draw.map_card(
            plots.with_landmarks(plots.map_plot(clusters, view, 0), pairs[:, 2:].tolist()),
            "stain-section",
            "Section",
            note("…and now the same place here." if pending else "", "warning"),
        ),
        draw.map_card(
            plots.map_plot(view.cluster_map(""), view, 0.6), "stain-both", "Together", note("")
        ),
    ]
    turns = (("⟲ 90°", -90), ("⟲ 2°", -2), ("⟳ 2°", 2), ("⟳ 90°", 90))
    tools = row(
        *(action(label, "turn-stain", degrees=degrees) for label, degrees in turns),
        action("Flip", "turn-stain", degrees=0, flip=True),
        action("Align by outline", "align-stain"),
        command("Undo", "undo"),
        chooser("Replace…", "add-stain", _ACCEPT, "text"),
        action("Remove", "remove-stain", "text"),
        link("Done", {"stain": view.display.stain or 50} | CLOSE, "button primary push"),
    )
    finding = row(note(stains.error_sentence(view.notes, view.analysis), ""), kind="finding")
    return [
        html.H2("Align the stain"),
        finding,
        html.Div(cards, className="parts", style={"--across": 3}),
        tools,
    ]

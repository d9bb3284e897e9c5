"""What each panel shows for an address.

The browser asks for the frame first: the controls, the main maps, and the list of the other
panels to ask for. So nothing slower ever holds up the maps.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import orjson
import xxhash
from dash import html

from imsdash.core.lazy import cached_property
from imsdash.core.recipe import MAIN
from imsdash.figures import catalogue, comparison, explore
from imsdash.figures.display import PAGES, TOPICS, items
from imsdash.figures.view import View
from imsdash.web import dialogs, draw, legend, library
from imsdash.web.controls import Controls
from imsdash.web.markup import markup
from imsdash.web.visit import Visit, parsed, starting, whole
from imsdash.web.widgets import command, link, note

FRAME = "frame"
PAGE_PANELS = {
    "explore": ("matrix",),
    "markers": ("markers", "ion-image", "spectra", "marker-heatmap"),
    "quality": ("calibrants", "signal", "calibrant-maps", "mass-error"),
    "sections": ("library",),
}
TOPIC_PANELS = {topic: (topic,) for topic in TOPICS} | {
    "k": ("k", "k-maps"),
    "components": ("components", "scatter"),
}


NAMES = (FRAME, "dialog", "library", *catalogue.FIGURES)


@dataclass(eq=False)
class Shown:
    """A panel's components, and what the browser should do along with them."""

    children: Any = None
    """None leaves the panel as it is."""
    state: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def html(self) -> str:
        """The components as markup."""
        return markup(self.children)

    @property
    def digest(self) -> str:
        """A hash by which an unchanged panel is not sent and drawn again."""
        return xxhash.xxh3_64_hexdigest(self.html.encode())


def stages(name: str, visit: Visit) -> Iterator[Shown]:
    """Yield a panel as it fills in."""
    if name == FRAME:
        yield from _frame(visit)
    elif name == "library":
        again = library.is_changing(visit)  # first, or an import could end unseen in between
        yield Shown(library.page(visit), {"again": again})
    elif name == "dialog":
        yield Shown(dialogs.dialog(visit))
    else:
        for figure in catalogue.stages(name, visit.view):
            drawn = draw.figure(name, figure, visit.view)
            yield Shown([*drawn, _pins(visit.view)] if name == "matrix" else drawn)


def problem(name: str, message: str, visit: Visit) -> Shown:
    """Return what a panel shows in the place of a result."""
    children = [note(message, "")]
    if name == FRAME:
        children += [
            command("Go back", "back", "button primary"),
            link("Start this section afresh", whole({"section": visit.query.get("section", "")})),
            link("Choose a section", whole({"page": "sections"})),
        ]
    if message == "Cancelled.":
        children = [note(message, ""), link("Start again", {})]
    return Shown(html.Div(children, className="problem", role="alert"))


def _frame(visit: Visit) -> Iterator[Shown]:
    patch, entries = {}, visit.workspace.library.entries()
    if not entries:
        patch = {"page": "sections", "section": ""}
    elif not visit.query.get("section"):
        patch = starting(visit.workspace.entries("")[0]) | visit.query
    visit.query |= patch
    display, controls = visit.display, Controls(visit)
    controls.props |= {
        f"tab-{page}": {"aria-current": "page" if page == display.page else "false"}
        for page in PAGES
    }
    controls.props["factor-tools"] = {"hidden": display.topic != "components"}
    panels = [*(PAGE_PANELS.get(display.page) or TOPIC_PANELS[display.topic])]
    state = {"patch": patch, "props": controls.props, "links": controls.links, "page": display.page}
    state["panels"] = ["dialog"] * bool(display.dialog) + panels
    if display.page == "sections":
        controls.props["synthetic"] = {"hidden": True}
        yield Shown([], state)
        return
    yield Shown(None, orjson.loads(orjson.dumps(state)))  # a copy, as the rest is still to come
    view = visit.view
    controls.suit(view)
    controls.props["synthetic"] = {"hidden": not view.section.synthetic}
    state |= {"revision": view.notes.revision} | _presentation(view, controls)
    yield Shown(None, orjson.loads(orjson.dumps(state)))
    spelled = {} if display.model else {name: str(getattr(view.recipe, name)) for name in MAIN}
    state["patch"] = patch | spelled | {"colours": view.colours_text()}
    if display.page == "markers":
        controls.list_groups(view)
    if display.page != "explore":
        yield Shown([], state)
        return
    maps = [draw.parts("maps", explore.maps(view), view), draw.exporter("maps")]
    yield Shown([html.Div(maps, className="card maps"), legend.legend(view)], state)


def _presentation(view: View, controls: Controls) -> dict[str, Any]:
    """Name the saved analysis on show, and give the links of the arrow keys."""
    if (at := view.display.present) is None:
        return {"arrows": None}
    saved = dict(enumerate(view.notes.analyses(), 1))
    title = view.section.title + (
        f": {saved[at].name} ({at} of {len(saved)})" if at in saved else ""
    )
    hint = (
        ""
        if at
        else " · → shows the saved analyses"
        if saved
        else " · Save analyses to step through them"
    )
    controls.props["slide"] = {"children": title + hint}
    steps = {"ArrowLeft": at - 1, "ArrowRight": at + 1}
    return {
        "arrows": {
            key: whole(parsed(saved[other].address) | {"present": other})
            for key, other in steps.items()
            if other in saved
        }
    }


def _pins(view: View) -> html.Div:
    """Return the buttons that add to the matrix."""
    pins, own = items(view.display.pins), comparison.pin_text(view.recipe)
    offers = {} if view.display.model else {own: "Pin current"}
    offers |= {comparison.REGIONS: "Add regions"} if view.regions else {}
    buttons = [
        link(label, {"pins": "|".join([*pins, pin])}, "text", "Adds a row to the matrix")
        for pin, label in offers.items()
        if pin not in pins and len(pins) < comparison.MOST_PINS
    ]
    if view.display.hidden:
        buttons.append(link("Restore removed", {"hidden": ""}, "text"))
    return html.Div(buttons, className="row pins")

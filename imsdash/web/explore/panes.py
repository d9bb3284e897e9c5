"""The three maps. Their callback is the only one that starts at once when a control changes."""

from functools import partial
from typing import Any

from dash import MATCH, ClientsideFunction, Dash, Input, Output, State, html
from dash.development.base_component import Component
from flask import request

from imsdash.core.section import Section
from imsdash.figures import layers, overlays
from imsdash.figures.display import PANES
from imsdash.figures.groups import Kind, find_group
from imsdash.figures.view import View
from imsdash.services.jobs import Job
from imsdash.services.workspace import Workspace
from imsdash.web import feedback, ids
from imsdash.web.components import controls, maps
from imsdash.web.components.buttons import icon_button, link_id, row
from imsdash.web.components.progress import Props, job_callback, progress_area, sent_id
from imsdash.web.context import Address, RequestContext

_SELECT = "select"
_FIRST_MAPS_WAIT_S = 0.1
_ARRANGEMENT = Output("panes", "className")
_WIDE, _VERY_WIDE = 1.35, 5  # from these widths over height on, another arrangement shows more


def layout() -> html.Div:
    """Return the panes, still empty."""
    panes = [
        maps.map_component(
            pane, _heading(pane, at), maps.MapContent(), _SELECT, f"readout/panes/{at}/{{pixel}}?"
        )
        for at, pane in enumerate(PANES)
    ]
    arranged = html.Div(panes, id="panes", className="result in-a-row")
    return html.Div([arranged, progress_area("panes")], className="pane-area")


def _heading(pane: str, at: int) -> html.Div:
    return row(
        controls.select(pane, label=f"Layer of map {at + 1}", variant="unstyled"),
        icon_button(
            "expand", f"Fill the window with map {at + 1}", link_id(pane, {"expanded": pane})
        ),
        icon_button("shrink", "Show all three maps", link_id(pane, {"expanded": ""})),
        kind="heading",
    )


def _arrangement(section: Section) -> str:
    shape = section.grid.width / (section.grid.height * overlays.pixel_aspect(section))
    if shape >= _VERY_WIDE:
        return "in-a-column"
    return "one-large" if shape >= _WIDE else "in-a-row"


def _selection_marker(view: View) -> list[Any]:
    if view.display.tab != "selection" or view.display.is_presenting:
        return []
    group = find_group(view, view.display.selected)
    return [maps.pixel_marker(view.section, int(group.id))] if group and group.cluster else []


def _draw(context: RequestContext) -> Props:
    view = context.view
    parts, markers = layers.pane_maps(view), _selection_marker(view)
    props: dict[Output, Any] = {_ARRANGEMENT: f"result {_arrangement(view.section)}"}
    for pane, part in zip(PANES, parts, strict=True):
        props |= maps.map_props(pane, maps.map_content(part, view, markers))
    return props


def _first_maps(workspace: Workspace, query: str) -> Job | None:
    address = Address(query=query, tab="", serial=0, from_control=False)
    context = RequestContext.of(workspace, address)
    return workspace.jobs.follow(f"first maps {query}", 0, "", Job(partial(_draw, context)))


def show_first_maps(page: Component, workspace: Workspace, query: str) -> None:
    """Put the maps in a new page if they are ready, which saves the browser a second drawing."""
    job = _first_maps(workspace, query)
    workspace.jobs.forget(f"first maps {query}", 0, "")
    if job is None:
        return
    job.finished.wait(_FIRST_MAPS_WAIT_S)
    job.cancel()  # if it is not done, the page's own callback takes over and shows the progress
    for output, value in (job.value or {}).items():
        setattr(page[output.component_id], output.component_property, value)


def register(app: Dash, workspace: Workspace) -> None:
    """Draw the maps, and let a click on one select."""
    outputs = [output for pane in PANES for output in maps.map_props(pane, maps.MapContent())]
    job_callback(app, workspace, "panes", [_ARRANGEMENT, *outputs], is_main=True, takes_back=True)(
        _draw
    )

    @app.server.before_request
    def start_first_maps() -> None:
        """Cluster while the browser is still loading its scripts."""
        is_explore = request.args.get("page", "explore") == "explore"
        if (
            request.path == app.config.url_base_pathname
            and is_explore
            and "section" in request.args
        ):
            _first_maps(workspace, request.query_string.decode("latin-1"))

    app.clientside_callback(
        ClientsideFunction("address", "mapsArrived"),
        Input(sent_id("panes"), "data"),
        prevent_initial_call=True,
    )

    @app.callback(
        Input({"type": "map", "click": _SELECT, "name": MATCH}, "clickData"),
        State(ids.ADDRESS, "data"),
        prevent_initial_call=True,
    )
    def select(click: dict[str, Any], address: Address) -> None:
        context = RequestContext.of(workspace, address)
        if context.display.is_presenting or context.display.draw:
            return
        pixel = maps.clicked_pixel(click, context.dataset.section)
        if pixel is None:
            return
        selected = f"{Kind.CLUSTER}{pixel}"
        feedback.navigate(context, {"selected": selected, "tab": "selection", "strip": ""})

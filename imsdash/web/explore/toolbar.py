"""The line under the maps: what confines the analysis, drawing, and Undo."""

from typing import Any

from dash import Dash, Input, Output, State, html

from imsdash.figures import layers
from imsdash.figures.address import references
from imsdash.figures.display import PANES
from imsdash.figures.groups import pixels_name
from imsdash.figures.view import View
from imsdash.services.tissue_edits import clear_mark
from imsdash.services.workspace import Workspace
from imsdash.store.records import UndoStack
from imsdash.web import feedback, ids
from imsdash.web.components import controls, figures, undo
from imsdash.web.components.buttons import button, icon_button, link, link_id, row, shortcut
from imsdash.web.components.progress import Props, job_callback, progress_area
from imsdash.web.context import Address, RequestContext

_CONFINEMENTS = {"leave_out": "Left out", "within": "Only within", "split": "Split"}
_DRAWING_HINTS = {
    "new": "Drag around an area on any map.",
    "add": "Drag around the area to add.",
    "cut": "Drag around the area to cut away.",
}
_CLEAR_MARK = "clear-mark"
_PROMPT = Output("prompt", "children")
_IN_FORCE = controls.in_force_output("panes")


def layout() -> html.Div:
    """Return the line."""
    return row(
        html.Div(id="prompt", className="row prompt"),
        link(
            "Draw a region",
            {"draw": "new", "tab": "regions"},
            "toolbar",
            className="edits start-drawing",
        ),
        link(
            "Stop drawing",
            {"draw": ""},
            "toolbar",
            variant="filled",
            className="stop-drawing",
            **shortcut("Escape"),
        ),
        *undo.buttons(UndoStack.ANNOTATIONS),
        figures.export_button("panes"),
        icon_button("fold", "Fold the tables away", link_id("toolbar", {"strip": "folded"})),
        icon_button("unfold", "Show the tables", link_id("toolbar", {"strip": "", "expanded": ""})),
        controls.in_force_store("panes"),
        progress_area("toolbar"),
        kind="map-tools",
    )


def _chip(text: str, chip_id: Any, tip: str, kind: str = "") -> Any:
    return button(
        text,
        chip_id,
        f"{text}. {tip}",
        variant="light",
        size="compact-xs",
        rightSection="×",
        className=kind,
    )


def _chips(view: View) -> list[Any]:
    """Return a button that takes back each confinement, split or special reference."""
    chips = []
    for setting, text in _CONFINEMENTS.items():
        given = [] if view.display.model else references(view.query, setting)
        for reference in given:
            if name := pixels_name(view, reference):
                rest = ",".join(other for other in given if other != reference)
                chip_id = link_id("chip", {setting: rest})
                chips.append(_chip(f"{text}: {name}", chip_id, "Take this back"))
    if view.display.distances_to and (name := pixels_name(view, view.display.distances_to)):
        chip_id = link_id("chip", {"distances_to": ""})
        chips.append(_chip(f"Distances to: {name}", chip_id, "Go back to distances to cancer"))
    if view.annotations.cancer and not view.uses_mark_of_model:
        chips.append(_chip(f"Cancer mark: {_mark_name(view)}", _CLEAR_MARK, "Unmark it", "edits"))
    return chips


def _mark_name(view: View) -> str:
    mark = view.annotations.mark
    names = [view.regions[region].name for region in mark.regions if region in view.regions]
    names += [pixels_name(view, pixels_id) for pixels_id in mark.pixel_sets]
    return ", ".join(dict.fromkeys(names))


def _prompt(view: View) -> list[Any]:
    if hint := _DRAWING_HINTS.get(view.display.draw):
        return [html.B(hint)]
    if layers.distance_reference(view) or view.display.saved:
        return _chips(view)
    return [html.Span(layers.INVITATION, className="invitation"), *_chips(view)]


def _fill(context: RequestContext) -> Props:
    view = context.view
    choices = {key: layer.label for key, layer in layers.available_layers(view).items()}
    props = {
        Output(controls.control_id(pane), "data"): controls.choices_data(choices) for pane in PANES
    }
    return {
        **props,
        _IN_FORCE: controls.in_force(context, layers.pane_layers(view)),
        _PROMPT: _prompt(view),
        **undo.props(context, UndoStack.ANNOTATIONS),
    }


def register(app: Dash, workspace: Workspace) -> None:
    """Keep the line, and the panes' lists of layers, in step with the address."""
    lists = [Output(controls.control_id(pane), "data") for pane in PANES]
    outputs = [*lists, _IN_FORCE, _PROMPT, *undo.outputs(UndoStack.ANNOTATIONS)]
    job_callback(app, workspace, "toolbar", outputs)(_fill)
    undo.register(app, workspace, UndoStack.ANNOTATIONS)

    @app.callback(
        Input(_CLEAR_MARK, "n_clicks"), State(ids.SETTLED, "data"), prevent_initial_call=True
    )
    def remove_mark(_clicks: int, address: Address) -> None:
        clear_mark(RequestContext.of(workspace, address).editor())
        feedback.refresh()

"""Present: large type, no controls, and the arrow keys step through the saved analyses."""

from typing import Any

from dash import ClientsideFunction, Dash, Input, Output, State, dcc, html

from imsdash.core.errors import ImsdashError
from imsdash.figures.address import saved_query
from imsdash.services.workspace import Workspace
from imsdash.web import ids
from imsdash.web.components.buttons import button, link, row, shortcut
from imsdash.web.context import RequestContext

SLIDES = "slides"
_START, _LEAVE, _BEFORE = "present", "leave-presenting", "before-presenting"


def start_button() -> Any:
    """Return the button that starts it."""
    return button("Present", _START, "Large type; the arrow keys step through saved analyses")


def layout() -> html.Div:
    """Return what the bar shows meanwhile."""
    return row(
        html.Div(id=SLIDES),
        button("Leave (Esc)", _LEAVE, **shortcut("Escape")),
        dcc.Store(_BEFORE, storage_type="session"),
        kind="presenter",
    )


def slides(context: RequestContext) -> html.Div:
    """Name what is on show, between the buttons that step to its neighbours."""
    try:
        dataset = context.dataset
    except ImsdashError as error:
        return row(html.B(str(error)))
    saved = context.workspace.library.saved.of(dataset.id)
    at = saved.index(dataset.saved) if dataset.saved in saved else -1
    title = dataset.title
    if dataset.saved:
        title += f": {dataset.saved.name} (saved, {at + 1} of {len(saved)})"
    elif not saved:
        title += " · Save analyses to step through them"

    def step(label: str, key: str, to: int) -> Any:
        if not 0 <= to < len(saved):
            return None
        query = saved_query(saved[to]) | {"present": "1"}
        return link(label, query, key, whole=True, variant="subtle", **shortcut(key))

    return row(
        html.B(title), step("← Previous", "ArrowLeft", at - 1), step("Next →", "ArrowRight", at + 1)
    )


def register(app: Dash, _workspace: Workspace) -> None:
    """Remember the address on the way in, and go back to it on the way out."""
    app.clientside_callback(
        ClientsideFunction("address", "startPresenting"),
        Output(_BEFORE, "data"),
        Input(_START, "n_clicks"),
        State(ids.ADDRESS, "data"),
        prevent_initial_call=True,
    )
    app.clientside_callback(
        ClientsideFunction("address", "stopPresenting"),
        Input(_LEAVE, "n_clicks"),
        State(_BEFORE, "data"),
        prevent_initial_call=True,
    )

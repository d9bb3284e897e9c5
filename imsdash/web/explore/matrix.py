"""The comparison matrix, the dialog that chooses its rows, and the maps behind a cell."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qsl, urlencode

import dash_mantine_components as dmc
from dash import Dash, Input, Output, State, html, set_props

from imsdash.core.errors import ImsdashError
from imsdash.export.downloads import FIGURE_FORMATS
from imsdash.figures import comparison
from imsdash.figures.display import items
from imsdash.figures.parts import Heatmap
from imsdash.pipeline.evidence import standard_recipes
from imsdash.services.workspace import Workspace
from imsdash.web import feedback, ids
from imsdash.web.components import charts, controls, dialog, figures
from imsdash.web.components.buttons import button, download, icon_button, note, row
from imsdash.web.components.progress import Props, job_callback, progress_area
from imsdash.web.context import Address, RequestContext

_GRAPH, _PIN, _CHOOSE_ROWS, _COMPARE = "matrix-graph", "matrix-pin", "matrix-rows", "matrix-compare"
_ROW_BOXES, _APPLY_ROWS = "matrix-row-boxes", "matrix-apply-rows"
_FIRST, _SECOND = "pair-first", "pair-second"
_BODY = Output("matrix-body", "children")
_HELP = Output("matrix-help", "children")
_CANNOT_PIN = Output(_PIN, "disabled")


def layout() -> html.Section:
    """Return the card. Its graph comes later, so that plotly.js is loaded after the maps."""
    heading = row(
        html.H2("Comparison matrix"),
        controls.select("measure"),
        button("Pin current", _PIN, "Adds these settings as a row", className="tools"),
        button("Rows…", _CHOOSE_ROWS, "Chooses what is compared", className="tools"),
        icon_button("compare", "Compare two rows", _COMPARE),
        figures.export_button("matrix"),
        kind="heading",
    )
    body = html.Div(id="matrix-body", className="result")
    children = [heading, body, note("", id="matrix-help"), progress_area("matrix")]
    return html.Section(children, className="card matrix")


def _fill(context: RequestContext) -> Iterator[Props]:
    view, display = context.view, context.display
    if display.strip == "folded" or display.expanded != "none":
        return
    pins = items(display.pins)
    is_full = len(pins) >= comparison.MOST_PINS
    cannot_pin = bool(display.model) or is_full or comparison.pin_text(view) in pins
    for figure in comparison.matrix(view):
        grid = figure.parts[0]
        assert isinstance(grid, Heatmap)
        yield {
            _BODY: charts.heatmap(grid, _GRAPH),
            _HELP: f"{figure.help} Click a cell for the two maps.",
            _CANNOT_PIN: cannot_pin,
        }


def _row_choices(context: RequestContext) -> dict[str, str]:
    """Return the name of every row that the matrix has or could have."""
    everything = comparison.compared(context.but(hidden="").view)
    choices = {key: entry.name for key, entry in everything.items() if key != comparison.CURRENT}
    if context.view.regions:
        choices.setdefault(comparison.REGIONS, "The annotated regions")
    return choices


def _open_pair(context: RequestContext, pair: list[str]) -> None:
    names = {key: entry.name for key, entry in comparison.compared(context.view).items()}
    if len(names) < 2:
        raise ImsdashError("The matrix has only one row. Add another under Rows.")
    lists = [
        dialog.select(names, id=list_id, label=label, value=key, allowDeselect=False, size="xs")
        for list_id, label, key in zip(
            (_FIRST, _SECOND), ("First", "Second"), pair or names, strict=False
        )
    ]
    body = html.Div(id="pair-body", className="figure pair")
    dialog.open_dialog("Compare", [row(*lists, kind="form"), body], context.address, dialog.WIDE)


def register(app: Dash, workspace: Workspace) -> None:
    """Fill the matrix, and make its buttons work."""
    job_callback(app, workspace, "matrix", [_BODY, _HELP, _CANNOT_PIN])(_fill)
    on_screen = State(ids.SETTLED, "data")

    @app.callback(Input(_PIN, "n_clicks"), on_screen, prevent_initial_call=True)
    def pin(_clicks: int, address: Address) -> None:
        context = RequestContext.of(workspace, address)
        pins = dict.fromkeys([*items(context.display.pins), comparison.pin_text(context.view)])
        feedback.navigate(context, {"pins": "|".join(pins)})

    @app.callback(Input(_CHOOSE_ROWS, "n_clicks"), on_screen, prevent_initial_call=True)
    def choose_rows(_clicks: int, address: Address) -> None:
        context = RequestContext.of(workspace, address)
        choices, shown = _row_choices(context), comparison.compared(context.view)
        boxes = [dmc.Checkbox(value=key, label=name) for key, name in choices.items()]
        group = dmc.CheckboxGroup(
            html.Div(boxes, className="stack"),
            id=_ROW_BOXES,
            value=[key for key in choices if key in shown],
        )
        apply = row(button("Apply", _APPLY_ROWS, variant="filled", size="sm"), kind="end")
        dialog.open_dialog("Rows of the matrix", [group, apply], address)

    @app.callback(
        Input(_APPLY_ROWS, "n_clicks"),
        State(_ROW_BOXES, "value"),
        dialog.TARGET,
        prevent_initial_call=True,
    )
    def apply_rows(_clicks: int, ticked: list[str], address: Address) -> None:
        context = RequestContext.of(workspace, address)
        standard = standard_recipes(context.view.analysis)
        pins = [key for key in _row_choices(context) if key in ticked and key not in standard]
        if len(pins) > comparison.MOST_PINS:
            raise ImsdashError(f"Up to {comparison.MOST_PINS} clusterings can be pinned.")
        hidden = [name for name in standard if name not in ticked]
        dialog.close_dialog()
        feedback.navigate(context, {"pins": "|".join(pins), "hidden": "|".join(hidden)})

    @app.callback(Input(_GRAPH, "clickData"), on_screen, prevent_initial_call=True)
    def open_cell(click: dict[str, Any] | None, address: Address) -> None:
        if click and (link := dict(parse_qsl(click["points"][0].get("customdata", "")))):
            set_props(_GRAPH, {"clickData": None})  # so that the same cell can be clicked again
            _open_pair(RequestContext.of(workspace, address), items(link["pair"]))

    @app.callback(Input(_COMPARE, "n_clicks"), on_screen, prevent_initial_call=True)
    def open_first_pair(_clicks: int, address: Address) -> None:
        _open_pair(RequestContext.of(workspace, address), [])

    @app.callback(
        Output("pair-body", "children"),
        Input(_FIRST, "value"),
        Input(_SECOND, "value"),
        dialog.TARGET,
        running=feedback.SHOW_WORKING,
    )
    def show_pair(first: str, second: str, address: Address) -> list[Any]:
        view = RequestContext.of(workspace, address).but(pair=f"{first}|{second}").view
        figure = comparison.pair(view)
        query = urlencode({"pair": view.display.pair})
        files = [download(kind.upper(), f"export/pair.{kind}?{query}") for kind in FIGURE_FORMATS]
        parts = figures.figure_parts("pair", figure, view)
        return [html.P(figure.finding), parts, row(note(figure.help), *files, kind="heading")]

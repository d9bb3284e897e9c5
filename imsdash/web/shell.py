"""What is around every page, and the callback that chooses the page."""

from typing import Any
from urllib.parse import parse_qsl

import dash_mantine_components as dmc
from dash import ClientsideFunction, Dash, Input, Output, State, dcc, html
from flask import has_request_context, request

from imsdash.services.workspace import Workspace
from imsdash.web import dialogs, header, ids, pages, presenting, sidebar
from imsdash.web.components import buttons, charts, controls, dialog, figures, progress, tables
from imsdash.web.explore import panes

_BLUES = [
    "#e4eef9", "#d3e3f5", "#a9c8ea", "#7fabde", "#5a92d3",
    "#3c7bc2", "#1f5a99", "#1a4d84", "#15406e", "#103358",
]  # fmt: skip
_THEME: Any = {
    "fontFamily": charts.FONTS,
    "colors": {"blue": _BLUES},
    "primaryColor": "blue",
    "defaultRadius": "sm",
    "fontSizes": {"xs": "0.87rem", "sm": "0.95rem", "md": "1rem"},
    "components": {"Button": {"styles": {"label": {"fontWeight": 500}}}},
}
_STORES = (
    ids.ADDRESS,
    ids.SETTLED,
    ids.NAVIGATE,
    ids.STAMP,
    ids.OUTLINE,
    ids.UPLOADED_SECTIONS,
    ids.UPLOADED_STAIN,
    ids.UPLOADED_REGIONS,
    ids.UPLOADED_MODEL,
)
_AWAY = "The server does not answer, so nothing is being stored. This page goes on when it is back."


def layout(workspace: Workspace, *, can_sign_out: bool) -> dmc.MantineProvider:
    """Return the layout, with the page that the browser is about to ask for."""
    query = _first_query()
    parts = dict(parse_qsl(query))
    page = {"page": parts.get("page", "explore"), "topic": ""}
    if page["page"] == "methods":
        page["topic"] = parts.get("topic", "")
    content = pages.layout(page["page"], page["topic"])
    if query and page["page"] == "explore":
        panes.show_first_maps(content, workspace, query)
    main = html.Main(content, id="main")
    window = html.Div(
        [*header.layout(can_sign_out=can_sign_out), sidebar.layout(), main],
        id=header.WINDOW,
    )
    return dmc.MantineProvider(
        [
            window,
            *dialog.layout(),
            dmc.NotificationContainer(
                id=ids.NOTIFICATIONS, position="bottom-left", containerWidth=250, zIndex=1300
            ),
            _floating_notices(),
            dcc.Location(ids.LOCATION, refresh=False),
            dcc.Store(ids.PAGE, data=page),
            *(dcc.Store(store) for store in _STORES),
        ],
        theme=_THEME,
        forceColorScheme="light",
    )


def _first_query() -> str:
    """Read the address from the referrer. If that is missing, the page takes one more request."""
    referrer = (request.referrer or "") if has_request_context() else ""
    return referrer.partition("?")[2]


def _floating_notices() -> html.Div:
    """The scripts fill and show the last two."""
    transfer = [
        html.Span(id="transfer-text"),
        html.Progress(id="transfer-share", max="1"),
        buttons.button("Cancel", "transfer-cancel", size="compact-xs"),
    ]
    return html.Div(
        [
            html.Div([dmc.Loader(size="xs"), "Working…"], id=ids.WORKING, hidden=True),
            html.Div(transfer, id="transfer", hidden=True),
            html.Div(_AWAY, id="away", role="alert", hidden=True),
        ],
        id="notices",
    )


def register(app: Dash, workspace: Workspace) -> None:
    """Register every callback."""
    for component in (buttons, charts, controls, dialog, tables):
        component.register(app)
    for part in (progress, figures, header, presenting, sidebar, pages, dialogs):
        part.register(app, workspace)

    app.clientside_callback(
        ClientsideFunction("address", "locationChanged"),
        Input(ids.LOCATION, "search"),
        State(ids.PAGE, "data"),
    )
    app.clientside_callback(
        ClientsideFunction("address", "navigate"),
        Input(ids.NAVIGATE, "data"),
        prevent_initial_call=True,
    )

    @app.callback(Output("main", "children"), Input(ids.PAGE, "data"), prevent_initial_call=True)
    def show_page(page: dict[str, str]) -> Any:
        return pages.layout(page["page"], page["topic"])

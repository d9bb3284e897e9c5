"""Adding sections, and the list of imports that are under way or have something to say."""

from typing import Any

import dash_mantine_components as dmc
from dash import MATCH, Dash, Input, Output, State, ctx, dcc, html, set_props

from imsdash.core.errors import counted
from imsdash.services import section_import
from imsdash.services.import_queue import ImportStatus
from imsdash.services.workspace import Workspace
from imsdash.store.records import ImportState
from imsdash.web import feedback, ids
from imsdash.web.components import dialog
from imsdash.web.components.buttons import HIDDEN, button, note, row, shown_if, upload
from imsdash.web.context import Address, RequestContext
from imsdash.web.library.shelves import GRID

_FORMATS = (
    "imzML with its ibd · Bruker peak lists · Analyze 7.5 · SCiLS Lab CSV with its spots file · "
    "AnnData · tables as CSV, TSV or xlsx"
)
_ADD_DEMO, _FROM_SERVER = "add-demo", "from-server"
_OFFERED, _IMPORT_OFFERED = "offered-files", "import-offered"
_LIST, _POLL, _PENDING = "imports", "imports-poll", "imports-pending"
_POLL_MS = 500


def layout() -> html.Section:
    """Return the card."""
    buttons = row(
        upload("Choose files…", ids.UPLOADED_SECTIONS, pick="files", variant="filled"),
        upload("Choose a folder…", ids.UPLOADED_SECTIONS, pick="folder"),
        button("From the server…", _FROM_SERVER, style=HIDDEN),
        upload("Add a model file…", ids.UPLOADED_MODEL, ".imsmodel"),
        button("Add the synthetic demo", _ADD_DEMO, style=HIDDEN),
    )
    invitation = html.Div([html.H2("Drop files or a folder here"), note(_FORMATS)])
    return html.Section(
        [
            row(invitation, buttons, kind="drop"),
            html.Div(id=_LIST),
            dcc.Interval(id=_POLL, interval=_POLL_MS, max_intervals=0),
            dcc.Store(_PENDING, data=0),
        ],
        className="card imports",
    )


def _status_row(status: ImportStatus) -> html.Div:
    def action(label: str, kind: str) -> Any:
        return button(label, {"type": kind, "import": status.id}, size="compact-xs")

    if status.state is ImportState.PENDING:
        step = status.message if status.share is None else f"{status.message} ({status.share:.0%})"
        children = (dmc.Loader(size="xs"), html.B(status.name), html.Span(step, className="spacer"))
        return row(
            *children, action("Cancel", "dismiss-import"), kind="import pending", key=status.id
        )
    text = status.message if status.name in status.message else f"{status.name}: {status.message}"
    retry = action("Try again", "retry-import") if status.state is ImportState.FAILED else None
    message = html.P(text, role="alert", className="spacer")
    dismiss = action("Dismiss", "dismiss-import")
    return row(message, retry, dismiss, kind=f"import {status.state}", key=status.id)


def register(app: Dash, workspace: Workspace) -> None:
    """List the imports while any is under way, and make the buttons work."""
    library, imports = workspace.library, workspace.imports
    here = State(ids.ADDRESS, "data")

    @app.callback(
        Output(_LIST, "children"),
        Output(_POLL, "max_intervals"),
        Output(_PENDING, "data"),
        Output(_FROM_SERVER, "style"),
        Output(_ADD_DEMO, "style"),
        Input(ids.SETTLED, "data"),
        Input(_POLL, "n_intervals"),
        State(_PENDING, "data"),
    )
    def list_imports(_address: Address, polls: int | None, pending_before: int) -> tuple[Any, ...]:
        statuses = imports.statuses()
        pending = sum(status.state is ImportState.PENDING for status in statuses)
        if pending < pending_before:
            set_props(GRID, {"selectedRows": []})  # so that the details show the new section
            feedback.refresh()
        has_demo = any(section.source.is_demo for section in library.sections.all())
        return (
            [_status_row(status) for status in statuses],
            (polls or 0) + 1 if pending else 0,
            pending,
            shown_if(imports.import_dir),
            shown_if(not has_demo),
        )

    @app.callback(
        Input(ids.UPLOADED_SECTIONS, "data"),
        running=feedback.SHOW_WORKING,
        prevent_initial_call=True,
    )
    def import_upload(uploaded: dict[str, Any]) -> None:
        context = RequestContext.of(workspace, uploaded["address"])
        names = imports.start_upload(uploaded["upload"], context.user)
        for name in names:
            context.audit("import", file=name)
        feedback.notify(f"Importing {counted(len(names), 'section')} into the Library.")
        feedback.refresh()

    @app.callback(
        Input({"type": "retry-import", "import": MATCH}, "n_clicks"), prevent_initial_call=True
    )
    def retry(_clicks: int) -> None:
        imports.retry(ctx.triggered_id["import"])
        feedback.refresh()

    @app.callback(
        Input({"type": "dismiss-import", "import": MATCH}, "n_clicks"), prevent_initial_call=True
    )
    def dismiss(_clicks: int) -> None:
        imports.dismiss(ctx.triggered_id["import"])
        feedback.refresh()

    @app.callback(
        Input(_ADD_DEMO, "n_clicks"), here, running=feedback.SHOW_WORKING, prevent_initial_call=True
    )
    def add_demo(_clicks: int, address: Address) -> None:
        section_import.add_demo(library, RequestContext.of(workspace, address).user)
        feedback.refresh()

    @app.callback(Input(_FROM_SERVER, "n_clicks"), prevent_initial_call=True)
    def offer_files(_clicks: int) -> None:
        boxes = [dmc.Checkbox(value=name, label=name) for name in imports.offered()]
        content: list[Any] = [note("The folder holds no sections.")]
        if boxes:
            content = [
                dmc.CheckboxGroup(html.Div(boxes, className="stack"), id=_OFFERED, value=[]),
                row(button("Import", _IMPORT_OFFERED, variant="filled", size="sm"), kind="end"),
            ]
        dialog.open_dialog("Open from the server", content)

    @app.callback(
        Input(_IMPORT_OFFERED, "n_clicks"),
        State(_OFFERED, "value"),
        here,
        prevent_initial_call=True,
    )
    def import_offered(_clicks: int, names: list[str], address: Address) -> None:
        context = RequestContext.of(workspace, address)
        for name in names:
            imports.start_offered(name, context.user)
            context.audit("import", file=name)
        dialog.close_dialog()
        feedback.refresh()

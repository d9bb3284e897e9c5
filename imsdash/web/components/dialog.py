"""The one dialog. It is filled afresh each time, so it never shows what was abandoned in it."""

import secrets
from collections.abc import Mapping, Sequence
from typing import Any

import dash_mantine_components as dmc
from dash import Dash, Input, Output, State, dcc, html, set_props

from imsdash.store.records import LONGEST_NAME
from imsdash.web import feedback, ids
from imsdash.web.components.buttons import button, row
from imsdash.web.components.controls import choices_data

WIDE = "min(96vw, 110rem)"
TARGET = State(ids.DIALOG_TARGET, "data")
_LAYER = 1100
_CANCEL, _REQUEST = "dialog-cancel", "dialog-request"


def layout() -> list[Any]:
    """Return the dialog, closed."""
    modal = dmc.Modal(
        id=ids.DIALOG,
        centered=True,
        closeButtonProps={"aria-label": "Close"},
        transitionProps={"duration": 0},
        zIndex=_LAYER,
    )
    return [modal, dcc.Store(_REQUEST)]


def open_dialog(title: str, children: Sequence[Any], target: Any = None, size: str = "lg") -> None:
    """Show the dialog. Its buttons act on ``target``, whatever happens to the page behind it."""
    content = html.Div([*children, dcc.Store(ids.DIALOG_TARGET, data=target)], className="stack")
    set_props(_REQUEST, {"data": [content, title, size, secrets.token_hex(4)]})


def close_dialog() -> None:
    """Put the dialog away."""
    set_props(ids.DIALOG, {"opened": False})
    feedback.hide_problem()


def select(choices: Mapping[str, str], **props: Any) -> dmc.Select:
    """Return a list of choices that opens above the dialog."""
    return dmc.Select(data=choices_data(choices), comboboxProps={"zIndex": _LAYER + 100}, **props)


def name_form(action: str, label: str, submit: str, value: str = "", *, focus: bool = True) -> Any:
    """Return a box for a name, with the button that stores it."""
    input_props: dict[str, Any] = {"maxLength": LONGEST_NAME}
    if focus:
        input_props["data-autofocus"] = True
    box = dmc.TextInput(
        id=f"{action}-name",
        debounce=True,
        label=label,
        value=value,
        autoComplete="off",
        inputProps=input_props,
    )
    return row(box, button(submit, action, variant="filled", size="sm"), kind="form")


def name_submitted(action: str) -> list[Any]:
    """Return the dependencies that give a callback the clicks, the Enters and the name."""
    box = f"{action}-name"
    return [Input(action, "n_clicks"), Input(box, "n_submit"), State(box, "value")]


def confirm(title: str, consequences: Sequence[str], label: str, action: str, target: Any) -> None:
    """Ask before something is done that cannot be undone."""
    focused: dict[str, Any] = {"data-autofocus": True}
    buttons = row(
        button("Keep it", _CANCEL, size="sm", **focused),
        button(label, action, variant="filled", color="red.9", size="sm"),
        kind="end",
    )
    open_dialog(title, [*map(html.P, consequences), buttons], target)


def register(app: Dash) -> None:
    """Fill the dialog, and make "Keep it" work."""
    # Only components that arrive as an output start their own callbacks.
    app.clientside_callback(
        "([content, title, size]) => [content, title, size, true]",
        *(Output(ids.DIALOG, name) for name in ("children", "title", "size", "opened")),
        Input(_REQUEST, "data"),
        prevent_initial_call=True,
    )

    @app.callback(Input(_CANCEL, "n_clicks"), prevent_initial_call=True)
    def cancel(_clicks: int) -> None:
        close_dialog()

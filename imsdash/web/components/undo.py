"""Undo and Redo, which say what they will do."""

from typing import Any

from dash import Dash, Input, Output, State

from imsdash.services.workspace import Workspace
from imsdash.store.records import UndoStack
from imsdash.web import feedback, ids
from imsdash.web.components.buttons import button, shortcut
from imsdash.web.components.progress import Props
from imsdash.web.context import Address, RequestContext

_KEYS = {"Undo": "Control+Z Meta+Z", "Redo": "Control+Shift+Z Meta+Shift+Z Control+Y"}


def _button_id(verb: str, stack: UndoStack) -> str:
    return f"{verb.lower()}-{stack}"


def buttons(stack: UndoStack) -> list[Any]:
    """Return the two buttons."""
    return [
        button(
            verb, _button_id(verb, stack), disabled=True, className="edits undo", **shortcut(keys)
        )
        for verb, keys in _KEYS.items()
    ]


def outputs(stack: UndoStack) -> list[Output]:
    """Return the outputs that :func:`props` fills."""
    return [
        Output(_button_id(verb, stack), name) for verb in _KEYS for name in ("children", "disabled")
    ]


def props(context: RequestContext, stack: UndoStack) -> Props:
    """Label the buttons with the user's next steps."""
    steps = context.workspace.library.annotations.steps(context.dataset.id, stack, context.user)
    labels: dict[Output, Any] = {}
    for verb, step in (("Undo", steps.undo), ("Redo", steps.redo)):
        labels[Output(_button_id(verb, stack), "children")] = f"{verb} {step}".strip()
        labels[Output(_button_id(verb, stack), "disabled")] = not step
    return labels


def register(app: Dash, workspace: Workspace, stack: UndoStack) -> None:
    """Make the buttons of one stack work."""
    on_screen = State(ids.SETTLED, "data")

    @app.callback(
        Input(_button_id("Undo", stack), "n_clicks"), on_screen, prevent_initial_call=True
    )
    def undo(_clicks: int, address: Address) -> None:
        feedback.notify(f"Undid {RequestContext.of(workspace, address).editor().undo(stack)}.")
        feedback.refresh()

    @app.callback(
        Input(_button_id("Redo", stack), "n_clicks"), on_screen, prevent_initial_call=True
    )
    def redo(_clicks: int, address: Address) -> None:
        feedback.notify(f"Redid {RequestContext.of(workspace, address).editor().redo(stack)}.")
        feedback.refresh()

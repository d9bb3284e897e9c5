"""Buttons and forms. Each says in ``data-`` attributes what it does; assets/events.mjs does it."""

import json
from collections.abc import Mapping
from typing import Any

from dash import dcc, html

from imsdash.core.options import Option
from imsdash.figures.parts import Link


def attributes(**values: Any) -> dict[str, Any]:
    """Turn ``aria_label`` into ``aria-label``, and drop what is None."""
    return {name.replace("_", "-"): value for name, value in values.items() if value is not None}


def _button(label: Any, kind: str, tip: str | None, pressed: bool | None, **more: Any) -> Any:
    state = None if pressed is None else str(pressed).lower()
    # A tip is the better name for a lone symbol, and for one of many buttons with the same word.
    named_by_tip = tip and isinstance(label, str) and (len(label) < 3 or tip.startswith(label))
    details = attributes(
        title=tip, aria_pressed=state, aria_label=tip if named_by_tip else None
    ) | attributes(**more)
    return html.Button(label, type="button", className=kind, **details)


def link(
    label: Any,
    changes: Link,
    kind: str = "button",
    tip: str | None = None,
    pressed: bool | None = None,
    **more: Any,
) -> Any:
    """Return a button that changes the address."""
    return _button(label, kind, tip, pressed, data_go=json.dumps(dict(changes)), **more)


def action(
    label: Any,
    name: str,
    kind: str = "button",
    tip: str | None = None,
    pressed: bool | None = None,
    **values: Any,
) -> Any:
    """Return a button that runs one of ``web.actions``."""
    return _button(label, kind, tip, pressed, data_act=name, data_values=json.dumps(values))


def command(
    label: str, name: str, kind: str = "button", tip: str | None = None, **more: Any
) -> Any:
    """Return a button for something that the browser does by itself."""
    return _button(label, kind, tip, None, data_command=name, **more)


def chooser(label: str, name: str, accept: str = "", kind: str = "button") -> Any:
    """Return a button that uploads files and hands them to an action."""
    return command(label, "choose", kind, data_upload=name, data_accept=accept)


def download(label: str, path: str, kind: str = "button") -> Any:
    """Return a button that fetches a file for the current view."""
    return command(label, "download", kind, data_path=path)


def form(name: str, *children: Any, **values: Any) -> html.Form:
    """Return a form whose fields go to an action, along with ``values``."""
    return html.Form(children, **attributes(data_act=name, data_values=json.dumps(values)))


def submit(label: str) -> html.Button:
    """Return the button that sends a form."""
    return html.Button(label, type="submit", className="button primary")


def field(name: str, spec: Option | str, value: str = "") -> html.Label:
    """Return a labelled list or text box."""
    spec = Option(spec, "") if isinstance(spec, str) else spec
    choices: Mapping[str, str] = spec.choices or {}
    options = [html.Option(text, value=key, selected=key == value) for key, text in choices.items()]
    box = (
        html.Select(options, name=name)
        if choices
        else dcc.Input(value, name=name, autoComplete="off")
    )
    return html.Label([html.B(spec.label), box, html.Small(spec.help)], className="field")


def row(*children: Any, kind: str = "") -> html.Div:
    """Put things side by side, less any that are missing."""
    return html.Div([each for each in children if _present(each)], className=f"row {kind}")


def _present(child: Any) -> bool:
    return hasattr(child, "to_plotly_json") or bool(child)


def note(text: Any, kind: str = "quiet") -> html.P:
    """Return a sentence."""
    return html.P(text, className=kind)


def swatch(colour: str) -> html.Span:
    """Return a square of colour."""
    return html.Span(className="swatch", style={"background": colour})

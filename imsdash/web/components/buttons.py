"""Buttons, short texts and the boxes that hold them."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

import dash_mantine_components as dmc
from dash import MATCH, ClientsideFunction, Dash, Input, html

HIDDEN = {"display": "none"}


def shown_if(condition: Any) -> dict[str, str]:
    """Return the style of a component that is there only sometimes."""
    return {} if condition else HIDDEN


def when_opened(component_id: str, children: Any, **props: Any) -> dmc.Collapse:
    """Return components that are drawn only while ``opened`` is set.

    Every component that is drawn, seen or not, slows each of Dash's updates a little.
    """
    props |= {"opened": False, "keepMounted": False, "transitionDuration": 0}
    return dmc.Collapse(children, id=component_id, **props)


def note(text: Any, **props: Any) -> html.P:
    """Return a sentence in small, quiet type."""
    return html.P(text, className="note", **props)


def row(*children: Any, kind: str = "", **props: Any) -> html.Div:
    """Return components side by side."""
    return html.Div(
        [child for child in children if child is not None], className=f"row {kind}", **props
    )


def button(label: Any, button_id: Any = None, tip: str = "", **props: Any) -> dmc.Button:
    """Return a plain button. ``variant="filled"`` makes it the main one."""
    if button_id:
        props["id"] = button_id
    if tip:
        props["buttonProps"] = {"title": tip}
    return dmc.Button(label, **{"variant": "default", "size": "xs"} | props)


def icon_button(icon: str, label: str, button_id: Any, **props: Any) -> html.Button:
    """Return a button that shows one of the icons in assets/icons.css."""
    props["aria-label"] = label
    return html.Button(id=button_id, title=label, className=f"icon {icon}", **props)


def link_id(place: str, changes: Mapping[str, Any], *, whole: bool = False) -> dict[str, Any]:
    """Return the id of a button that changes parts of the address, or replaces it ``whole``."""
    return {"type": "link", "place": place, "to": urlencode(changes), "whole": whole}


def link(
    label: Any, changes: Mapping[str, Any], place: str, *, whole: bool = False, **props: Any
) -> dmc.Button:
    """Return a button that changes the address. ``place`` tells it from others that do the same."""
    return button(label, link_id(place, changes, whole=whole), **props)


def download(label: str, path: str, **props: Any) -> dmc.Button:
    """Return a button that fetches a file. assets/transfers.js does that."""
    props["data-download"] = path
    return button(label, **props)


def upload(
    label: str, store: str, accept: str = "", pick: str = "file", **props: Any
) -> dmc.Button:
    """Return a button that picks a ``file``, ``files`` or a ``folder``, and uploads that.

    assets/transfers.js sends them, and then writes the upload's id to ``store``.
    """
    props |= {"data-upload": store, "data-accept": accept, "data-pick": pick}
    return button(label, **props)


def shortcut(keys: str) -> dict[str, Any]:
    """Return the properties of a button that some keys press while it can be seen."""
    return {"aria-keyshortcuts": keys}


def register(app: Dash) -> None:
    """Make links work."""
    app.clientside_callback(
        ClientsideFunction("address", "followLink"),
        Input({"type": "link", "place": MATCH, "to": MATCH, "whole": MATCH}, "n_clicks"),
        prevent_initial_call=True,
    )

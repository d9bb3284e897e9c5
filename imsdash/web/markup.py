"""Write Dash's HTML components as markup.

Dash's renderer visits every component of the page many times for each callback. With the panels'
few hundred cells in its tree, it spent three times as long on each change. So Dash holds the
controls, and the panels arrive as escaped markup.
"""

import re
import xml.etree.ElementTree as ET
from typing import Any

_RENAMED = {"className": "class", "htmlFor": "for"}


def markup(children: Any) -> str:
    """Return components, text and lists of them as HTML."""
    builder = ET.TreeBuilder()
    builder.start("div", {"class": "content"})
    _add(builder, children)
    return ET.tostring(builder.end("div"), "unicode", "html")


def _add(builder: ET.TreeBuilder, node: Any) -> None:
    if isinstance(node, list | tuple):
        for each in node:
            _add(builder, each)
    elif hasattr(node, "to_plotly_json"):
        component = node.to_plotly_json()
        tag, props = component["type"].lower(), component["props"]
        children = props.pop("children", None)
        given = {name: value for name, value in props.items() if value is not False}
        builder.start(tag, {_RENAMED.get(name, name): _text(given[name]) for name in given})
        _add(builder, children)
        builder.end(tag)
    elif node is not None:
        builder.data(str(node))


def _text(value: Any) -> str:
    if isinstance(value, dict):  # a style
        return ";".join(f"{re.sub('(?=[A-Z])', '-', key).lower()}:{value[key]}" for key in value)
    return str(value)

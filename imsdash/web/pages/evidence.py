"""Evidence: how well the section was measured, and how far its clusters can be trusted."""

from typing import Any

from dash import Dash, html

from imsdash.figures.display import TOPICS, Display
from imsdash.services.workspace import Workspace
from imsdash.web.components import controls, figures
from imsdash.web.components.buttons import link_id, row
from imsdash.web.components.controls import labelled

QUALITY = "quality"
FIGURES = {topic: (topic,) for topic in TOPICS} | {
    QUALITY: ("calibrants", "signal", "calibrant-maps", "mass-error"),
    "k": ("k", "k-maps"),
    "components": ("components", "scatter"),
}


def layout(topic: str) -> html.Div:
    """Return the page for one topic."""
    if topic not in FIGURES:
        topic = Display.defaults()["topic"]
    tabs = [_tab("Quality", {"page": "quality"}, is_current=topic == QUALITY)]
    for key, label in TOPICS.items():
        tabs.append(_tab(label, {"page": "methods", "topic": key}, is_current=topic == key))
    named: dict[str, Any] = {"aria-label": "Topics"}
    children: list[Any] = [html.Nav(tabs, className="card topics", **named)]
    if topic == "components":
        boxes = (labelled(controls.text_box(setting)) for setting in ("count", "first", "second"))
        children.append(row(labelled(controls.segments("factors")), *boxes, kind="card toolbar"))
    children += map(figures.figure_card, FIGURES[topic])
    return html.Div(children, className=f"page evidence topic-{topic}", key=topic)


def _tab(label: str, changes: dict[str, str], *, is_current: bool) -> html.Button:
    state: dict[str, Any] = {"aria-current": "page" if is_current else "false"}
    return html.Button(label, id=link_id("topics", changes), className="page-link", **state)


def register(app: Dash, workspace: Workspace) -> None:
    """Register the page's callbacks."""
    for names in FIGURES.values():
        for name in names:
            figures.register_card(app, workspace, name)

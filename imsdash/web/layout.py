"""The parts of the page that are always there. Callbacks fill its panels."""

from typing import Any

from dash import dcc, html

from imsdash.views.display import PAGES
from imsdash.web.controls import control
from imsdash.web.panels import FRAME, PAGE_PANELS, TOPIC_PANELS
from imsdash.web.visit import CLOSE
from imsdash.web.widgets import attributes, command, link, note, row

_MAIN = ("normalisation", "transform", "distance", "k", "pca_use", "pca")
_MORE = (
    "smooth", "smoothing", "method", "linkage", "som_radius", "fuzziness", "any_distance", "p",
    "without_mz", "calibrants", "bin_width", "bin_ppm", "kernel", "seed",
)  # fmt: skip


def part_id(part: str, name: str) -> dict[str, str]:
    """Return the id of a panel's ``ask`` store, ``answer`` store or ``content``."""
    return {"part": part, "panel": name}


def _panel(name: str, *before: Any) -> html.Div:
    status = row(
        html.Span(),
        html.Progress(max="1", **attributes(aria_label="Progress")),
        command("Cancel", "cancel"),
        kind="status",
    )
    children = [
        *before,
        html.Div(id=part_id("content", name), className="content"),
        status,
        *(dcc.Store(part_id(part, name)) for part in ("ask", "answer")),
    ]
    return html.Div(children, id=f"panel-{name}", className="panel", **attributes(data_panel=name))


def _header() -> html.Header:
    pages = [
        link(label, {"page": page} | CLOSE, "tab", id=f"tab-{page}")
        for page, label in PAGES.items()
    ]
    tools = row(
        link("Save", {"dialog": "save"}),
        link("Export", {"dialog": "export", "figure": ""}),
        command("Present", "present", tip="Large type; the arrow keys step through saved analyses"),
        kind="tools",
    )
    return html.Header([
        html.H1("imsdash"),
        control("section"),
        html.Span("Synthetic data", id="synthetic", className="badge", hidden=True),
        html.Nav(pages),
        html.Span(id="slide"),
        tools,
        command("Sign out", "sign-out", "text", id="sign-out", hidden=True),
        link("Leave (Esc)", {"present": ""}, id="leave"),
    ])  # fmt: skip


def _sidebar() -> html.Aside:
    more = html.Details([html.Summary("More"), *map(control, _MORE)])
    by_model = [note("A saved model sets the analysis."), link("Stop using it", {"model": ""})]
    return html.Aside([
        html.Div([*map(control, _MAIN), more], id="recipe"),
        html.Div(by_model, id="by-model", hidden=True),
        html.Div([control("stain"), link("Add a stain…", {"dialog": "stain"}, id="stain-button")]),
        note("For research use; not a diagnosis.", "quiet disclaimer"),
    ], **attributes(aria_label="Settings"))  # fmt: skip


def _toolbar(*names: str, kind: str = "") -> html.Div:
    return row(*map(control, names), kind=f"toolbar {kind}")


def _pages() -> list[Any]:
    topics = [name for names in TOPIC_PANELS.values() for name in names]
    pages = {
        "explore": [_panel("matrix", _toolbar("measure"))],
        "markers": [
            row(
                *map(control, ("group", "versus", "rank", "mz", "tolerance", "unit")),
                kind="toolbar",
            ),
            *map(_panel, PAGE_PANELS["markers"]),
        ],
        "quality": [*map(_panel, PAGE_PANELS["quality"])],
        "methods": [
            _toolbar("topic"),
            html.Div(_toolbar("factors", "count", "first", "second"), id="factor-tools"),
            *map(_panel, topics),
        ],
        "sections": [_panel("library")],
    }
    return [html.Div(children, className=f"page {page}") for page, children in pages.items()]


def shell() -> html.Div:
    """Return the layout."""
    close = link("×", CLOSE, "icon close", "Close")
    return html.Div(
        [
            _header(),
            _sidebar(),
            html.Main([_panel(FRAME), *_pages()]),
            html.Dialog([_panel("dialog"), close], id="dialog", **attributes(aria_label="Details")),
            html.Div(_panel("action"), id="doing"),
        ],
        id="app",
    )

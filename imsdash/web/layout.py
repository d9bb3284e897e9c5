"""The parts of the page that are always there. assets/panels.mjs adds the panels."""

from typing import Any

from dash import dcc, html

from imsdash.figures.display import PAGES
from imsdash.web.controls import control
from imsdash.web.visit import CLOSE
from imsdash.web.widgets import attributes, command, link, note, row

_DISCLAIMER = "For research use; not a diagnosis."
_MAIN = ("normalisation", "transform", "distance", "k", "pca_use", "pca")
_MORE = (
    "smooth", "smoothing", "method", "linkage", "som_radius", "fuzziness", "any_distance", "p",
    "without_mz", "calibrants", "bin_width", "bin_ppm", "kernel", "seed",
)  # fmt: skip


def _header() -> html.Header:
    pages = [
        link(label, {"page": page} | CLOSE, "page-tab", id=f"tab-{page}")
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
            html.Small(_DISCLAIMER, id="caution"),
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
        note(_DISCLAIMER, "quiet disclaimer"),
    ], **attributes(aria_label="Settings"))  # fmt: skip


def _toolbar(*names: str) -> html.Div:
    return row(*map(control, names), kind="toolbar")


def _pages() -> list[Any]:
    toolbars = {
        "explore": [_toolbar("measure")],
        "markers": [_toolbar("group", "versus", "rank", "mz", "tolerance", "unit")],
        "methods": [
            _toolbar("topic"),
            html.Div(_toolbar("factors", "count", "first", "second"), id="factor-tools"),
        ],
    }
    return [html.Div(toolbars.get(page), className=f"page {page}") for page in PAGES]


def shell() -> html.Div:
    """Return the layout."""
    close = link("×", CLOSE, "icon close", "Close")
    dialog = html.Dialog(close, id="dialog", **attributes(aria_label="Details"))
    stores = [
        dcc.Store(f"{end}-{line}") for end in ("ask", "answer") for line in ("view", "action")
    ]
    return html.Div([_header(), _sidebar(), html.Main(_pages()), dialog, *stores], id="app")

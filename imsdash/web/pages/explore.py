"""Explore: three maps, and under them the tables and the comparison matrix."""

from dash import Dash, html

from imsdash.services.workspace import Workspace
from imsdash.web.explore import (
    matrix,
    panes,
    regions,
    selection,
    selection_actions,
    tables,
    toolbar,
)


def layout() -> html.Div:
    """Return the page."""
    maps = html.Section([panes.layout(), toolbar.layout()], className="card maps")
    return html.Div([maps, tables.layout(), matrix.layout()], className="page explore")


def register(app: Dash, workspace: Workspace) -> None:
    """Register the page's callbacks."""
    for part in (panes, toolbar, tables, regions, selection, selection_actions, matrix):
        part.register(app, workspace)

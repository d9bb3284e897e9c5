"""Library: all that is stored, as a table to search, beside the details of what is chosen."""

from typing import Any

import dash_mantine_components as dmc
from dash import Dash, Input, Output, Patch, html

from imsdash.services.workspace import Workspace
from imsdash.web.components import controls
from imsdash.web.components.buttons import row
from imsdash.web.components.progress import progress_area
from imsdash.web.library import corrections, details, imports, models, shelves, upkeep

_SEARCH = "library-search"


def layout() -> html.Div:
    """Return the page."""
    named: dict[str, Any] = {"aria-label": "Search"}
    search = dmc.TextInput(id=_SEARCH, placeholder="Search", size="xs", **named)
    listing = html.Section(
        [
            row(controls.segments("shelf"), search, kind="heading"),
            html.Div(shelves.layout(), className="stage"),
            progress_area("shelves"),
        ],
        className="card shelves",
    )
    return html.Div([imports.layout(), listing, details.layout()], className="page library")


def register(app: Dash, workspace: Workspace) -> None:
    """Register the page's callbacks."""
    for part in (imports, shelves, details, upkeep, corrections, models):
        part.register(app, workspace)

    @app.callback(
        Output(shelves.GRID, "dashGridOptions"), Input(_SEARCH, "value"), prevent_initial_call=True
    )
    def search(text: str) -> Patch:
        options = Patch()
        options["quickFilterText"] = text
        return options

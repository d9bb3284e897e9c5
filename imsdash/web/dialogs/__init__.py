"""The dialogs that open from every page."""

from dash import Dash

from imsdash.services.workspace import Workspace
from imsdash.web.dialogs import export, save, stain


def register(app: Dash, workspace: Workspace) -> None:
    """Register their callbacks."""
    for dialog in (save, export, stain):
        dialog.register(app, workspace)

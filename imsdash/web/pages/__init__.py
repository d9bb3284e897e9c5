"""One module for a page: its layout and its callbacks."""

from typing import Any

from dash import Dash

from imsdash.services.workspace import Workspace
from imsdash.web.pages import evidence, explore, ions, library


def layout(page: str, topic: str) -> Any:
    """Return a page's components. An unknown page is Explore, which says what is wrong."""
    if page == "markers":
        return ions.layout()
    if page == "quality":
        return evidence.layout(evidence.QUALITY)
    if page == "methods":
        return evidence.layout(topic)
    if page == "sections":
        return library.layout()
    return explore.layout()


def register(app: Dash, workspace: Workspace) -> None:
    """Register the callbacks of all pages."""
    for page in (explore, ions, evidence, library):
        page.register(app, workspace)

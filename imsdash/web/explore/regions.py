"""Regions that are drawn on a map or imported from a file."""

from typing import Any

from dash import Dash, Input, State

from imsdash.core.errors import counted
from imsdash.figures.groups import Kind
from imsdash.services import region_edits
from imsdash.services.workspace import Workspace
from imsdash.web import feedback, ids
from imsdash.web.context import RequestContext
from imsdash.web.explore.selection import TARGET, Target


def register(app: Dash, workspace: Workspace) -> None:
    """Store outlines and uploaded annotations. Each comes with the address of its section."""

    @app.callback(
        Input(ids.OUTLINE, "data"),
        State(TARGET, "data", allow_optional=True),
        prevent_initial_call=True,
    )
    def store_outline(outline: dict[str, Any], shown: Target | None) -> None:
        context = RequestContext.of(workspace, outline["address"])
        pixels = region_edits.outlined_pixels(context.dataset.section, outline["points"])
        display = context.display
        if display.draw in ("add", "cut"):
            editor = context.editor(shown["revision"] if shown else None)
            region_id = display.selected.removeprefix(Kind.REGION)
            region_edits.reshape_region(editor, region_id, pixels, cut=display.draw == "cut")
        else:
            region_edits.add_region(context.editor(), pixels)
        feedback.refresh()

    @app.callback(
        Input(ids.UPLOADED_REGIONS, "data"),
        running=feedback.SHOW_WORKING,
        prevent_initial_call=True,
    )
    def import_regions(uploaded: dict[str, Any]) -> None:
        context = RequestContext.of(workspace, uploaded["address"])
        with workspace.uploads.single(uploaded["upload"]) as path:
            count, misfit = region_edits.import_regions(context.editor(), path)
        context.audit("import", section=context.dataset.id, file=path.name)
        message = f"Added {counted(count, 'region')} to {context.dataset.title}."
        if not count:
            message = f"{context.dataset.title} has the regions of {path.name} already."
        feedback.notify(f"{message} {misfit}".strip(), is_problem=bool(misfit))
        feedback.refresh()

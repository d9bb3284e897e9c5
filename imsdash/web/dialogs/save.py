"""The dialog that saves the view, or a model of it."""

from typing import Any
from urllib.parse import urlencode

from dash import Dash, Input, State, html

from imsdash.core.recipe import Recipe
from imsdash.figures.address import recipe_query, saved_query
from imsdash.pipeline import models
from imsdash.services.workspace import Workspace
from imsdash.store.records import SavedAnalysis, clean_name
from imsdash.web import feedback, header, ids
from imsdash.web.components import dialog
from imsdash.web.components.buttons import button, link, note, row
from imsdash.web.context import Address, RequestContext

_SAVE, _SAVE_MODEL = "save-analysis", "save-model"
_NOT_SAVED = ("saved", "draw", "present", "shelf", "pair")


def saved_list(analyses: list[SavedAnalysis], place: str) -> html.Div:
    """Return a link to each saved analysis."""
    rows = []
    for saved in analyses:
        copy: dict[str, Any] = {"data-copy": urlencode(saved_query(saved))}
        rows.append(
            row(
                link(saved.name, saved_query(saved), place, whole=True, variant="subtle"),
                note(saved.made_at[:10]),
                button("Copy link", variant="subtle", **copy),
                kind="saved-analysis",
            )
        )
    return html.Div(rows)


def _content(context: RequestContext) -> list[Any]:
    suggestion = Recipe.parse_without_pixels(context.query).caption()
    if context.display.model:
        suggestion = context.workspace.library.models.get(context.display.model).name
    children = [
        note(
            "Names, regions and the cancer mark are stored as you make them. Saving fixes them "
            "together with these settings, so that this very view can be shown again."
        ),
        dialog.name_form(_SAVE, "Name of the analysis", "Save", suggestion),
        saved_list(context.workspace.library.saved.of(context.dataset.id), "save"),
    ]
    if context.display.model:
        return children
    return [
        *children,
        html.H3("Save as a model"),
        note("A model gives a new section these clusters, with their names and the cancer mark."),
        dialog.name_form(_SAVE_MODEL, "Name of the model", "Save model", focus=False),
    ]


def _address_to_save(context: RequestContext) -> str:
    """Spell the recipe out, so that no later change of a default can change it."""
    query = {name: text for name, text in context.query.items() if name not in _NOT_SAVED}
    if not context.display.model:
        query |= recipe_query(context.view, everything=True)
    return urlencode(query | {"section": context.dataset.id})


def register(app: Dash, workspace: Workspace) -> None:
    """Open the dialog, and make its buttons work."""

    @app.callback(
        Input(header.SAVE, "n_clicks"), State(ids.ADDRESS, "data"), prevent_initial_call=True
    )
    def open_dialog(_clicks: int, address: Address) -> None:
        dialog.open_dialog(
            "Save this analysis", _content(RequestContext.of(workspace, address)), address
        )

    @app.callback(*dialog.name_submitted(_SAVE), dialog.TARGET, prevent_initial_call=True)
    def save(_clicks: int, _submits: int, name: str, address: Address) -> None:
        context = RequestContext.of(workspace, address)
        dataset = context.dataset
        saved = workspace.library.saved.add(
            dataset.id,
            name,
            _address_to_save(context),
            revision=dataset.revision,
            versions=[member.version for member in dataset.members],
            user=context.user,
        )
        dialog.close_dialog()
        feedback.notify(f"Saved as {saved.name}. It is listed under Save and in the Library.")
        feedback.refresh()

    @app.callback(
        *dialog.name_submitted(_SAVE_MODEL),
        dialog.TARGET,
        running=feedback.SHOW_WORKING,
        prevent_initial_call=True,
    )
    def save_model(_clicks: int, _submits: int, name: str, address: Address) -> None:
        context, name = RequestContext.of(workspace, address), clean_name(name)
        view = context.view
        model = models.fit(
            view.analysis,
            names=[cluster.name for cluster in view.clusters],
            colours=[cluster.colour for cluster in view.clusters],
            cancer=view.cancer,
        )
        record = workspace.library.models.add(name, model, context.user)
        dialog.close_dialog()
        feedback.notify(f"Saved the model {record.name}. Apply it from the Library, under Models.")
        feedback.refresh()

"""Train, add and apply models."""

from typing import Any

from dash import Dash, Input, State, html

from imsdash.core.errors import ImsdashError
from imsdash.core.recipe import Recipe
from imsdash.pipeline.models import load_model
from imsdash.services import training
from imsdash.services.workspace import Workspace
from imsdash.store.records import LONGEST_NAME, clean_name
from imsdash.web import feedback, ids
from imsdash.web.components import dialog
from imsdash.web.components.buttons import button, row
from imsdash.web.context import Address, RequestContext
from imsdash.web.library import details
from imsdash.web.library.details import Chosen

_TRAIN, _CANCER_CLASS = "train", "cancer-class"
_APPLY, _APPLY_TO = "apply-model", "apply-model-to"
_TOO_FEW_CLASSES = (
    "Training needs regions with at least two different names. Open a section and draw them, or "
    "keep clusters as regions."
)


def register(app: Dash, workspace: Workspace) -> None:
    """Make the buttons for models work."""
    library = workspace.library
    chosen_records, here = State(details.CHOSEN, "data"), State(ids.ADDRESS, "data")

    @app.callback(Input(details.TRAIN, "n_clicks"), chosen_records, here, prevent_initial_call=True)
    def ask_to_train(_clicks: int, chosen: Chosen, address: Address) -> None:
        names = training.class_names([workspace.open(section) for section in chosen["ids"]])
        if len(names) < 2:
            raise ImsdashError(_TOO_FEW_CLASSES)
        recipe = Recipe.parse_without_pixels(RequestContext.of(workspace, address).query)
        about = (
            f"Its classes will be: {', '.join(names)}. Regions with the same name are one class, "
            "so rename them to merge them. It uses the settings now chosen on Explore: "
            f"{recipe.describe(Recipe(k=recipe.k))}."
        )
        classes = {name: name for name in names}
        cancer = dialog.select(
            classes, id=_CANCER_CLASS, label="Which is cancer?", placeholder="None of them"
        )
        form = dialog.name_form(_TRAIN, "Name of the model", "Train")
        dialog.open_dialog("Train a model", [html.P(about), cancer, form], chosen)

    @app.callback(
        *dialog.name_submitted(_TRAIN),
        State(_CANCER_CLASS, "value"),
        dialog.TARGET,
        here,
        running=feedback.SHOW_WORKING,
        prevent_initial_call=True,
    )
    def train(
        _clicks: int, _submits: int, name: str, cancer: str | None, chosen: Chosen, address: Address
    ) -> None:
        context, name = RequestContext.of(workspace, address), clean_name(name)
        datasets = [workspace.open(section) for section in chosen["ids"]]
        model = training.train(datasets, Recipe.parse_without_pixels(context.query), cancer or None)
        record = library.models.add(name, model, context.user)
        dialog.close_dialog()
        feedback.notify(f"Trained the model {record.name}.")
        feedback.navigate(context, {"shelf": "models"})

    @app.callback(Input(ids.UPLOADED_MODEL, "data"), prevent_initial_call=True)
    def add_model(uploaded: dict[str, Any]) -> None:
        context = RequestContext.of(workspace, uploaded["address"])
        with workspace.uploads.single(uploaded["upload"]) as path:
            record = library.models.add(path.stem[:LONGEST_NAME], load_model(path), context.user)
        context.audit("import", model=record.id, file=path.name)
        feedback.notify(f"Added {record.name} to the Library, under Models.")
        feedback.refresh()

    @app.callback(Input(details.APPLY, "n_clicks"), chosen_records, here, prevent_initial_call=True)
    def ask_where(_clicks: int, chosen: Chosen, address: Address) -> None:
        model, titles = library.models.get(chosen["ids"][0]), library.dataset_titles()
        current = RequestContext.of(workspace, address).query.get("section")
        sections = dialog.select(
            titles, id=_APPLY_TO, label="Section", value=current, searchable=True
        )
        form = row(sections, button("Apply", _APPLY, variant="filled", size="sm"), kind="form")
        dialog.open_dialog(f"Apply {model.name}", [form], model.id)

    @app.callback(
        Input(_APPLY, "n_clicks"),
        State(_APPLY_TO, "value"),
        dialog.TARGET,
        prevent_initial_call=True,
    )
    def apply(_clicks: int, section: str | None, model_id: str) -> None:
        if not section:
            raise ImsdashError("Choose a section first.")
        feedback.open_address({"section": section, "model": model_id})

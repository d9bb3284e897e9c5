"""Between addresses and views. An address is a mapping of names to text."""

from collections.abc import Mapping
from urllib.parse import parse_qsl

from imsdash.core.options import as_text
from imsdash.core.recipe import MAIN, Recipe
from imsdash.figures.display import Display
from imsdash.figures.view import View
from imsdash.pipeline.applied import Applied
from imsdash.pipeline.clustering import Analysis
from imsdash.services.datasets import Dataset
from imsdash.services.workspace import Workspace
from imsdash.store.records import NotFound, SavedAnalysis, SectionRecord, StudyRecord

Query = Mapping[str, str]
PIXEL_SETTINGS = tuple(name for name, spec in Recipe.options().items() if spec.pixels)
"""The settings that refer to stored pixels or to regions."""


def dataset_id(workspace: Workspace, query: Query) -> str:
    """Return the id that an address names, or else the first section's; empty if there is none."""
    if section := query.get("section"):
        return section
    first = workspace.first_section()
    return first.id if first else ""


def open_dataset(workspace: Workspace, query: Query) -> Dataset:
    """Return the section or study of an address."""
    if not (shown_id := dataset_id(workspace, query)):
        raise NotFound("The library is empty. Add a section to it first.")
    return workspace.open(shown_id, query.get("saved", ""))


def open_view(workspace: Workspace, query: Query, dataset: Dataset | None = None) -> View:
    """Return the view that an address stands for, or say what is wrong with the address."""
    display, dataset = Display.parse(query), dataset or open_dataset(workspace, query)
    if display.model:
        model = workspace.library.models.load(display.model)
        analysis: Analysis = Applied(dataset.section, model, workspace.cache)
    else:
        analysis = Analysis(dataset.section, parse_recipe(query, dataset), workspace.cache)
    sources = [member.source for member in dataset.members]
    return View(analysis, display, dataset, query, sources)


def references(query: Query, setting: str) -> list[str]:
    """Return what one of :data:`PIXEL_SETTINGS` refers to."""
    return [reference for reference in query.get(setting, "").split(",") if reference]


def parse_recipe(query: Query, dataset: Dataset | None) -> Recipe:
    """Read an address's recipe. A region that has been deleted no longer counts."""
    recipe = Recipe.parse_without_pixels(query)
    if dataset is None:
        return recipe
    pixel_sets = {
        setting: tuple(filter(None, map(dataset.referenced_pixels, references(query, setting))))
        for setting in PIXEL_SETTINGS
    }
    return recipe.but(**pixel_sets) if any(pixel_sets.values()) else recipe


def recipe_query(view: View, *, everything: bool = False) -> dict[str, str]:
    """Return the part of an address that gives a view's recipe."""
    texts = view.recipe.texts(everything=everything)
    texts |= {setting: view.query.get(setting, "") for setting in PIXEL_SETTINGS}
    return {name: text for name, text in texts.items() if text}


def saved_query(saved: SavedAnalysis) -> dict[str, str]:
    """Return the address that opens a saved analysis."""
    return dict(parse_qsl(saved.address)) | {"section": saved.dataset, "saved": saved.id}


def starting_query(record: SectionRecord | StudyRecord) -> dict[str, str]:
    """Return the address with which a section or a study opens."""
    query = {"section": record.id} | {name: as_text(Recipe.defaults()[name]) for name in MAIN}
    if isinstance(record, StudyRecord):
        return query | {"tab": "sections"}
    return query | {name: text for name, text in record.corrections.recipe_texts().items() if text}

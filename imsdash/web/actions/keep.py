"""Save analyses and models."""

from dataclasses import replace
from typing import Any
from urllib.parse import urlencode

from imsdash.core.recipe import Recipe
from imsdash.pipeline import models
from imsdash.store.library import clean_name
from imsdash.web.visit import CLOSE, Visit

_PASSING = ("dialog", "item", "figure", "draw", "present", "chosen")


def save(visit: Visit, name: str) -> dict[str, Any]:
    """Keep the address, with the recipe in full and the annotations as they are."""
    query = {key: text for key, text in visit.query.items() if key not in _PASSING}
    recipe = {key: text for key, text in visit.view.recipe.texts(everything=True).items() if text}
    query |= {} if visit.display.model else recipe
    visit.notes.save(name, urlencode(query | {"revision": visit.notes.revision}))
    return {"say": f"Saved as {clean_name(name)}."}


def forget(visit: Visit, saved: str) -> dict[str, Any]:
    """Delete a saved analysis."""
    visit.notes.forget(saved)
    visit.audit("delete", section=visit.notes.section_id, analysis=saved)
    return {}


def save_model(visit: Visit, name: str) -> dict[str, Any]:
    """Keep the current clusters as a model."""
    view, name = visit.view, clean_name(name)
    names, colours = ([getattr(each, part) for each in view.tissues] for part in ("name", "colour"))
    model = models.fit(view.analysis, names=names, colours=colours, cancer=view.cancer)
    key = visit.workspace.library.add_model(name, model)
    return {"go": {"page": "sections", "dialog": "apply", "item": key}}


def train(visit: Visit, name: str, cancer: str = "") -> dict[str, Any]:
    """Make a model of the chosen sections' regions."""
    workspace, name, sections = visit.workspace, clean_name(name), []
    for entry in workspace.entries(visit.display.chosen):
        section = workspace.library.open(entry)
        regions = workspace.annotations([entry], section).regions
        sections.append(section.described(regions=tuple(regions.values())))
    recipe = Recipe.parse_without_pixels(visit.query)
    model = models.train(sections, recipe, cancer=cancer or None)
    accuracy = models.accuracy_sentences(models.held_out_accuracy(sections, recipe))
    key = workspace.library.add_model(name, replace(model, accuracy=tuple(accuracy)))
    return {"go": {"dialog": "apply", "item": key}}


def add_model(visit: Visit, upload: str) -> dict[str, Any]:
    """Put an uploaded model in the library."""
    with visit.workspace.uploads.single(upload) as path:
        key = visit.workspace.library.add_model(path.stem, models.load_model(path))
    visit.audit("import", model=key, file=path.name)
    return {"go": {"dialog": "apply", "item": key}}


def delete_model(visit: Visit, model: str) -> dict[str, Any]:
    """Delete a model."""
    name = visit.workspace.library.models().get(model)
    visit.workspace.library.delete_model(model)
    visit.audit("delete", model=model, name=name)
    return {"go": CLOSE | ({"model": ""} if visit.display.model == model else {})}

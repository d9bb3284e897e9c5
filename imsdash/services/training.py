"""Train a model on the regions of sections in the library."""

from collections.abc import Sequence
from dataclasses import replace

from imsdash.core.model import Model
from imsdash.core.recipe import Recipe
from imsdash.pipeline import models
from imsdash.services.datasets import Dataset


def class_names(datasets: Sequence[Dataset]) -> list[str]:
    """Return the different names of the sections' regions."""
    regions = (region for dataset in datasets for region in dataset.annotations.regions.values())
    return list(dict.fromkeys(region.name for region in regions))


def train(datasets: Sequence[Dataset], recipe: Recipe, cancer: str | None) -> Model:
    """Return the model, with its accuracy on each section when that one is left out."""
    sections = [
        dataset.section.described(regions=tuple(dataset.annotations.regions.values()))
        for dataset in datasets
    ]
    model = models.train(sections, recipe, cancer=cancer)
    accuracy = models.accuracy_sentences(models.held_out_accuracy(sections, recipe))
    return replace(model, accuracy=tuple(accuracy))

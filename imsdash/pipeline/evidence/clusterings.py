"""The standard clusterings, which the current one is set against."""

from collections.abc import Iterator, Mapping
from typing import Any

from imsdash.core import progress
from imsdash.core.errors import ImsdashError
from imsdash.core.recipe import Recipe, Stage
from imsdash.pipeline.clustering import Analysis

_DATA = (("none", "none"), ("pic", "none"), ("none", "log"), ("pic", "log"), ("none", "binary"))
_DISTANCES = ("euclidean", "cosine")


def plain_recipe(recipe: Recipe, **changes: Any) -> Recipe:
    """Return plain k-means on the same pixels and bins, with the same k and seed."""
    kept: dict[str, Any] = recipe.effective(Stage.PEAKS) | {
        "k": recipe.k,
        "seed": recipe.seed,
        "calibrants": recipe.calibrants,
    }
    return Recipe(**kept | changes)


def standard_recipes(analysis: Analysis) -> dict[str, Recipe]:
    """Return raw, PIC, log, log-PIC and binary under both distances, less what cannot apply."""
    recipes = (
        plain_recipe(
            analysis.recipe, normalisation=normalisation, transform=kind, distance=distance
        )
        for distance in _DISTANCES
        for normalisation, kind in _DATA
        if normalisation != "pic" or not analysis.pic_problem()
    )
    return {recipe.describe(recipe): recipe for recipe in recipes}


def clustered_with(
    analysis: Analysis, recipes: Mapping[str, Recipe]
) -> Iterator[tuple[str, Analysis]]:
    """Yield the section clustered by each recipe, less those clusterings that cannot be made.

    They come one at a time, so that each one's matrices can be freed before the next.
    """
    for done, (name, recipe) in enumerate(recipes.items()):
        progress.report(name, done / len(recipes))
        try:
            other = analysis.using(recipe)
            other.segmentation()
        except ImsdashError:
            continue
        yield name, other

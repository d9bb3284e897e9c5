"""The thesis's comparisons between fixed clusterings (Conway 2016, section 7.2)."""

from collections.abc import Mapping

from imsdash.analysis import compare
from imsdash.core.arrays import Array
from imsdash.core.recipe import Recipe
from imsdash.pipeline.clustering import Analysis
from imsdash.pipeline.evidence.clusterings import plain_recipe, standard_recipes
from imsdash.pipeline.evidence.tables import Table, as_table


def _labels(analysis: Analysis, recipes: Mapping[str, Recipe]) -> dict[str, Array]:
    return {name: analysis.using(recipe).segmentation().labels for name, recipe in recipes.items()}


def _all_pairs(first: Mapping[str, Array], second: Mapping[str, Array], *measures: str) -> Table:
    return as_table(
        [
            {"clustering": name, "against": other}
            | {key: value for key, value in compare.compare(a, b).items() if key in measures}
            for name, a in first.items()
            for other, b in second.items()
        ]
    )


def against_binary(analysis: Analysis) -> Table:
    """Section 7.2.1: the other standard clusterings against the two binary ones."""
    labels = _labels(analysis, standard_recipes(analysis))
    binary = {name: labels.pop(name) for name in list(labels) if name.startswith("binary")}
    return _all_pairs(labels, binary, "jaccard", "variation_of_information")


def signs_against_kmeans(analysis: Analysis) -> Table:
    """Section 7.2.2: the signs of two components, merged to 4, 3 and 2 clusters, and k-means."""
    base = plain_recipe(analysis.recipe, distance="euclidean", k=4)
    recipes = {"k-means": base} | {
        f"PC-{k}": base.but(method="pc-signs", pca=2, k=k) for k in (4, 3, 2)
    }
    labels = _labels(analysis, recipes)
    return _all_pairs(labels, labels, "variation_of_information")


def four_way(analysis: Analysis) -> Table:
    """Section 7.2.4: binary, log, PIC and log-PIC against each other, with Euclidean distance."""
    standard = standard_recipes(analysis)
    wanted = (
        name for name in ("binary", "log", "PIC", "log-PIC") if f"{name}, Euclidean" in standard
    )
    labels = _labels(analysis, {name: standard[f"{name}, Euclidean"] for name in wanted})
    return _all_pairs(labels, labels, "prediction_strength", "prediction_error_loss")

"""The four comparisons of Conway (2016), section 7.2, on any section."""

import numpy as np

from imsdash.analysis.compare import MEASURES
from imsdash.core.recipe import DISTANCES, METHODS, distance_name
from imsdash.figures.comparison import agreement
from imsdash.figures.parts import Chart, Figure, Heatmap, Series
from imsdash.figures.view import View
from imsdash.pipeline.evidence import choosing_components, tables, thesis
from imsdash.pipeline.evidence.choosing_components import ENOUGH

_OWN_COLOUR = "#c81e3c"
_OTHER_CURVES = {
    "euclidean": ("Euclidean", "#7fb0d8"),
    "cosine": ("Cosine", "#59626e"),
    "angles_between_scores": ("Cosine, by angles between scores (the thesis's way)", "#b9c0c9"),
}


def _fixed_settings(k: int) -> str:
    return f"Whatever your method and smoothing, these are plain k-means with k = {k}."


def _heatmaps(table: tables.Table) -> list[Heatmap]:
    rows, columns = (list(dict.fromkeys(table[side])) for side in ("clustering", "against"))
    grids = {
        name: np.reshape(table[name], (len(rows), len(columns)))
        for name in MEASURES
        if name in table
    }
    return [
        Heatmap(
            MEASURES[name].label,
            rows,
            columns,
            values,
            agreement(values, name),
            ("less alike", "the same"),
            digits=".3f",
        )
        for name, values in grids.items()
    ]


def against_binary(view: View) -> Figure:
    """Return section 7.2.1."""
    table = thesis.against_binary(view.analysis)
    help_text = (
        "Darker rows come close to the binary clusterings, without throwing the peak heights away. "
        f"{_fixed_settings(view.recipe.k)}"
    )
    return Figure(
        "Each clustering against the binary ones (thesis §7.2.1)",
        help_text,
        _heatmaps(table),
        data=table,
    )


def signs(view: View) -> Figure:
    """Return section 7.2.2."""
    table = thesis.signs_against_kmeans(view.analysis)
    help_text = (
        "PC-4 takes the signs of two components, and PC-3 and PC-2 merge its clusters; darker "
        "pairs are more alike. Whatever your settings, all use log data and Euclidean distance, "
        "and k-means has k = 4."
    )
    return Figure(
        "Sign clusterings against k-means (thesis §7.2.2)", help_text, _heatmaps(table), data=table
    )


def _components_finding(view: View, table: tables.Table) -> str:
    """Say what the curve for the user's own distance shows."""
    recipe = view.recipe
    counts, indices = table["components"], table[recipe.distance]
    whole = choosing_components.all_components(view.analysis)
    enough = choosing_components.enough_components(counts, indices, whole)
    opening = f"With {recipe.data_name} data and {distance_name(recipe.distance)} distance,"
    if enough is None:
        sentences = [
            f"{opening} no reduction tried is shown to be enough: the Rand index does not settle "
            f"at {ENOUGH} or above."
        ]
    else:
        amount = "1 component is" if enough == 1 else f"{enough} components are"
        sentences = [
            f"{opening} {amount} enough: from there on the Rand index stays at {ENOUGH} or above."
        ]
    own_index = dict(zip(counts, indices, strict=True)).get(recipe.pca)
    if own_index is not None:
        sentences.append(f"At your {recipe.pca} it is {own_index:z.3f}.")

    method = choosing_components.full_recipe(recipe, recipe.distance).method
    if view.display.model:
        sentences.append("The curves cluster this section afresh; they do not test the model.")
    elif method != recipe.method:
        sentences.append(f"The curves are for {METHODS[method].label}, which is not your method.")
    if recipe.smooth:
        sentences.append("The curves leave out your smoothing, which always works on components.")
    return " ".join(sentences)


def components_needed(view: View) -> Figure:
    """Return section 7.2.3, on the user's own data and with their own distance foremost."""
    table, distance = choosing_components.components_needed(view.analysis), view.recipe.distance
    curves = {key: style for key, style in _OTHER_CURVES.items() if key != distance}
    curves[distance] = (f"{DISTANCES[distance]} (your distance)", _OWN_COLOUR)
    series = [
        Series(name, table["components"], np.array(table[key], float), colour=colour)
        for key, (name, colour) in curves.items()
    ]
    axis = "Rand index against the full data"
    return Figure(
        "How many principal components are enough? (thesis §7.2.3)",
        f"Where the index is 1, that many components of the {view.recipe.data_name} data give the "
        f"same {view.recipe.k} clusters as all the peaks.",
        [Chart("", "Principal components", axis, series, mark_y=ENOUGH)],
        _components_finding(view, table),
        data=table,
    )


def four_way(view: View) -> Figure:
    """Return section 7.2.4."""
    table = thesis.four_way(view.analysis)
    help_text = (
        "A pale row and column mark the odd one out. All use Euclidean distance. "
        f"{_fixed_settings(view.recipe.k)}"
    )
    return Figure(
        "Binary, log, PIC and log-PIC (thesis §7.2.4)",
        help_text,
        _heatmaps(table),
        view.analysis.pic_problem(),
        data=table,
    )

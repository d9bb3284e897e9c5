"""The four comparisons of Conway (2016), section 7.2, on any section."""

import numpy as np

from imsdash.analysis.compare import MEASURES
from imsdash.services import evidence
from imsdash.views.comparison import agreement
from imsdash.views.parts import Chart, Figure, Heatmap, Series
from imsdash.views.view import View


def _heatmaps(table: evidence.Table) -> list[Heatmap]:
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
    table = evidence.against_binary(view.analysis)
    help_text = (
        "Darker rows come close to the binary clusterings, without throwing the peak heights away."
    )
    return Figure(
        "Each clustering against the binary ones (thesis §7.2.1)",
        help_text,
        _heatmaps(table),
        data=table,
    )


def signs(view: View) -> Figure:
    """Return section 7.2.2."""
    table = evidence.signs_against_kmeans(view.analysis)
    help_text = (
        "On log data, PC-4 takes the signs of two components and PC-3 and PC-2 merge its "
        "clusters; darker pairs are more alike."
    )
    return Figure(
        "Sign clusterings against k-means (thesis §7.2.2)", help_text, _heatmaps(table), data=table
    )


def components_needed(view: View) -> Figure:
    """Return section 7.2.3."""
    table = evidence.components_needed(view.analysis)
    curves = {
        "euclidean": ("Euclidean", "#2f6fb0"),
        "cosine": ("Cosine, by PCA of unit-length spectra", "#e3701f"),
        "angles_between_scores": ("Cosine, by angles between scores (the thesis's way)", "#7a8089"),
    }
    series = [
        Series(name, table["components"], np.array(table[key], float), colour=colour)
        for key, (name, colour) in curves.items()
    ]
    enough = next(
        (
            count
            for count, rand in zip(table["components"], table["euclidean"], strict=True)
            if rand and rand >= 0.99
        ),
        None,
    )
    return Figure(
        "How many principal components are enough? (thesis §7.2.3)",
        "At 1, k-means on that many components of the log data gives the same map as on all the "
        "peaks.",
        [
            Chart(
                "", "Principal components", "Rand index against the full data", series, mark_y=0.99
            )
        ],
        f"With Euclidean distance, {enough} components reach a Rand index of 0.99."
        if enough
        else "No number tried reaches a Rand index of 0.99.",
        data=table,
    )


def four_way(view: View) -> Figure:
    """Return section 7.2.4."""
    table = evidence.four_way(view.analysis)
    help_text = "All use Euclidean distance; a pale row and column mark the odd one out."
    return Figure(
        "Binary, log, PIC and log-PIC (thesis §7.2.4)",
        help_text,
        _heatmaps(table),
        view.analysis.pic_problem(),
        data=table,
    )

"""The topics of ``imsdash evidence``, each as a table."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from imsdash.core.errors import ImsdashError
from imsdash.core.section import Pixels
from imsdash.pipeline.clustering import Analysis
from imsdash.pipeline.evidence import choosing_k, steadiness, thesis
from imsdash.pipeline.evidence.choosing_components import components_needed
from imsdash.pipeline.evidence.clusterings import clustered_with, standard_recipes
from imsdash.pipeline.evidence.components import decomposition
from imsdash.pipeline.evidence.goodness import goodness
from imsdash.pipeline.evidence.tables import Table, as_table


def _criteria_for_k(analysis: Analysis) -> Table:
    table = as_table(list(choosing_k.scan_k(analysis)))
    suggested = choosing_k.advise(table, analysis.recipe).suggested
    return table | {"suggested": [k == suggested for k in table["k"]]}


def _goodness(analysis: Analysis) -> Table:
    rows = [{"clustering": "current"} | goodness(analysis)]
    for name, other in clustered_with(analysis, standard_recipes(analysis)):
        rows.append({"clustering": name} | goodness(other))
    return as_table(rows)


def _steadiness(analysis: Analysis, cancer: Pixels) -> Mapping[str, Any]:
    across = steadiness.across_clusterings(analysis, cancer)
    noisy = steadiness.under_noise(analysis, cancer)
    pixels = len(analysis.section)
    # Without the counts, a mark that nothing matches would read as a section surely free of it.
    return analysis.section.coordinates() | {
        "across_clusterings": across.shares,
        "under_noise": noisy.shares,
        "clusterings": np.full(pixels, across.voters),
        "matching_clusterings": np.full(pixels, across.matching),
        "matching_noisy_copies": np.full(pixels, noisy.matching),
    }


def _scores(analysis: Analysis, kind: str) -> Mapping[str, Any]:
    scores = decomposition(analysis, kind, analysis.recipe.pca or 6)["scores"]
    return analysis.section.coordinates() | {
        f"{kind}_{number}": analysis.per_pixel(column) for number, column in enumerate(scores.T, 1)
    }


_TABLES: dict[str, Callable[[Analysis], Table]] = {
    "k": _criteria_for_k,
    "goodness": _goodness,
    "binary": thesis.against_binary,
    "signs": thesis.signs_against_kmeans,
    "pcs": components_needed,
    "four-way": thesis.four_way,
}


def topic_table(analysis: Analysis, topic: str, cancer: Pixels | None = None) -> Mapping[str, Any]:
    """Return one topic of the Evidence page as columns."""
    if topic in _TABLES:
        return _TABLES[topic](analysis)
    if topic in ("pca", "ica", "nmf"):
        return _scores(analysis, topic)
    if topic != "steadiness":
        raise ImsdashError(f"There is no topic {topic!r}.")
    if cancer is None:
        raise ImsdashError("Steadiness needs the pixels that a person has marked as cancer.")
    return _steadiness(analysis, cancer)

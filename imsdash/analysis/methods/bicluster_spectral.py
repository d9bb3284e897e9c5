"""Spectral co-clustering of pixels and peaks (Dhillon 2001)."""

import numpy as np

from imsdash.analysis.kmeans import cluster_rows
from imsdash.analysis.methods import Outcome, Task
from imsdash.analysis.pca import principal_components
from imsdash.analysis.rows import Rows
from imsdash.analysis.space import Space
from imsdash.core.arrays import F64, Array, frozen
from imsdash.core.errors import ImsdashError

_LEAST_SINGULAR_VALUE = 1e-5  # the largest is 1, and those below this are rounding errors


def run(task: Task) -> Outcome:
    """Embed pixels and peaks together, cluster the pixels, and give each peak to the nearest."""
    rows = task.space.rows
    row_weight = _inverse_root(rows.times(np.ones((1, rows.width)))[:, 0])
    column_weight = _inverse_root(task.space.mean * rows.size)
    balanced = rows._replace(
        data=frozen(rows.data * column_weight.astype(np.float32)[rows.columns()], np.float32),
        scale=frozen(rows.scale * row_weight, np.float32),
    )
    found = principal_components(balanced, task.k, centre=False)
    scores = found.scores(balanced)
    singular = np.linalg.norm(scores, axis=0)
    kept = singular > _LEAST_SINGULAR_VALUE
    kept[0] = False  # the first singular pair only restates the margins
    if not kept.any():
        raise ImsdashError(
            "No bicluster stands out, as all these spectra have the same proportions."
        )
    pixels = scores[:, kept] * row_weight[:, None]
    peaks = found.loadings[kept].T * singular[kept] * column_weight[:, None]

    clusters = cluster_rows(Rows.of(pixels), task.k, seed=task.recipe.seed)
    owner = Space(Rows.of(peaks)).squared_gaps(clusters.centroids).argmin(axis=1)
    owner[column_weight == 0] = -1  # a column of zeros belongs to no bicluster
    return Outcome(clusters.labels, per_cluster={"peaks": owner == np.arange(task.k)[:, None]})


def _inverse_root(totals: Array) -> F64:
    """Return 1/√total, and 0 for a row or column that holds nothing."""
    weights = np.zeros(len(totals))
    np.divide(1, np.sqrt(totals), out=weights, where=totals > 0)
    return weights

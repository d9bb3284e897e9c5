"""Spectral co-clustering of pixels and peaks (Dhillon 2001)."""

import numpy as np

from imsdash.analysis.kmeans import cluster_rows
from imsdash.analysis.methods import Outcome, Task
from imsdash.analysis.pca import principal_components
from imsdash.analysis.rows import Rows
from imsdash.analysis.space import Space
from imsdash.arrays import frozen


def run(task: Task) -> Outcome:
    """Embed pixels and peaks together, cluster the pixels, and give each peak to the nearest."""
    rows = task.space.rows
    row_root = np.sqrt(rows.times(np.ones((1, rows.width)))[:, 0])
    column_root = np.sqrt(task.space.mean * rows.size)
    balanced = rows._replace(
        data=frozen(rows.data / column_root.astype(np.float32)[rows.indices], np.float32),
        scale=frozen(rows.scale / row_root, np.float32),
    )
    # The first singular pair only restates the margins.
    found = principal_components(balanced, task.k, centre=False)
    kept = slice(1, None) if rows.width > 1 else slice(None)
    singular = np.sqrt(found.variance[kept] * (rows.size - 1))
    pixels = found.scores(balanced)[:, kept] / row_root[:, None]
    peaks = found.loadings[kept].T * singular / column_root[:, None]

    clusters = cluster_rows(Rows.of(pixels), task.k, seed=task.recipe.seed)
    owner = Space(Rows.of(peaks)).squared_gaps(clusters.centroids).argmin(axis=1)
    return Outcome(clusters.labels, per_cluster={"peaks": owner == np.arange(task.k)[:, None]})

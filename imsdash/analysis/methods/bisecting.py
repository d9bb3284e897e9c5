"""Divisive clustering: split the cluster with the most scatter in two until there are k."""

import numpy as np

from imsdash.analysis.kmeans import cluster_rows
from imsdash.analysis.methods import Outcome, Task
from imsdash.analysis.space import Space
from imsdash.arrays import I32


def run(task: Task) -> Outcome:
    """Cluster by repeated 2-means."""
    space = task.space
    labels = np.zeros(space.rows.size, np.int32)
    for count in range(1, task.k):
        sizes = np.bincount(labels)
        offsets = space.rows.sums(labels, count) / sizes[:, None] - space.mean
        scatter = np.bincount(labels, space.spread) - sizes * (offsets**2).sum(axis=1)
        labels = split(space, labels, int(scatter.argmax()), task.recipe.seed)
    return Outcome(labels)


def split(space: Space, labels: I32, cluster: int, seed: int) -> I32:
    """Give the smaller half of one cluster the next free number."""
    members = np.flatnonzero(labels == cluster)
    rows = space.rows if len(members) == len(labels) else space.rows.take(members)
    halves = cluster_rows(rows, 2, spherical=space.spherical, seed=seed).labels
    result = labels.copy()
    result[members[halves == 1]] = labels.max() + 1
    return result

"""A batch self-organising map with one node for each cluster (Kohonen 2013)."""

import math

import numpy as np
import scipy

from imsdash.analysis.methods import Outcome, Task
from imsdash.core.arrays import F64

PULL = 0.1
"""The weight of a neighbouring node's pixels, against 1 for a node's own."""
_MOST_PASSES = 100


def lattice(k: int) -> F64:
    """Return the nodes' positions, on a grid as near to square as k allows."""
    across = math.ceil(math.sqrt(k))
    return np.array(np.divmod(np.arange(k), across)[::-1], float).T


def run(task: Task) -> Outcome:
    """Start from k-means, with its clusters laid on the grid by their first two components."""
    space, start, nodes = task.space, task.kmeans(), lattice(task.k)
    centred = start.centroids - start.centroids.mean(axis=0)
    sizes, plane = np.linalg.eigh(np.einsum("id,jd->ij", centred, centred))
    plane = (plane * np.sqrt(np.maximum(sizes, 0)))[:, :-3:-1]
    _, node_of_cluster = scipy.optimize.linear_sum_assignment(plane @ nodes.T, maximize=True)
    labels = node_of_cluster.astype(np.int32)[start.labels]

    apart = np.abs(nodes[:, None] - nodes).sum(axis=2)
    pull = np.where(apart == 0, 1, PULL * (apart <= task.recipe.som_radius))
    sums, mass = space.rows.sums(labels, task.k), np.bincount(labels, minlength=task.k)
    for _ in range(_MOST_PASSES):
        weights = space.as_centres(np.einsum("ij,jd->id", pull, sums), pull @ mass)
        nearest = space.squared_gaps(weights).argmin(axis=1).astype(np.int32)
        moved = nearest != labels
        if not moved.any():
            break
        sums += space.rows.sums(np.where(moved, nearest, -1), task.k)
        sums -= space.rows.sums(np.where(moved, labels, -1), task.k)
        labels, mass = nearest, np.bincount(nearest, minlength=task.k)
    unused = np.count_nonzero(mass == 0)
    note = f"{unused} of the map's nodes won no pixels." if unused else ""
    return Outcome(labels, note, {"node": nodes})

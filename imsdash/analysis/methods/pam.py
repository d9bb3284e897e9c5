"""Partitioning around medoids, with the swap rule of Schubert and Rousseeuw (2021)."""

import numpy as np

from imsdash.analysis.kmeans.engine import too_few_spectra
from imsdash.analysis.methods import Outcome, Task
from imsdash.compute.jit import F64x2, Out, kernel
from imsdash.core import progress
from imsdash.core.arrays import F64, I64

SAMPLE = 1500


def run(task: Task) -> Outcome:
    """Choose medoids among a sample, and give every pixel to its nearest."""
    space, chosen = task.space, task.sample(SAMPLE)
    progress.report("Choosing medoids")
    distances = space.take(chosen).pairwise()
    found = medoids(distances, task.k)
    labels = space.distances(space.rows.points(chosen[found])).argmin(axis=1).astype(np.int32)
    if not np.bincount(labels, minlength=task.k).all():  # two medoids are alike
        raise too_few_spectra(task.k)
    if len(chosen) < space.rows.size:
        return Outcome(labels, f"The medoids were chosen among a sample of {SAMPLE:,} pixels.")
    return Outcome(labels)


def medoids(distances: F64, k: int) -> I64:
    """Add medoids greedily, then swap for as long as that lowers the total distance."""
    found, nearest = np.empty(k, np.int64), np.full(len(distances), np.inf)
    for count in range(k):
        totals = np.minimum(distances, nearest).sum(axis=1)
        totals[found[:count]] = np.inf
        found[count] = totals.argmin()
        nearest = np.minimum(nearest, distances[found[count]])
    _swap(np.ascontiguousarray(distances), found)
    return found


@kernel
def _swap(distances: F64x2, found: Out[I64]) -> None:
    """Swap the medoids ``found`` in place. ``distances`` has shape (points, points)."""
    count, k = len(distances), len(found)
    owner, first, second = np.zeros(count, np.int64), np.empty(count), np.empty(count)
    candidate = unimproved = 0
    while unimproved < count:
        if unimproved == 0:
            first[:], second[:] = np.inf, np.inf
            for medoid in range(k):
                for point, gap in enumerate(distances[found[medoid]]):
                    second[point] = min(second[point], max(gap, first[point]))
                    if gap < first[point]:
                        owner[point], first[point] = medoid, gap
        # One sweep gives the effect of putting the candidate in each medoid's place.
        change, shared, total = np.zeros(k), 0.0, 0.0
        for point, gap in enumerate(distances[candidate]):
            total += first[point]
            if gap < first[point]:
                shared += gap - first[point]
            else:
                change[owner[point]] += min(gap, second[point]) - first[point]
        unimproved += 1
        replaced = np.argmin(change)
        if change[replaced] + shared < -1e-12 * total:
            found[replaced], unimproved = candidate, 0
        candidate = (candidate + 1) % count

"""Divisive clustering: split the cluster with the most scatter in two until there are k."""

from dataclasses import replace

import numpy as np

from imsdash.analysis.kmeans import cluster_rows, lloyd
from imsdash.analysis.kmeans.engine import too_few_spectra
from imsdash.analysis.kmeans.race import Level, quick_labels
from imsdash.analysis.methods import Outcome, Task
from imsdash.analysis.space import Space
from imsdash.core.arrays import I32, I64


def run(task: Task) -> Outcome:
    """Cluster by repeated 2-means. One projection serves as the starting place of every split."""
    space, rng = task.space, np.random.default_rng(task.recipe.seed)
    count = space.rows.size
    full = Level(space.rows, np.ones(count), space.mean, space.spread, task.k, space.spherical)
    small, labels = full.projected(rng), np.zeros(count, np.int32)
    scatter = [full.scatter]
    for new in range(1, task.k):
        widest = int(np.argmax(scatter))
        if scatter[widest] <= 1e-9 * (full.scatter + count * (space.mean**2).sum()):
            raise too_few_spectra(task.k)
        members = np.flatnonzero(labels == widest)
        start = quick_labels(_part(small, members), rng)
        fit = lloyd.converge(_part(full, members).problem(1e-3), start)
        labels[members[fit.labels == 1]] = new
        offsets = space.rows.centre(fit.sums) / fit.mass[:, None] - space.mean
        between = fit.mass * (offsets**2).sum(axis=1)
        halves = np.bincount(fit.labels, space.spread[members]) - between
        scatter[widest] = halves[0]
        scatter.append(halves[1])
    return Outcome(labels)


def _part(level: Level, members: I64) -> Level:
    rows = level.rows if len(members) == level.rows.size else level.rows.take(members)
    return replace(
        level, rows=rows, weight=level.weight[members], spread=level.spread[members], k=2
    )


def split(space: Space, labels: I32, cluster: int, seed: int) -> I32:
    """Give the smaller half of one cluster the next free number."""
    members = np.flatnonzero(labels == cluster)
    rows = space.rows if len(members) == len(labels) else space.rows.take(members)
    halves = cluster_rows(rows, 2, spherical=space.spherical, seed=seed).labels
    result = labels.copy()
    result[members[halves == 1]] = labels.max() + 1
    return result

"""Agglomerate weighted groups by the Lance-Williams rule. scipy's linkage takes no weights."""

import numpy as np

from imsdash.compute.jit import F64x2, Out, kernel
from imsdash.core.arrays import F64, I32, Array

_RULES = ("single", "complete", "average", "ward", "centroid")


def agglomerate(distances: F64, sizes: Array, rule: str) -> F64:
    """Return scipy's linkage matrix for groups of the given sizes.

    ``ward`` and ``centroid`` need the Euclidean distances between the groups' means.
    """
    sizes, squared = np.array(sizes, np.float64), rule in ("ward", "centroid")
    gaps = np.array(distances**2 if squared else distances, np.float64, order="C")
    if rule == "ward":
        gaps *= 2 * np.outer(sizes, sizes) / np.add.outer(sizes, sizes)
    np.fill_diagonal(gaps, np.inf)
    merges: F64 = _merge(gaps, sizes, _RULES.index(rule))
    if squared:
        merges[:, 2] = np.sqrt(np.maximum(merges[:, 2], 0))
    return merges


def cut(merges: F64, k: int) -> I32:
    """Return each group's cluster, from 0, after all but the last ``k - 1`` merges."""
    count = len(merges) + 1
    top = np.arange(2 * count - 1)
    for step in reversed(range(count - k)):
        top[merges[step, :2].astype(int)] = top[count + step]
    return np.unique(top[:count], return_inverse=True)[1].astype(np.int32)


@kernel
def _merge(gaps: Out[F64x2], sizes: Out[F64], rule: int) -> F64x2:
    """Return the linkage matrix, of shape (groups − 1, 4). ``rule`` is an index into ``_RULES``.

    ``gaps``, of shape (groups, groups) with an infinite diagonal, and ``sizes`` are overwritten.
    """
    count = len(sizes)
    merges, node, nearest = np.empty((count - 1, 4)), np.arange(count), np.full(count, -1)
    for step in range(count - 1):
        kept = -1
        for group in range(count):
            if sizes[group] > 0:
                if nearest[group] < 0:
                    nearest[group] = np.argmin(gaps[group])
                if kept < 0 or gaps[group, nearest[group]] < gaps[kept, nearest[kept]]:
                    kept = group
        gone = nearest[kept]
        a, b, between = sizes[kept], sizes[gone], gaps[kept, gone]
        merges[step, 0], merges[step, 1] = min(node[kept], node[gone]), max(node[kept], node[gone])
        merges[step, 2], merges[step, 3] = between, a + b
        sizes[kept], sizes[gone], node[kept], nearest[kept] = a + b, 0, count + step, -1
        gaps[kept, gone] = np.inf
        for other in range(count):
            c, to_a, to_b = sizes[other], gaps[kept, other], gaps[gone, other]
            if c == 0 or other == kept:
                continue
            if rule == 0:
                gap = min(to_a, to_b)
            elif rule == 1:
                gap = max(to_a, to_b)
            elif rule == 2:
                gap = (a * to_a + b * to_b) / (a + b)
            elif rule == 3:
                gap = ((a + c) * to_a + (b + c) * to_b - c * between) / (a + b + c)
            else:
                gap = (a * to_a + b * to_b) / (a + b) - a * b * between / (a + b) ** 2
            was_nearest = nearest[other] == kept or nearest[other] == gone
            if gap <= gaps[other, nearest[other]]:
                nearest[other] = kept
            elif was_nearest:
                nearest[other] = -1
            gaps[kept, other] = gaps[other, kept] = gap
            gaps[other, gone] = np.inf
    return merges

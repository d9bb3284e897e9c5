"""Agglomerative clustering, of the pixels themselves or of small groups of like pixels."""

import numpy as np
from scipy import sparse

from imsdash.analysis import linkage
from imsdash.analysis.kmeans import lloyd
from imsdash.analysis.kmeans.engine import too_few_spectra
from imsdash.analysis.methods import Outcome, Task
from imsdash.analysis.rows import Rows
from imsdash.analysis.space import Space
from imsdash.core import progress
from imsdash.core.arrays import I32, frozen
from imsdash.core.recipe import MOST_CLUSTERS

MOST_LEAVES = 3000
GROUPS = 600
COMPONENTS = 50
_GROUPING_PASSES = 3


def run(task: Task) -> Outcome:
    """Build the whole tree and cut it at k. The top of the tree is kept for the dendrogram."""
    space, rule, note = task.space, task.recipe.linkage, ""
    groups = np.arange(space.rows.size, dtype=np.int32)
    if space.rows.size > MOST_LEAVES:
        reduced = space.rows if space.rows.width <= COMPONENTS else Rows.of(task.scores(COMPONENTS))
        groups = _small_groups(reduced, task)
        sizes = np.bincount(groups)
        averaging = sparse.csr_array((1 / sizes[groups], (groups, np.arange(len(groups)))))
        # Components keep Euclidean distances, but not those of other powers.
        source = reduced if space.power == 2 and not reduced.centred else space.rows
        means = Rows.of(averaging @ source.matrix())._replace(centred=source.centred)
        note = f"The tree joins {len(sizes):,} small groups of like pixels"
        note += "." if reduced is space.rows else f", found on {COMPONENTS} principal components."
        space = Space(means, space.angular, space.power)
    if rule == "ward":
        space = Space(space.rows)
    progress.report("Building the tree")
    distances, sizes = space.pairwise(), np.bincount(groups)
    merges = linkage.agglomerate(distances, sizes, rule)
    if len(sizes) < task.k or merges[1 - task.k, 2] <= 1e-6 * merges[-1, 2]:
        raise too_few_spectra(task.k)
    branches = min(2 * MOST_CLUSTERS, len(sizes))
    extras = {
        "branch": linkage.cut(merges, branches)[groups].astype(np.uint8),
        "merges": _top(merges, branches),
    }
    return Outcome(linkage.cut(merges, task.k)[groups], note, extras=extras)


def _top(merges: np.ndarray, branches: int) -> np.ndarray:
    """Return the last merges, as a linkage matrix whose leaves are the clusters of that cut."""
    top = merges[1 - branches :].copy()
    top[:, :2] = np.unique(top[:, :2], return_inverse=True)[1].reshape(-1, 2)
    return top


def _small_groups(rows: Rows, task: Task) -> I32:
    """Quantise the rows with a few passes of Lloyd's algorithm from random pixels."""
    sums, mass = rows.points(task.sample(GROUPS)), np.ones(GROUPS)
    problem = lloyd.Problem(rows, frozen(np.ones(rows.size), np.float64), False, GROUPS, 0.0)
    for done in range(_GROUPING_PASSES):
        progress.report("Grouping like pixels", done / _GROUPING_PASSES)
        groups = lloyd.assign(problem, sums, mass).nearest
        sums, mass = rows.sums(groups, GROUPS), np.bincount(groups, minlength=GROUPS).astype(float)
    return np.unique(groups, return_inverse=True)[1].astype(np.int32)

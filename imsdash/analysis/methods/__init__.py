"""The clustering methods: one module for each entry of :data:`imsdash.core.recipe.METHODS`.

Each has a function ``run(task) -> Outcome``.
"""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module

import numpy as np

from imsdash.analysis.kmeans import Clustering, cluster_rows
from imsdash.analysis.kmeans.engine import too_few_spectra
from imsdash.analysis.space import Space
from imsdash.core.arrays import F32, I32, I64, Array
from imsdash.core.recipe import Recipe

_ROUNDING = 1e-6  # of a spectrum's length; float32 holds seven digits
_ROUNDING_AT_UNIT_LENGTH = 1e-5  # centring for Pearson distance costs another digit


@dataclass(frozen=True)
class Task:
    """What a method is given."""

    space: Space
    recipe: Recipe
    scores: Callable[[int], F32]
    """Returns the space's first principal component scores, which may already be known."""

    @property
    def k(self) -> int:
        """The number of clusters wanted."""
        return self.recipe.k

    def kmeans(self, start: I32 | None = None) -> Clustering:
        """Run k-means in the space."""
        space = self.space
        return cluster_rows(
            space.rows, self.k, spherical=space.spherical, seed=self.recipe.seed, start=start
        )

    def sample(self, size: int) -> I64:
        """Return up to ``size`` rows, drawn evenly with the recipe's seed."""
        count = self.space.rows.size
        return np.sort(
            np.random.default_rng(self.recipe.seed).choice(count, min(size, count), replace=False)
        )


@dataclass(frozen=True)
class Outcome:
    """What a method gives."""

    labels: I32
    """Each row's cluster from 0, or -1 for none."""
    note: str = ""
    """What a reader should know, such as that a sample was used."""
    per_cluster: dict[str, Array] = field(default_factory=dict)
    """Further results whose first axis is the cluster."""
    extras: dict[str, Array] = field(default_factory=dict)

    def by_size(self) -> "Outcome":
        """Number the clusters from the largest down, dropping any that are empty."""
        sizes = np.bincount(self.labels + 1)[1:]
        order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        number = np.full(len(sizes) + 1, -1, np.int32)
        number[order] = np.arange(len(order))
        per_cluster = {name: values[order] for name, values in self.per_cluster.items()}
        return Outcome(number[self.labels], self.note, per_cluster, self.extras)


def cluster(task: Task) -> Outcome:
    """Run the recipe's method."""
    if task.k > task.space.rows.size:
        raise too_few_spectra(task.k)
    outcome: Outcome = _MODULES[task.recipe.method].run(task).by_size()
    # k-means makes this check itself, but cannot know how large the spectra were before PCA.
    is_checked = task.recipe.method == "kmeans" and task.space.components is None
    if not is_checked and _differ_only_by_rounding(task.space, outcome.labels):
        raise too_few_spectra(task.k)
    return outcome


def _differ_only_by_rounding(space: Space, labels: I32) -> bool:
    """Tell whether two clusters have the same mean, as when equal spectra were split to reach k."""
    means = Space(space.rows).centroids(labels, int(labels.max()) + 1)
    if space.angular:
        tolerance = np.full(len(means), _ROUNDING_AT_UNIT_LENGTH)
    else:
        offset = np.linalg.norm(space.components.mean) if space.components else 0.0
        tolerance = _ROUNDING * (np.linalg.norm(means, axis=1) + offset)
    return any(
        (np.linalg.norm(means[:cluster] - means[cluster], axis=1) <= tolerance[cluster]).any()
        for cluster in range(1, len(means))
    )


_MODULES = {
    module.name.replace("_", "-"): import_module(f"{__name__}.{module.name}")
    for module in pkgutil.iter_modules(__path__)
}

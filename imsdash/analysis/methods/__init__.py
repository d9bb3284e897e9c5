"""The clustering methods: one module for each entry of :data:`imsdash.recipe.METHODS`.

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
from imsdash.arrays import F32, I32, I64, Array
from imsdash.recipe import Recipe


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
    outcome: Outcome = _MODULES[task.recipe.method].run(task)
    return outcome.by_size()


_MODULES = {
    module.name.replace("_", "-"): import_module(f"{__name__}.{module.name}")
    for module in pkgutil.iter_modules(__path__)
}

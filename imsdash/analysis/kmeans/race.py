"""Find starts for k-means: search small samples widely, and check the results on larger ones.

1. Project the rows on their leading directions, where the differences between clusters lie.
2. Search several independent samples of the projected rows. One sample would not do: its best
   optimum is often not the best of the whole matrix, however long it is searched.
3. Converge the candidates on ever larger samples, dropping those that are clearly behind.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from imsdash.analysis.kmeans import lloyd, search, sketch
from imsdash.analysis.kmeans.lloyd import Fit, Problem
from imsdash.analysis.rows import Rows
from imsdash.compute import lanes, threads
from imsdash.core.arrays import F64, I32, frozen
from imsdash.core.lazy import cached_property

_BASIS_ROWS = 3000
_SEARCH_ROWS = 1500
_SAMPLES = 8  # half of them are searched only if the first half shows several optima
_STARTS, _SWAPS, _KEPT = 3, 5, 2  # for each sample
_GROWTH = 7
_SAME = 0.004  # fits whose centroids differ by less than this share of the objective are one
_NEGLIGIBLE = 3e-4  # a share of the objective that is not worth a second candidate
_PROJECTION_ERROR = 0.07  # how far the dimensions left out may reorder the candidates


@dataclass(frozen=True, eq=False)
class Level:
    """One version of the problem: the matrix itself, its projection, or a sample of that."""

    rows: Rows
    weight: F64
    mean: F64
    spread: F64
    """Each row's squared distance to ``mean``."""
    k: int
    spherical: bool

    @cached_property
    def scatter(self) -> float:
        """The weighted sum of ``spread``."""
        return float((self.weight * self.spread).sum())

    @cached_property
    def _squares(self) -> float:
        return self.scatter + float(self.weight.sum() * (self.mean**2).sum())

    @cached_property
    def _exact(self) -> Problem:
        return Problem(self.rows, frozen(self.weight, np.float64), self.spherical, self.k, 0.0)

    def problem(self, share: float) -> Problem:
        """Return the problem, with a tolerance of ``share`` of the scatter ÷ k."""
        return self._exact._replace(tolerance=share * self.scatter / self.k / (1 + self.spherical))

    def objective(self, fit: Fit) -> float:
        """Return what k-means minimises. For projected rows it lacks a constant."""
        total = float(self.weight.sum()) if self.spherical else self._squares
        return total - lloyd.objective_reduction(self._exact, fit.sums, fit.mass)

    def within(self, fit: Fit) -> float:
        """Return the sum of squares within the clusters."""
        euclidean = self._exact._replace(spherical=False)
        return max(self._squares - lloyd.objective_reduction(euclidean, fit.sums, fit.mass), 0.0)

    def sample(self, size: int, rng: np.random.Generator) -> "Level":
        """Return about ``size`` weighted rows that stand for all."""
        if size >= self.rows.size:
            return self
        chosen, weight = sketch.sample(self.spread, size, rng)
        return replace(self, rows=self.rows.take(chosen), weight=weight, spread=self.spread[chosen])

    def projected(self, rng: np.random.Generator) -> "Level":
        """Return the rows in few enough dimensions for a quick search."""
        width = max(16, lanes.padded(2 * self.k))
        if self.rows.width <= width:
            basis = np.eye(self.rows.width)
        else:
            some = self.sample(max(_BASIS_ROWS, self.rows.size // 16), rng)
            basis = sketch.leading_directions(some.rows, some.weight, width, rng)
        points, mean = self.rows.times(basis), np.einsum("qd,d->q", basis, self.mean)
        if not self.spherical:
            points, mean = points - mean.astype(np.float32), np.zeros_like(mean)
        rows = Rows.of(points)
        return replace(self, rows=rows, mean=mean, spread=rows.squared_distances(mean))


def candidate_labels(full: Level, rng: np.random.Generator) -> list[I32]:
    """Return the labellings that could still turn out best on the matrix itself."""
    small = full.projected(rng)
    lost = max(full.scatter - small.scatter, 0.0)
    size = _SEARCH_ROWS * max(full.k, 10) // 10
    fits = _search(small, size, rng)
    while True:
        size *= _GROWTH
        last = len(fits) == 1 or 2 * size > small.rows.size
        level, sampling_error = (small, 0.0) if last else (small.sample(size, rng), size**-0.5)
        fits = _converge_and_prune(level, fits, 1e-3, lost, sampling_error + 0.01)
        if len(fits) > 1:
            fits = _converge_and_prune(level, fits, 1e-5, lost, sampling_error)
        if last:
            return [fit.labels for fit in fits]


def quick_labels(small: Level, rng: np.random.Generator) -> I32:
    """Return the best optimum of one sample, for problems too easy to need several."""
    best = _explore(small, _SEARCH_ROWS, rng)[0]
    return lloyd.converge_serially(small.problem(1e-3), best.sums, best.mass).labels


def _search(whole: Level, size: int, rng: np.random.Generator) -> list[Fit]:
    explore, streams, half = partial(_explore, whole, size), rng.spawn(_SAMPLES), _SAMPLES // 2
    fits = [fit for found in threads.parallel_map(explore, streams[:half]) for fit in found]
    if len(fits) > half:
        fits += [fit for found in threads.parallel_map(explore, streams[half:]) for fit in found]
    return fits


def _explore(whole: Level, size: int, rng: np.random.Generator) -> list[Fit]:
    """Return the best few optima of one sample."""
    level = whole.sample(size, rng)
    problem = level.problem(1e-4)
    uniforms = rng.random((_STARTS + max(_SWAPS, level.k // 2), level.k, lanes.WIDTH))
    fits = [search.fresh_start(problem, draws) for draws in uniforms[:_STARTS]]
    if len(_distinct(level, fits)) > 1:
        for draws in uniforms[_STARTS:]:
            fits.append(search.swap(problem, min(fits, key=level.objective), draws))
    return _distinct(level, fits)[:_KEPT]


def _distinct(level: Level, fits: list[Fit]) -> list[Fit]:
    """Sort fits, best first, and drop each whose centroids nearly repeat a better one's."""
    first, *others = sorted(fits, key=level.objective)
    kept, near = [first], _SAME * level.within(first)
    for fit in others:
        if all(search.separation(fit, other) > near for other in kept):
            kept.append(fit)
    return kept


def _converge_and_prune(
    level: Level, fits: list[Fit], tolerance: float, lost: float, uncertainty: float
) -> list[Fit]:
    """Converge the fits, and keep those within the share ``uncertainty`` of the best.

    ``lost`` is the scatter that the projection left out.
    """
    problem = level.problem(tolerance)
    fits = threads.parallel_map(
        lambda fit: lloyd.converge_serially(problem, fit.sums, fit.mass), fits
    )
    best, *others = _distinct(level, fits)
    within = level.within(best)
    margin = (
        uncertainty * within + _PROJECTION_ERROR * min(within, lost) - _NEGLIGIBLE * (within + lost)
    )
    threshold = level.objective(best) + margin / (1 + level.spherical)
    return [best, *(fit for fit in others if level.objective(fit) < threshold)]

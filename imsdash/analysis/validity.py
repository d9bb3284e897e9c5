"""How good a clustering is without knowing the truth, and how many clusters there are."""

from dataclasses import dataclass

import numpy as np

from imsdash.analysis import compare
from imsdash.analysis.kmeans import cluster_rows
from imsdash.analysis.space import Space
from imsdash.core.arrays import F64, I32, I64, Array

SILHOUETTE_SAMPLE = 1500
STRENGTH_SAMPLE = 8000
STRONG = 0.8
WEAK_SILHOUETTE = 0.25  # below this, clusters are commonly read as having no real structure
_LEAST_TURN_DEGREES = 20


def homogeneity(space: Space, labels: I32, centroids: F64) -> float:
    """Return the mean distance of a row to its centroid. Labels count from 0."""
    return float(np.take_along_axis(space.distances(centroids), labels[:, None], axis=1).mean())


def separation(space: Space, labels: I32, centroids: F64) -> float:
    """Return the mean distance between centroids, weighted by the product of their sizes."""
    sizes = np.bincount(labels, minlength=len(centroids)).astype(float)
    weights = np.outer(sizes, sizes) * (1 - np.eye(len(sizes)))
    return float((weights * space.between(centroids)).sum() / max(weights.sum(), 1))


@dataclass(eq=False)
class Silhouettes:
    """Mean silhouette widths in one space: exact for cosine and Pearson, otherwise on a sample."""

    space: Space
    seed: int = 0

    def __post_init__(self) -> None:
        space, count = self.space, self.space.rows.size
        self.sampled = not space.angular and count > SILHOUETTE_SAMPLE
        size = SILHOUETTE_SAMPLE if self.sampled else count
        self.chosen = np.sort(np.random.default_rng(self.seed).choice(count, size, replace=False))
        self.pairwise = None if space.angular else space.take(self.chosen).pairwise()

    def __call__(self, labels: I32) -> float:
        """Score labels that count from 0."""
        labels = np.unique(labels[self.chosen], return_inverse=True)[1].astype(np.int32)
        sizes, rows = np.bincount(labels), np.arange(len(labels))
        if len(sizes) < 2:
            return 0.0
        if self.pairwise is None:
            # A mean of squared gaps is the squared gap to the mean, plus the variance.
            gaps = self.space.squared_gaps(
                self.space.rows.sums(labels, len(sizes)) / sizes[:, None]
            )
            totals = gaps * sizes + np.bincount(labels, gaps[rows, labels])
        else:
            totals = self.pairwise @ np.eye(len(sizes))[labels]
        own = totals[rows, labels] / np.maximum(sizes[labels] - 1, 1)
        totals[rows, labels] = np.inf
        nearest = (totals / sizes).min(axis=1)
        widths = (nearest - own) / np.maximum(np.maximum(own, nearest), 1e-300)
        return float(np.where(sizes[labels] > 1, widths, 0).mean())


def within_squares(space: Space, labels: I32) -> float:
    """Return the sum of squared Euclidean distances to the clusters' means."""
    sizes = np.bincount(labels)
    offsets = space.rows.sums(labels, len(sizes)) / np.maximum(sizes, 1)[:, None] - space.mean
    return max(float(space.spread.sum() - sizes @ (offsets**2).sum(axis=1)), 0.0)


def information_criteria(within: float, labels: I32, width: int) -> tuple[float, float]:
    """Return BIC and AIC, lower being better, for round Gaussians of one variance."""
    count, sizes = len(labels), np.bincount(labels)
    sizes = sizes[sizes > 0]
    variance = max(within, 1e-300) / (count * width)
    deviance = count * width * (np.log(2 * np.pi * variance) + 1) - 2 * sizes @ np.log(
        sizes / count
    )
    parameters = len(sizes) * (width + 1)
    return float(deviance + parameters * np.log(count)), float(deviance + 2 * parameters)


def prediction_strength(space: Space, k: int, seed: int = 0) -> float:
    """Cross-validate k-means on two halves of a sample (Tibshirani and Walther 2005)."""
    order = np.random.default_rng(seed).permutation(space.rows.size)[:STRENGTH_SAMPLE]
    halves = [space.take(np.sort(half)) for half in np.array_split(order, 2)]
    fits = [cluster_rows(half.rows, k, spherical=space.spherical, seed=seed) for half in halves]
    strengths = [
        compare.compare(fit.labels + 1, half.squared_gaps(other.centroids).argmin(axis=1) + 1)
        for half, fit, other in zip(halves, fits, reversed(fits), strict=True)
    ]
    return float(np.mean([measures["prediction_strength"] for measures in strengths]))


def elbow(counts: Array, within: Array) -> int | None:
    """Return the k at which a falling curve has its last clear corner, or None if it has none.

    ``counts`` rise in steps of 1. The curve is taken as it looks in a square chart. At a corner,
    the step that leads to it is at least twice as steep as any later step, and 20° steeper. Two
    steps must follow, to show that the curve stays flatter.
    """
    height = np.ptp(within)
    if not height:
        return None
    slopes = -np.diff(within) / height * (len(within) - 1)
    for step in reversed(range(len(slopes) - 2)):
        before, after = slopes[step], np.abs(slopes[step + 1 :]).max()
        turn = np.degrees(np.arctan(before) - np.arctan(after))
        if before >= 2 * after and turn >= _LEAST_TURN_DEGREES:
            return int(counts[step + 1])
    return None


def wadp(original: Array, perturbed: Array) -> float:
    """Return the weighted average of discrepant pairs (WADP) between two labellings.

    That is the share of each cluster's pixel pairs that come apart, weighted by the cluster's size.
    Label 0 is left out.
    """
    table = compare.contingency(original, perturbed)[1:, 1:].astype(float)
    sizes = table.sum(axis=1)
    kept = (table * (table - 1)).sum(axis=1) / np.maximum(sizes * (sizes - 1), 1)
    return float(((1 - kept) * sizes)[sizes > 1].sum() / max(sizes.sum(), 1))


def redundancy(labels: I32, adjacent: I64) -> float:
    """Return the share of all pairs that are split, less the share of adjacent pairs that are."""
    sizes = np.bincount(labels).astype(float)
    split = 1 - (sizes * (sizes - 1)).sum() / max(len(labels) * (len(labels) - 1), 1)
    if not adjacent.size:
        return np.nan
    return float(split - np.mean(labels[adjacent[0]] != labels[adjacent[1]]))

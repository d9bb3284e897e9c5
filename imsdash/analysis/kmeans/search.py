"""Look for good local optima of a small problem: k-means++ starts, then centroid swaps."""

import numpy as np

from imsdash.analysis.kmeans.lloyd import Fit, Problem, converge_serially
from imsdash.analysis.rows import add_row, dots, empty_block, squared_distances
from imsdash.compute import lanes
from imsdash.compute.jit import F64x2, Out, inline, kernel
from imsdash.core.arrays import F64


@inline
def _draw(cumulative: F64, uniform: float) -> int:
    """Draw an index from cumulative weights, given a uniform random number from 0 to 1."""
    target, low, high = uniform * cumulative[-1], 0, len(cumulative) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if cumulative[middle] > target else (middle + 1, high)
    return low


@kernel
def _add_seeds(problem: Problem, seeds: Out[F64x2], kept: int, uniforms: F64x2) -> None:
    """Fill ``seeds[kept:]`` by greedy k-means++, trying eight candidates at once for each.

    ``seeds`` has shape (k, columns), and ``uniforms`` holds (k, 8) random numbers from 0 to 1.
    """
    rows, weight, count = problem.rows, problem.weight, len(problem.weight)
    lengths = np.empty(count)
    squared_distances(rows, np.zeros((1, rows.width)), np.zeros(count, np.int32), lengths, 0, count)
    gap = np.full(count, np.inf, np.float32)  # squared distance to the nearest seed so far
    trial_gaps, cumulative = empty_block(count, lanes.WIDTH), np.empty(count)
    block, bias = empty_block(rows.width, lanes.WIDTH), np.empty(lanes.WIDTH, np.float32)
    trials = np.empty((lanes.WIDTH, rows.width))

    for seed in range(problem.k):
        total = 0.0
        for row in range(count):
            total += weight[row] * (max(gap[row], 0) if seed else 1)
            cumulative[row] = total
        trials[:] = 0
        for trial in range(lanes.WIDTH):
            if seed < kept:
                for column in range(rows.width):
                    trials[trial, column] = seeds[seed, column]
            else:
                drawn = _draw(cumulative, uniforms[seed, trial if seed else 0])
                add_row(rows, drawn, 1.0, trials, trial)
            bias[trial] = 0
            for column in range(rows.width):
                block[column, trial] = trials[trial, column]
                bias[trial] += trials[trial, column] ** 2

        cost = lanes.fill(0)
        for row in range(count):
            distance = lanes.add_scaled(lanes.fill(lengths[row]), 1, lanes.load(bias, 0))
            distance = lanes.add_scaled(distance, -2 * rows.scale[row], dots(rows, row, block, 0))
            distance = lanes.lower(distance, lanes.fill(gap[row]))
            lanes.store(trial_gaps, row * lanes.WIDTH, distance)
            cost = lanes.add_scaled(cost, weight[row], distance)
        best = lanes.two_lowest(cost)[0]
        for column in range(rows.width):
            seeds[seed, column] = trials[best, column]
        for row in range(count):
            gap[row] = trial_gaps[row, best]


@inline
def _squared_distance(fit: Fit, cluster: int, other_fit: Fit, other: int) -> float:
    """Return the squared distance between two centroids."""
    ours, theirs, total = 1 / fit.mass[cluster], 1 / other_fit.mass[other], 0.0
    for column in range(fit.sums.shape[1]):
        total += (fit.sums[cluster, column] * ours - other_fit.sums[other, column] * theirs) ** 2
    return total


@kernel
def separation(first: Fit, second: Fit) -> float:
    """Return the mass-weighted squared distance from each fit's centroids to the other's."""
    total = 0.0
    for fit, other_fit in ((first, second), (second, first)):
        for cluster in range(len(fit.mass)):
            nearest = np.inf
            for other in range(len(fit.mass)):
                nearest = min(nearest, _squared_distance(fit, cluster, other_fit, other))
            total += fit.mass[cluster] * nearest
    return total


@kernel
def _merged(fit: Fit, uniform: float) -> F64x2:
    """Return the centroids with two of them joined, most likely two that are cheap to join."""
    k, width = fit.sums.shape
    odds, partner = np.zeros(k), np.zeros(k, np.int64)
    for one in range(k):
        for other in range(k):
            gap = _squared_distance(fit, one, fit, other)
            cheapness = ((1 / fit.mass[one] + 1 / fit.mass[other]) / max(gap, 1e-100)) ** 2
            if other != one and cheapness > odds[one]:
                odds[one], partner[one] = cheapness, other
    for one in range(1, k):
        odds[one] += odds[one - 1]
    dropped = _draw(odds, uniform)

    seeds = np.zeros((k, width))
    for one in range(k):
        if one != dropped:
            joins = one == partner[dropped]
            mass = fit.mass[one] + joins * fit.mass[dropped]
            for column in range(width):
                total = fit.sums[one, column] + joins * fit.sums[dropped, column]
                seeds[one - (one > dropped), column] = total / mass
    return seeds


@kernel
def fresh_start(problem: Problem, uniforms: F64x2) -> Fit:
    """Converge from a k-means++ start. ``uniforms`` holds (k, 8) random numbers from 0 to 1."""
    seeds = np.zeros((problem.k, problem.rows.width))
    _add_seeds(problem, seeds, 0, uniforms)
    return converge_serially(problem, seeds, np.ones(problem.k))


@kernel
def swap(problem: Problem, fit: Fit, uniforms: F64x2) -> Fit:
    """Join two clusters, seed the freed centroid somewhere else, and converge."""
    seeds = _merged(fit, uniforms[0, 0])
    _add_seeds(problem, seeds, problem.k - 1, uniforms)
    return converge_serially(problem, seeds, np.ones(problem.k))

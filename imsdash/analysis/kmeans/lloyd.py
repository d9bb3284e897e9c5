"""Lloyd's algorithm on weighted rows, Euclidean or spherical.

A clustering is stored as labels plus each cluster's sum and mass, which change only when a row
moves. Between passes over all rows, only those near a border are looked at.
"""

from typing import Any, NamedTuple

import numpy as np

from imsdash.analysis.rows import Rows, add_row, dots, empty_block, group_sums, squared_distances
from imsdash.compute import lanes, threads
from imsdash.compute.jit import F32x2, F64x2, Out, inline, kernel
from imsdash.core.arrays import F32, F64, I32, I64

_BORDER_SHARE = 8  # one row in this many counts as near a border
_BORDER_STEPS = 40
_MOST_PASSES = 300


class Problem(NamedTuple):
    """Rows to cluster."""

    rows: Rows
    weight: F64
    """Shape (rows,): how many pixels each row stands for."""
    spherical: bool
    k: int
    tolerance: float
    """A pass that lowers the objective by no more than this is the last."""


class Fit(NamedTuple):
    """A clustering, which the kernels change in place."""

    labels: Out[I32]
    """Shape (rows,), from 0."""
    sums: Out[F64x2]
    """Shape (k, columns): the weighted sum of each cluster's rows."""
    mass: Out[F64]
    """Shape (k,): each cluster's total weight. Its centroid is ``sums / mass``."""


class Assignment(NamedTuple):
    """The result of the assignment step, with one value of each field for each row."""

    nearest: Out[I32]
    margin: Out[F32]
    """How much worse the second-nearest centroid is."""


@kernel
def empty_assignment(count: int) -> Assignment:
    """Allocate an assignment for ``count`` rows."""
    return Assignment(np.empty(count, np.int32), np.empty(count, np.float32))


@kernel
def objective_reduction(problem: Problem, sums: F64x2, mass: F64) -> float:
    """Return the part of the objective that the labels decide, with higher being better.

    The Euclidean objective is Σ‖x‖² less this, and the spherical one the total weight less this.
    """
    total = 0.0
    for cluster in range(len(mass)):
        length = _squared_length(problem.rows, sums, cluster)[0]
        if mass[cluster] > 0:
            total += np.sqrt(length) if problem.spherical else length / mass[cluster]
    return total


@inline
def _squared_length(rows: Rows, sums: F64x2, cluster: int) -> tuple[float, float]:
    """Return a sum's squared length, and the level that centring takes off each of its values."""
    squares = total = 0.0
    for column in range(sums.shape[1]):
        squares += sums[cluster, column] ** 2
        total += sums[cluster, column]
    level = rows.centred * total / rows.width
    return max(squares - level * total, 0.0), level


@kernel
def score_coefficients(problem: Problem, sums: F64x2, mass: F64) -> tuple[F32x2, F32]:
    """Return ``block`` and ``bias`` such that ``bias + x @ block`` is lowest at x's centroid.

    ``block`` has shape (columns, k) and ``bias`` (k,), with k rounded up to whole vectors.
    """
    count, width = sums.shape
    stride = -(-count // lanes.WIDTH) * lanes.WIDTH
    block, bias = empty_block(width, stride), np.full(stride, np.inf, np.float32)
    # Scores are taken relative to the heaviest centroid, which keeps float32 accurate when all
    # centroids share a large part.
    factor, level, half_square, heaviest = np.zeros(count), np.zeros(count), np.zeros(count), 0
    for cluster in range(count):
        length, level[cluster] = _squared_length(problem.rows, sums, cluster)
        if mass[cluster] > mass[heaviest]:
            heaviest = cluster
        if problem.spherical:
            factor[cluster] = 1 / np.sqrt(length) if length > 0 else 0.0
        elif mass[cluster] > 0:
            factor[cluster] = 1 / mass[cluster]
            half_square[cluster] = length * factor[cluster] ** 2 / 2
    for cluster in range(count):
        if mass[cluster] > 0:
            bias[cluster] = half_square[cluster] - half_square[heaviest]
    for column in range(width):
        base = (sums[heaviest, column] - level[heaviest]) * factor[heaviest]
        for cluster in range(count):
            block[column, cluster] = (
                base - (sums[cluster, column] - level[cluster]) * factor[cluster]
            )
    return block, bias


@inline
def _nearest_centroid(rows: Rows, row: int, block: F32x2, bias: F32) -> tuple[int, Any]:
    """Return a row's nearest centroid, and the margin by which it beats the second nearest."""
    nearest, best, second = 0, np.float32(np.inf), np.float32(np.inf)
    for lane in range(0, len(bias), lanes.WIDTH):
        scores = lanes.add_scaled(
            lanes.load(bias, lane), rows.scale[row], dots(rows, row, block, lane)
        )
        found, low, runner_up = lanes.two_lowest(scores)
        second = min(second, runner_up, max(best, low))
        if low < best:
            nearest, best = lane + found, low
    return nearest, second - best


@kernel
def assign_rows(
    rows: Rows, block: F32x2, bias: F32, assignment: Assignment, start: int, stop: int
) -> None:
    """Find the nearest centroid of the rows ``start:stop``."""
    for row in range(start, stop):
        assignment.nearest[row], assignment.margin[row] = _nearest_centroid(rows, row, block, bias)


@inline
def _move(problem: Problem, fit: Fit, sizes: I64, row: int, target: int) -> bool:
    """Move a row to another cluster, unless that would leave its own empty."""
    source, weight = fit.labels[row], problem.weight[row]
    if sizes[source] == 1:
        return False
    for cluster, sign in ((np.int64(source), -1), (np.int64(target), 1)):
        add_row(problem.rows, row, sign * weight, fit.sums, cluster)
        fit.mass[cluster] += sign * weight
        sizes[cluster] += sign
    fit.labels[row] = target
    return True


@kernel
def _fill_empty(problem: Problem, fit: Fit, sizes: Out[I64]) -> None:
    """Give each empty cluster the row that lies farthest from its centroid."""
    count = len(fit.labels)
    for cluster in range(problem.k):
        if sizes[cluster] == 0:
            centroids, distance, farthest = fit.sums.copy(), np.empty(count), -1
            for other in range(problem.k):
                for column in range(centroids.shape[1]):
                    centroids[other, column] /= max(fit.mass[other], 1e-300)
            squared_distances(problem.rows, centroids, fit.labels, distance, 0, count)
            for row in range(count):
                if sizes[fit.labels[row]] > 1 and (
                    farthest < 0 or distance[row] > distance[farthest]
                ):
                    farthest = row
            _move(problem, fit, sizes, farthest, cluster)


@kernel
def _border_rows(margin: F32) -> I64:
    """Return the rows with the smallest margins, by a threshold taken from a few of them."""
    lowest = np.full(16, np.inf, np.float32)
    probes = len(lowest) * _BORDER_SHARE
    for probe in range(probes):
        value = margin[probe * len(margin) // probes]
        for place in range(len(lowest)):
            lowest[place], value = min(lowest[place], value), max(lowest[place], value)
    border, count = np.empty(len(margin), np.int64), 0
    for row in range(len(margin)):
        border[count] = row
        count += margin[row] <= lowest[-1]
    return border[:count]


@kernel
def update(problem: Problem, fit: Fit, assignment: Assignment) -> bool:
    """Lloyd's update step: move rows as assigned, then iterate on the rows near a border.

    Return whether another pass over all rows is needed.
    """
    before = objective_reduction(problem, fit.sums, fit.mass)
    sizes, moved = np.zeros(problem.k, np.int64), 0
    for label in fit.labels:
        sizes[label] += 1
    for row in range(len(fit.labels)):
        if assignment.nearest[row] != fit.labels[row]:
            moved += _move(problem, fit, sizes, row, assignment.nearest[row])
    _fill_empty(problem, fit, sizes)
    if objective_reduction(problem, fit.sums, fit.mass) - before <= problem.tolerance:
        return False

    # Once a good part of the border has moved, the border itself lies somewhere else.
    allowance = len(fit.labels) // (3 * _BORDER_SHARE) - moved
    if allowance > 0:
        border = _border_rows(assignment.margin)
        for _ in range(_BORDER_STEPS):
            block, bias = score_coefficients(problem, fit.sums, fit.mass)
            moved = 0
            for row in border:
                nearest = _nearest_centroid(problem.rows, row, block, bias)[0]
                if nearest != fit.labels[row]:
                    moved += _move(problem, fit, sizes, row, nearest)
            allowance -= moved
            if moved == 0 or allowance <= 0:
                break
    return True


@kernel
def converge_serially(problem: Problem, sums: F64x2, mass: F64) -> Fit:
    """Converge from the centroids ``sums / mass`` on one thread, for small problems."""
    rows, count = problem.rows, len(problem.weight)
    assignment = empty_assignment(count)
    block, bias = score_coefficients(problem, sums, mass)
    assign_rows(rows, block, bias, assignment, 0, count)
    labels = assignment.nearest.copy()
    fit = Fit(
        labels, group_sums(rows, labels, problem.weight, problem.k, 0, count), np.zeros(problem.k)
    )
    for row in range(count):
        fit.mass[labels[row]] += problem.weight[row]
    for _ in range(_MOST_PASSES):
        block, bias = score_coefficients(problem, fit.sums, fit.mass)
        assign_rows(rows, block, bias, assignment, 0, count)
        if not update(problem, fit, assignment):
            break
    return fit


def assign(problem: Problem, sums: F64, mass: F64) -> Assignment:
    """Find every row's nearest centroid, on all cores."""
    rows, assignment = problem.rows, empty_assignment(problem.rows.size)
    block, bias = score_coefficients(problem, sums, mass)
    threads.in_pieces(
        lambda start, stop: assign_rows(rows, block, bias, assignment, start, stop),
        rows.size,
        len(rows.data),
    )
    return assignment


def converge(problem: Problem, labels: I32) -> Fit:
    """Converge from ``labels`` on all cores, for large problems."""
    sums = problem.rows.sums(labels, problem.k, problem.weight)
    fit = Fit(labels.copy(), sums, np.bincount(labels, problem.weight, problem.k).astype(float))
    finish(problem, fit)
    return fit


def finish(problem: Problem, fit: Fit) -> None:
    """Go on iterating a fit in place, until it meets the tolerance of ``problem``."""
    for _ in range(_MOST_PASSES):
        if not update(problem, fit, assign(problem, fit.sums, fit.mass)):
            break

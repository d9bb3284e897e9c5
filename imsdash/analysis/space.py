"""The pixels as points, with the distance that is used between them."""

from dataclasses import dataclass

import numpy as np

from imsdash.analysis.pca import Components
from imsdash.analysis.rows import Rows, span
from imsdash.compute import threads
from imsdash.compute.jit import F32x2, Out, inline, kernel
from imsdash.core.arrays import F32, F64, I32, I64, Array
from imsdash.core.lazy import cached_property
from imsdash.core.recipe import ANGLES, Recipe

_BLOCK_VALUES = 2_000_000


def metric_rows(features: Rows, distance: str) -> Rows:
    """Scale rows so that Euclidean geometry expresses cosine or Pearson distance."""
    if distance not in ANGLES:
        return features
    return features._replace(centred=distance == "pearson").unit()


@dataclass(frozen=True, eq=False)
class Space:
    """What is clustered."""

    rows: Rows
    angular: bool = False
    """Whether the rows stand for unit-length spectra, so that 1 − cos is half a squared gap."""
    power: float = 2.0
    components: Components | None = None
    """The projection that gave the rows, if one did."""

    @classmethod
    def of(cls, rows: Rows, recipe: Recipe, components: Components | None = None) -> "Space":
        """Give rows the recipe's distance."""
        powers = {"manhattan": 1.0, "chebyshev": np.inf, "minkowski": recipe.p}
        return cls(rows, recipe.distance in ANGLES, powers.get(recipe.distance, 2.0), components)

    @property
    def spherical(self) -> bool:
        """Whether the rows themselves have unit length, and so must the centroids."""
        return self.angular and self.components is None

    @cached_property
    def mean(self) -> F64:
        """The mean row."""
        return self.rows.mean()

    @cached_property
    def spread(self) -> F64:
        """Each row's squared Euclidean distance to the mean."""
        return self.rows.squared_distances(self.mean)

    def take(self, chosen: I64) -> "Space":
        """Return the space of some rows."""
        return Space(self.rows.take(chosen), self.angular, self.power, self.components)

    def as_centres(self, sums: F64, mass: Array) -> F64:
        """Turn weighted sums of rows into centroids."""
        size = np.linalg.norm(sums, axis=1) if self.spherical else mass
        centres: F64 = sums / np.maximum(size, 1e-300)[:, None]
        return centres

    def centroids(self, groups: I32, count: int) -> F64:
        """Return the centroid of each group, numbered from 0. Negative ones are left out."""
        return self.as_centres(
            self.rows.sums(groups, count), np.bincount(groups[groups >= 0], minlength=count)
        )

    def squared_gaps(self, points: F64) -> F64:
        """Return squared Euclidean distances, of shape (rows, points)."""
        if len(points) == 1:
            return self.rows.squared_distances(points[0])[:, None]
        offsets = points - self.mean  # working around the mean keeps float32 products accurate
        constant = np.einsum("pd,pd->p", offsets, offsets + 2 * self.mean)
        gaps: F64 = self.spread[:, None] + constant
        gaps -= 2 * self.rows.times(offsets)
        return np.maximum(gaps, 0, out=gaps)

    def distances(self, points: F64) -> F64:
        """Return this space's own distances, of shape (rows, points)."""
        if self.power != 2:
            return _lp_distances(self.rows, points, self.power)
        gaps = self.squared_gaps(points)
        return gaps / 2 if self.angular else np.sqrt(gaps, out=gaps)

    def between(self, points: F64) -> F64:
        """Return the distances among a few points."""
        shift = points.mean(axis=0)
        return Space(Rows.of(points - shift), self.angular, self.power).distances(points - shift)

    def pairwise(self) -> F64:
        """Return the distances among all rows, of which there must be few."""
        count, step = self.rows.size, max(_BLOCK_VALUES // self.rows.width, 8)
        blocks = (np.arange(start, min(start + step, count)) for start in range(0, count, step))
        table = np.hstack([self.distances(self.rows.points(block)) for block in blocks])
        table = (table + table.T) / 2
        np.fill_diagonal(table, 0)
        return table


def _lp_distances(rows: Rows, points: F64, power: float) -> F64:
    # Dividing by the largest coordinate keeps high powers inside float32.
    unit = float(np.abs(points).max()) or 1.0
    block = np.ascontiguousarray(points.T / unit, np.float32)
    result = np.empty((rows.size, len(points)))
    work = len(rows.data) * len(points)
    if power == np.inf:
        order = np.argsort(-np.abs(points), axis=1)
        threads.in_pieces(
            lambda start, stop: _chebyshev(
                rows, 1 / unit, block, order.ravel(), result.ravel(), start, stop
            ),
            rows.size,
            work,
        )
        return result * unit
    alone = np.abs(block, dtype=np.float64) ** power
    if rows.dense:  # every column is stored, so there are no zeros to account for
        alone[:] = 0
    total = alone.sum(axis=0)
    threads.in_pieces(
        lambda start, stop: _power_sums(
            rows, (1 / unit, power), block, alone.ravel(), result.ravel(), start, stop
        ),
        rows.size,
        work,
    )
    distances: F64 = np.maximum(result + total, 0) ** (1 / power) * unit
    return distances


@inline
def _raise(gaps: F64, power: float, result: F64) -> None:
    """Write ``gaps ** power``; by multiplication, which vectorises, where the power is whole."""
    if power == int(power):
        for at in range(len(gaps)):
            result[at] = gaps[at]
        for _ in range(int(power) - 1):
            for at in range(len(gaps)):
                result[at] *= gaps[at]
    else:
        for at in range(len(gaps)):
            result[at] = gaps[at] ** power


@kernel
def _power_sums(
    rows: Rows,
    factors: tuple[float, float],
    block: F32x2,
    alone: F64,
    result: Out[F64],
    start: int,
    stop: int,
) -> None:
    """Sum |x − y|ᵖ − |y|ᵖ over each row's stored values; adding Σ|y|ᵖ then covers its zeros."""
    count = block.shape[1]
    gaps, raised = np.empty(count), np.empty(count)
    for row in range(start, stop):
        first, last, shift = span(rows, row)
        sums = result[row * count : (row + 1) * count]
        sums[:] = 0
        for at in range(first, last):
            column, value = (
                rows.indices[at - shift],
                np.float32(rows.data[at] * rows.scale[row] * factors[0]),
            )
            others, lone = block[column], alone[column * count :]
            for point in range(count):
                gaps[point] = abs(value - others[point])
            _raise(gaps, factors[1], raised)
            for point in range(count):
                sums[point] += raised[point] - lone[point]


@kernel
def _chebyshev(
    rows: Rows, factor: float, block: F32x2, order: I64, result: Out[F64], start: int, stop: int
) -> None:
    """Write the largest |x − y| of each row and point to ``result``, flat (rows, points).

    ``block`` holds the points, of shape (columns, points). ``order`` lists each point's columns
    from its largest coordinate down.
    """
    width, count = block.shape
    stored_by, largest = np.full(width, -1), np.empty(count, np.float32)
    for row in range(start, stop):
        first, last, shift = span(rows, row)
        largest[:] = 0
        for at in range(first, last):
            column, value = (
                rows.indices[at - shift],
                np.float32(rows.data[at] * rows.scale[row] * factor),
            )
            stored_by[column], others = row, block[column]
            for point in range(count):
                largest[point] = max(largest[point], abs(value - others[point]))
        for point in range(count):  # the point's largest coordinate where the row is zero
            if last - first == width:  # it is zero nowhere
                result[row * count + point] = largest[point]
                continue
            for column in order[point * width : (point + 1) * width]:
                if stored_by[column] != row:
                    largest[point] = max(largest[point], abs(block[column, point]))
                    break
            result[row * count + point] = largest[point]


def clearness(distances: F64 | F32, own: I32) -> F64:
    """Return 0 for a pixel midway to another centroid, up to 1 for one at its own."""
    rows = np.arange(len(own))
    near = distances[rows, own].astype(np.float64)
    others = np.where(np.arange(distances.shape[1]) == own[:, None], np.inf, distances).min(axis=1)
    clear: F64 = np.clip(1 - near / np.maximum(others, 1e-300), 0, 1)
    return clear

"""One view of sparse and dense matrices, and the few products that all methods build on."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from imsdash.compute import lanes, threads
from imsdash.compute.jit import F32x2, F64x2, Out, inline, kernel
from imsdash.core.arrays import F32, F64, I32, I64, U32, Array, frozen
from imsdash.core.errors import ImsdashError

Matrix = Any
"""A 2-D numpy array or any scipy sparse matrix."""


class Rows(NamedTuple):
    """The rows of a matrix in CSR form. Dense rows all share one list of column indices."""

    data: F32
    indices: U32
    indptr: I64
    scale: F32
    """A factor on each row, which gives unit-length spectra without a copy of the data."""
    width: int
    dense: bool
    centred: bool = False
    """Whether each row counts with its own mean taken off, which leaves the data sparse."""

    @classmethod
    def sparse(cls, data: Array, indices: Array, indptr: Array, width: int) -> "Rows":
        """Wrap the three arrays of a CSR matrix."""
        with np.errstate(over="ignore"):
            data = frozen(data, np.float32).ravel()
        ones = frozen(np.ones(len(indptr) - 1), np.float32)
        columns = frozen(indices, np.int32).view(np.uint32)
        return cls(data, columns, frozen(indptr, np.int64), ones, int(width), dense=False)

    @classmethod
    def of(cls, matrix: Matrix) -> "Rows":
        """Wrap a matrix, without a copy if it is float32 and, when sparse, CSR."""
        count, width = matrix.shape
        if not sparse.issparse(matrix):
            rows = cls.sparse(matrix, np.arange(width), np.arange(count + 1) * width, width)
            return rows._replace(dense=True)
        matrix = matrix.tocsr()
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        return cls.sparse(matrix.data, matrix.indices, matrix.indptr, width)

    @property
    def size(self) -> int:
        """The number of rows."""
        return len(self.scale)

    def columns(self) -> U32:
        """Return the column of each value in ``data``."""
        return np.tile(self.indices, self.size) if self.dense else self.indices

    def matrix(self) -> Matrix:
        """Return the scaled rows, not centred, as a numpy or scipy matrix."""
        data = self.data
        if (self.scale != 1).any():
            data = data * np.repeat(self.scale, np.diff(self.indptr))
        shape = (self.size, self.width)
        if self.dense:
            return data.reshape(shape)
        parts = (data, self.indices.view(np.int32), self.indptr.astype(np.int32))
        return sparse.csr_array(parts, shape=shape)

    def centre(self, vectors: Array) -> Array:
        """Take each vector's mean off, if the rows are centred."""
        return vectors - vectors.mean(axis=-1, keepdims=True) if self.centred else vectors

    def unit(self) -> "Rows":
        """Return the same rows at unit length. A row of zeros stays zero."""
        length = np.sqrt(self.squared_distances(np.zeros(self.width)))
        if self.centred:  # all that centring leaves of a constant row is rounding error
            uncentred = self._replace(centred=False).squared_distances(np.zeros(self.width))
            length[length <= 1e-6 * np.sqrt(uncentred)] = 0
        scale = np.divide(self.scale, length, out=np.zeros(self.size), where=length > 0)
        return self._replace(scale=frozen(scale, np.float32))

    def take(self, chosen: I64) -> "Rows":
        """Copy out some rows."""
        indptr = np.r_[0, np.cumsum(self.indptr[chosen + 1] - self.indptr[chosen])]
        data, indices = _take(self, chosen, indptr)
        return self._replace(
            data=frozen(data, np.float32),
            indices=self.indices if self.dense else frozen(indices, np.uint32),
            indptr=frozen(indptr, np.int64),
            scale=frozen(self.scale[chosen], np.float32),
        )

    def points(self, chosen: I64) -> F64:
        """Return a few rows as dense vectors."""
        return self.take(chosen).sums(np.arange(len(chosen), dtype=np.int32), len(chosen))

    def times(self, vectors: Array) -> F32:
        """Multiply by ``vectors`` of shape (n, columns). The dot products have shape (rows, n)."""
        block = as_block(self.centre(vectors))
        product = np.empty((self.size, block.shape[1]), np.float32)
        work = len(self.data) * block.shape[1] // lanes.WIDTH
        threads.in_pieces(
            lambda start, stop: _times(self, block, product, start, stop), self.size, work
        )
        return product[:, : len(vectors)]

    def combinations(self, weights: Array) -> F64:
        """Return weighted sums of the rows, of shape (n, columns), for weights of (rows, n)."""
        block = as_block(weights.T)
        parts = threads.in_pieces(
            lambda start, stop: _combine(self, block, start, stop), self.size, 2 * len(self.data)
        )
        return self.centre(np.ascontiguousarray(_total(parts).T[: weights.shape[1]], np.float64))

    def sums(self, groups: I32, count: int, weight: F64 | None = None) -> F64:
        """Add up the rows of each of ``count`` groups, from 0. Negative ones are left out."""
        weight = np.ones(self.size) if weight is None else weight
        # Pieces pay off only while the data outweigh the sums that each piece allocates.
        work = len(self.data) if len(self.data) > 16 * count * self.width else 0
        parts = threads.in_pieces(
            lambda start, stop: group_sums(self, groups, weight, count, start, stop),
            self.size,
            work,
        )
        return self.centre(_total(parts))

    def mean(self) -> F64:
        """Return the mean row."""
        mean: F64 = self.sums(np.zeros(self.size, np.int32), 1)[0] / self.size
        return mean

    def squared_distances(self, point: Array) -> F64:
        """Return each row's squared Euclidean distance to one point, in double precision."""
        points, groups = self.centre(np.array([point], np.float64)), np.zeros(self.size, np.int32)
        result = np.empty(self.size)
        threads.in_pieces(
            lambda start, stop: squared_distances(self, points, groups, result, start, stop),
            self.size,
            len(self.data),
        )
        if not np.isfinite(result).all():
            raise ImsdashError("The matrix holds values that are missing, infinite or too large.")
        return result


def _total(parts: list[Array]) -> Array:
    for part in parts[1:]:
        parts[0] += part
    return parts[0]


def as_block(vectors: Array) -> F32:
    """Turn vectors into the columns of a float32 block whose width is whole lanes."""
    block = empty_block(vectors.shape[1], lanes.padded(len(vectors)))
    block[:, : len(vectors)] = vectors.T
    return block


@kernel
def empty_block(height: int, width: int) -> F32x2:
    """Return zeros that start on a cache line, so that no vector straddles two."""
    memory = np.zeros(height * width + 16, np.float32)
    skip = -(np.int64(memory.ctypes.data) // 4) % 16
    return memory[skip : skip + height * width].reshape(height, width)


@inline
def span(rows: Rows, row: int) -> tuple[Any, Any, Any]:
    """Return where a row's values start and stop, and what to subtract to reach its indices."""
    # Unsigned positions spare each access the test for counting from the end.
    start, stop = np.uint64(rows.indptr[row]), np.uint64(rows.indptr[row + 1])
    return start, stop, start if rows.dense else np.uint64(0)


@inline
def dots(rows: Rows, row: int, block: F32x2, lane: int) -> Any:
    """Return an unscaled row's dot products with the eight columns of ``block`` from ``lane``."""
    at, stop, shift = span(rows, row)
    data, indices, stride = rows.data, rows.indices, block.shape[1]
    one, two, three, four = np.uint64(1), np.uint64(2), np.uint64(3), np.uint64(4)
    a = b = c = d = lanes.fill(0)  # four sums, so that no addition waits for the one before
    while at + four <= stop:
        index = at - shift
        a = lanes.add_scaled(a, data[at], lanes.load(block, indices[index] * stride + lane))
        b = lanes.add_scaled(
            b, data[at + one], lanes.load(block, indices[index + one] * stride + lane)
        )
        c = lanes.add_scaled(
            c, data[at + two], lanes.load(block, indices[index + two] * stride + lane)
        )
        d = lanes.add_scaled(
            d, data[at + three], lanes.load(block, indices[index + three] * stride + lane)
        )
        at += four
    while at < stop:
        a = lanes.add_scaled(a, data[at], lanes.load(block, indices[at - shift] * stride + lane))
        at += one
    return lanes.add_scaled(lanes.add_scaled(a, 1, b), 1, lanes.add_scaled(c, 1, d))


@inline
def add_row(rows: Rows, row: int, weight: float, sums: F64x2, group: Any) -> None:
    """Add a scaled, weighted row to one row of ``sums``."""
    start, stop, shift = span(rows, row)
    factor, target = weight * rows.scale[row], np.uint64(group)
    for at in range(start, stop):
        sums[target, rows.indices[at - shift]] += factor * rows.data[at]


@kernel
def group_sums(rows: Rows, groups: I32, weight: F64, count: int, start: int, stop: int) -> F64x2:
    """Add up the weighted rows ``start:stop`` by group. The result is (count, columns)."""
    sums = np.zeros((count, rows.width))
    for row in range(start, stop):
        if groups[row] >= 0:
            add_row(rows, row, weight[row], sums, groups[row])
    return sums


@kernel
def squared_distances(
    rows: Rows, points: F64x2, groups: I32, result: Out[F64], start: int, stop: int
) -> None:
    """Write the squared distance of the rows ``start:stop`` to the point of their group."""
    lengths = np.zeros(len(points))
    for point in range(len(points)):
        for value in points[point]:
            lengths[point] += value * value
    for row in range(start, stop):
        first, last, shift = span(rows, row)
        group, scale = np.uint64(groups[row]), np.float64(rows.scale[row])
        total = plain_sum = 0.0
        for at in range(first, last):
            value = scale * rows.data[at]
            total += value * (value - 2 * points[group, rows.indices[at - shift]])
            plain_sum += value
        total += lengths[group] - rows.centred * plain_sum**2 / rows.width
        result[row] = 0.0 if total < 0 else total


@kernel
def _times(rows: Rows, block: F32x2, product: Out[F32x2], start: int, stop: int) -> None:
    """Write the rows ``start:stop`` of ``rows @ block``. ``block`` has shape (columns, n)."""
    stride = block.shape[1]
    for row in range(start, stop):
        for lane in range(0, stride, lanes.WIDTH):
            scaled = lanes.add_scaled(lanes.fill(0), rows.scale[row], dots(rows, row, block, lane))
            lanes.store(product, row * stride + lane, scaled)


@kernel
def _combine(rows: Rows, weights: F32x2, start: int, stop: int) -> F32x2:
    """Return ``rows.T @ weights``, of shape (columns, n), over the rows ``start:stop``."""
    stride = weights.shape[1]
    total = empty_block(rows.width, stride)
    for row in range(start, stop):
        first, last, shift = span(rows, row)
        for lane in range(0, stride, lanes.WIDTH):
            weight = lanes.load(weights, row * stride + lane)
            weight = lanes.add_scaled(lanes.fill(0), rows.scale[row], weight)
            for at in range(first, last):
                place = rows.indices[at - shift] * stride + lane
                lanes.store(
                    total, place, lanes.add_scaled(lanes.load(total, place), rows.data[at], weight)
                )
    return total


@kernel
def _take(rows: Rows, chosen: I64, indptr: I64) -> tuple[F32, U32]:
    """Return the CSR values and indices of the chosen rows, whose new ``indptr`` is given."""
    data = np.empty(indptr[-1], np.float32)
    indices = np.empty(0 if rows.dense else indptr[-1], np.uint32)
    for position in range(len(chosen)):
        start, stop, _ = span(rows, chosen[position])
        shift = np.uint64(indptr[position]) - start
        for at in range(start, stop):
            data[at + shift] = rows.data[at]
        if not rows.dense:
            for at in range(start, stop):
                indices[at + shift] = rows.indices[at]
    return data, indices

"""Make a matrix look as if the section had been scanned again."""

from typing import NamedTuple

import numpy as np

from imsdash.analysis.matrix import pixels_by_column
from imsdash.analysis.rows import Rows
from imsdash.compute import threads
from imsdash.compute.jit import inline, kernel
from imsdash.core.arrays import F32, I32, I64, frozen

HEIGHT_NOISE = 0.3
"""The deviation of added noise, as a share of each peak's height."""
REDRAWN = 0.1
"""The share of all cells whose presence is drawn afresh, by how common their column is."""
_DRAWS = 1 << 16  # rows read one run of random numbers from different places, which is quick


class _Draws(NamedTuple):
    gains: F32
    uniforms: F32
    starts: I64
    """Where each row begins to read."""
    donors: I64
    """For each row, another whose peaks it may gain."""


def gains(shape: tuple[int, ...], rng: np.random.Generator) -> F32:
    """Return random factors on peak heights."""
    return np.maximum(1 + HEIGHT_NOISE * rng.standard_normal(shape, np.float32), 0.01)


def noisy(rows: Rows, rng: np.random.Generator) -> Rows:
    """Change every height, drop some peaks and add others.

    Each column stays as common as it was, so a peak that no pixel lacks is never dropped. An added
    peak is as tall as its pixel's weakest, and no pixel loses all.
    """
    length = _DRAWS + 2 * rows.width
    draws = _Draws(
        frozen(gains((length,), rng), np.float32),
        frozen(rng.random(length, np.float32), np.float32),
        frozen(rng.integers(0, _DRAWS, rows.size), np.int64),
        frozen(rng.permutation(rows.size), np.int64),
    )
    dropping = (REDRAWN * (1 - pixels_by_column(rows) / rows.size)).astype(np.float32)
    parts = threads.in_pieces(
        lambda start, stop: _noisy(rows, dropping, draws, start, stop), rows.size, len(rows.data)
    )
    data, indices, counts = (np.concatenate(part) for part in zip(*parts, strict=True))
    return Rows.sparse(data, indices, np.r_[0, np.cumsum(counts)], rows.width)


@inline
def _donor_columns(rows: Rows, donor: int, uniforms: F32, columns: I64) -> None:
    """List the columns that a row may gain from its donor, and then one past every column."""
    theirs, count = rows.indices[rows.indptr[donor] : rows.indptr[donor + 1]], np.uint64(0)
    for at in range(len(theirs)):
        columns[count] = theirs[at]
        count += np.uint64(uniforms[at] < REDRAWN)
    columns[count] = rows.width


@kernel
def _noisy(rows: Rows, dropping: F32, draws: _Draws, start: int, stop: int) -> tuple[F32, I32, I64]:
    """Return the CSR values, indices and row lengths of noisy copies of some rows.

    ``dropping`` has shape (columns,): the probability that a peak in that column is dropped.
    """
    room = rows.indptr[stop] - rows.indptr[start] + 1
    for donor in draws.donors[start:stop]:
        room += rows.indptr[donor + 1] - rows.indptr[donor]
    data, indices = np.empty(room, np.float32), np.empty(room, np.int32)
    counts, added = np.zeros(stop - start, np.int64), np.empty(rows.width + 1, np.int64)
    size, one = np.uint64(0), np.uint64(1)
    for row in range(start, stop):
        heights = rows.data[rows.indptr[row] : rows.indptr[row + 1]]
        columns = rows.indices[rows.indptr[row] : rows.indptr[row + 1]]
        if not len(heights):
            continue
        factors, uniforms = draws.gains[draws.starts[row] :], draws.uniforms[draws.starts[row] :]
        _donor_columns(rows, draws.donors[row], uniforms[rows.width :], added)
        weakest, taken, before = heights[0], np.uint64(0), size
        for height in heights:
            weakest = min(weakest, height)
        for at in range(len(heights)):
            while added[taken] < columns[at]:
                data[size], indices[size] = weakest, added[taken]
                size, taken = size + one, taken + one
            taken += np.uint64(added[taken] == columns[at])
            data[size], indices[size] = heights[at] * factors[at], columns[at]
            size += np.uint64(uniforms[at] >= dropping[columns[at]])
        size += np.uint64(size == before)  # the last peak is still there, to be kept after all
        while added[taken] < rows.width:
            data[size], indices[size] = weakest, added[taken]
            size, taken = size + one, taken + one
        counts[row - start] = size - before
    return data[:size], indices[:size], counts

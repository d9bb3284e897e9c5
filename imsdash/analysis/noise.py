"""Make a matrix look as if the section had been scanned again."""

from typing import NamedTuple

import numpy as np

from imsdash.analysis.matrix import pixels_by_column
from imsdash.analysis.rows import Rows
from imsdash.arrays import F32, I32, I64, frozen
from imsdash.compute.jit import kernel

HEIGHT_NOISE = 0.3
"""The deviation of added noise, as a share of each peak's height."""
REDRAWN = 0.1
"""The share of all cells whose presence is drawn afresh, by how common their column is."""
_DRAWS = 1 << 16  # rows read one run of random numbers from different places, which is quick


class _Draws(NamedTuple):
    gains: F32
    chances: F32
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
    return Rows.sparse(*_noisy(rows, dropping, draws), rows.width)


@kernel
def _noisy(rows: Rows, dropping: F32, draws: _Draws) -> tuple[F32, I32, I64]:
    room = 2 * len(rows.data) + 1  # each row is a donor once
    data, indices = np.empty(room, np.float32), np.empty(room, np.int32)
    indptr, added, size = (
        np.zeros(len(rows.indptr), np.int64),
        np.empty(rows.width + 1, np.int64),
        0,
    )
    for row in range(len(indptr) - 1):
        first, last, draw = rows.indptr[row], rows.indptr[row + 1], draws.starts[row]
        donor, offered = draws.donors[row], 0
        for at in range(rows.indptr[donor], rows.indptr[donor + 1]):
            added[offered] = rows.indices[at]
            offered += draws.chances[draw] < REDRAWN
            draw += 1
        added[offered] = rows.width  # past every column
        weakest, taken = np.float32(np.inf), 0
        for at in range(first, last):
            weakest = min(weakest, rows.data[at])
        for at in range(first, last + (last > first)):
            column = np.int64(rows.indices[at]) if at < last else rows.width
            while added[taken] < column:
                data[size], indices[size] = weakest, added[taken]
                size, taken = size + 1, taken + 1
            if at < last:
                taken += added[taken] == column
                data[size], indices[size] = rows.data[at] * draws.gains[draw], column
                last_left = at == last - 1 and size == indptr[row]
                size += draws.chances[draw] >= dropping[column] or last_left
                draw += 1
        indptr[row + 1] = size
    return data[:size], indices[:size], indptr

"""Shrink a k-means problem: fewer rows by importance sampling, fewer columns by projection."""

import numpy as np

from imsdash.analysis.rows import Rows
from imsdash.compute.jit import F64x2, Out, kernel
from imsdash.core.arrays import F32, F64, I64

_POWER_STEPS = 2


def sample(importance: F64, size: int, rng: np.random.Generator) -> tuple[I64, F64]:
    """Draw about ``size`` distinct rows, with the weights that make sums over them unbiased.

    Half of the chance is even and half follows ``importance``, so a small group far from the rest
    is over-represented rather than missed (Bachem, Lucic and Krause 2018). The draw is systematic,
    which spreads it evenly over the section.
    """
    count = len(importance)
    if size >= count:
        return np.arange(count), np.ones(count)
    return _draw(importance, size, rng.random())


@kernel
def _draw(importance: F64, size: int, reached: float) -> tuple[I64, F64]:
    """Sample systematically from the offset ``reached``, 0 to 1. Return rows and weights."""
    total = 0.0
    for row in range(len(importance)):
        total += importance[row]
    even, factor = size / 2 / len(importance), size / 2 / max(total, 1e-200)
    chosen, weight, found = np.empty(size + 2, np.int64), np.empty(size + 2), 0
    for row in range(len(importance)):
        probability = min(even + factor * importance[row], 1.0)
        reached += probability
        if reached >= found + 1:
            chosen[found], weight[found] = row, 1 / probability
            found += 1
    return chosen[:found], weight[:found]


def leading_directions(rows: Rows, weight: F64, count: int, rng: np.random.Generator) -> F64:
    """Return orthonormal rows that roughly span the leading right singular vectors."""
    mixture: F32 = rng.standard_normal((rows.size, count), np.float32)
    basis = rows.combinations(mixture * np.sqrt(weight)[:, None])
    for _ in range(_POWER_STEPS):
        orthonormalise(basis)
        basis = rows.combinations(rows.times(basis) * (weight / weight.sum())[:, None])
    orthonormalise(basis)
    return basis


@kernel
def orthonormalise(basis: Out[F64x2]) -> None:
    """Gram-Schmidt on the rows. BLAS is avoided, as its rounding can vary with its thread count."""
    for row in range(len(basis)):
        current, original = basis[row], 0.0
        for column in range(len(current)):
            original += current[column] ** 2
        for earlier in range(row):
            other, overlap = basis[earlier], 0.0
            for column in range(len(current)):
                overlap += current[column] * other[column]
            for column in range(len(current)):
                current[column] -= overlap * other[column]
        length = 0.0
        for column in range(len(current)):
            length += current[column] ** 2
        factor = 1 / np.sqrt(length) if length > 1e-20 * original else 0.0
        for column in range(len(current)):
            current[column] *= factor

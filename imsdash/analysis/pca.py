"""Centred principal components that leave the matrix sparse (Conway 2016, chapter 6)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from imsdash.analysis.kmeans.sketch import orthonormalise
from imsdash.analysis.rows import Rows
from imsdash.compute import lanes
from imsdash.core import progress
from imsdash.core.arrays import F32, F64

_MOST_STEPS = 16
_TOLERANCE = 1e-3
QUICK_STEPS = 4  # enough for every component that stands out of the noise


@dataclass(frozen=True, eq=False)
class Components:
    """Directions of greatest variance, strongest first."""

    mean: F64
    loadings: F64
    """Orthonormal, components by columns. Each one's largest entry is positive."""
    variance: F64

    def scores(self, rows: Rows) -> F32:
        """Project rows on the components. The result has shape (rows, components)."""
        offset = np.einsum("qd,d->q", self.loadings, self.mean).astype(np.float32)
        return rows.times(self.loadings) - offset


def principal_components(
    rows: Rows,
    count: int,
    *,
    smooth: Callable[[F32], F32] | None = None,
    steps: int = _MOST_STEPS,
    centre: bool = True,
) -> Components:
    """Find up to ``count`` components by block Krylov iteration (Musco and Musco 2015).

    It stops after ``steps`` passes, or once no variance moves by more than 0.1%. ``smooth``, a
    symmetric operator on per-pixel values, makes these the components of the smoothed rows.
    Without ``centre`` they are the plain right singular vectors.
    """
    count, mean = min(count, rows.width, rows.size), rows.mean() if centre else np.zeros(rows.width)

    def covariance_times(block: F64) -> F64:
        scores = Components(mean, block, mean[:0]).scores(rows)
        scores = smooth(scores) if smooth else scores
        # Float32 sums stay in range and lose least when the scores are small and centred.
        size = float(np.abs(scores).max()) or 1.0
        scores /= size
        excess = np.outer(scores.sum(axis=0, dtype=np.float64), mean)
        return (rows.combinations(scores) - excess) * (size / max(rows.size - 1, 1))

    width = min(lanes.padded(count + 4), rows.width)
    block = np.random.default_rng(0).standard_normal((width, rows.width))
    basis, projected, variance = np.empty((0, rows.width)), np.empty((0, 0)), np.zeros(count)
    for step in range(steps):
        progress.report("Finding principal components", step / steps)
        block = _new_directions(block, basis)
        if not len(block):
            break
        basis, block = np.vstack([basis, block]), covariance_times(block)
        projected = np.pad(projected, (0, len(block)))
        projected[-len(block) :] = block @ basis.T
        values, vectors = np.linalg.eigh(projected)  # reads the lower triangle
        previous, variance = variance, np.maximum(values[::-1][:count], 0)
        if (variance - previous <= _TOLERANCE * variance).all():
            break
    loadings = vectors[:, ::-1][:, :count].T @ basis
    loadings *= np.sign(loadings[np.arange(count), np.abs(loadings).argmax(axis=1)])[:, None]
    return Components(mean, loadings, variance)


def _new_directions(block: F64, basis: F64) -> F64:
    """Return an orthonormal basis of what ``block`` adds to ``basis``."""
    block = block[: block.shape[1] - len(basis)]
    for _ in range(2):  # the second round repairs the rounding of the first
        before = np.linalg.norm(block, axis=1)
        block = block - (block @ basis.T) @ basis
        block = np.ascontiguousarray(block[np.linalg.norm(block, axis=1) > 1e-9 * before])
        orthonormalise(block)
    return block[block.any(axis=1)]

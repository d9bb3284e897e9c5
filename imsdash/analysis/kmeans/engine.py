"""The k-means entry points: check the input, find good starts, converge the best."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np
from scipy import sparse

from imsdash.analysis.kmeans import lloyd
from imsdash.analysis.kmeans.race import Level, candidate_labels
from imsdash.analysis.rows import Matrix, Rows
from imsdash.core.arrays import F64, I32
from imsdash.core.errors import ImsdashError, counted

_ROUGH, _EXACT = 1e-4, 1e-7  # shares of a cluster's spread; see Level.problem


@dataclass(frozen=True, eq=False)
class Clustering:
    """The result of k-means."""

    labels: I32
    """Each row's index into ``centroids``. Cluster 0 is the largest, and none is empty.

    As 0 is a cluster here, give :func:`imsdash.compare` the keyword ``left_out=None``.
    """
    centroids: F64
    """Shape (k, columns). With cosine distance they have unit length."""
    objective: float
    """Σ‖x − c‖², or Σ(1 − cos(x, c))."""


def kmeans(matrix: Matrix, k: int = 4, distance: str = "euclidean", seed: int = 0) -> Clustering:
    """Group the rows of a sparse or dense matrix into ``k`` clusters.

    Parameters
    ----------
    matrix
        Shape (rows, columns): a numpy array or any scipy sparse matrix. It is left unchanged.
    k
        The number of clusters.
    distance
        ``"euclidean"``, or ``"cosine"`` for spherical k-means.
    seed
        The same seed gives the same labels on any number of threads.

    Returns
    -------
    Clustering
        ``labels`` of shape (rows,) that count from 0, ``centroids`` and the ``objective``.
    """
    if distance not in ("euclidean", "cosine"):
        raise ImsdashError(f"k-means takes euclidean or cosine distance, not {distance!r}.")
    for name, value, least in (("k", k, 1), ("The seed", seed, 0)):
        if not isinstance(value, Integral) or value < least:
            raise ImsdashError(f"{name} must be a whole number of at least {least}.")
    if not sparse.issparse(matrix):
        matrix = np.asarray(matrix)
    if matrix.ndim != 2 or 0 in matrix.shape or matrix.dtype.kind not in "fiub":
        raise ImsdashError("k-means needs a matrix of numbers with one row for each item.")

    spherical, centre = distance == "cosine", 0.0
    if not spherical and not sparse.issparse(matrix):
        centre = matrix[0]  # so that an offset does not use up float32's digits
        matrix = np.subtract(matrix, centre, dtype=np.result_type(matrix, np.float32))
    rows = Rows.of(matrix)
    found = cluster_rows(rows.unit() if spherical else rows, int(k), spherical=spherical, seed=seed)
    return Clustering(found.labels, found.centroids + centre, found.objective)


def cluster_rows(
    rows: Rows, k: int, *, spherical: bool = False, seed: int = 0, start: I32 | None = None
) -> Clustering:
    """Run k-means on rows, of unit length if ``spherical``; from the labels ``start`` if given."""
    if k > rows.size:
        raise too_few_spectra(k)
    mean = rows.mean()
    full = Level(rows, np.ones(rows.size), mean, rows.squared_distances(mean), k, spherical)
    starts = [start] if start is not None else candidate_labels(full, np.random.default_rng(seed))
    fit = min(
        (lloyd.converge(full.problem(_ROUGH), labels) for labels in starts), key=full.objective
    )
    lloyd.finish(full.problem(_EXACT), fit)

    order = np.argsort(-fit.mass, kind="stable")
    centroids = rows.centre(fit.sums[order] / fit.mass[order, None])
    if spherical:
        centroids /= np.maximum(np.linalg.norm(centroids, axis=1, keepdims=True), 1e-300)
    if _coincide(centroids):
        raise too_few_spectra(k)
    labels = np.argsort(order).astype(np.int32)[fit.labels]
    return Clustering(labels, centroids, max(full.objective(fit), 0.0))


def too_few_spectra(k: int) -> ImsdashError:
    """Say that ``k`` is more than the data can fill."""
    advice = "Choose a smaller k." if k > 2 else "Under these settings they are all alike."
    return ImsdashError(
        f"There are too few different spectra for {counted(k, 'cluster')}. {advice}"
    )


def _coincide(centroids: F64) -> bool:
    """Two centroids at one place mean that identical rows were split to fill the clusters."""
    probe = np.einsum("kd,d->k", centroids, np.cos(np.arange(centroids.shape[1])))
    ordered = centroids[np.argsort(probe)]
    gaps, sizes = np.abs(np.diff(ordered, axis=0)).max(axis=1), np.abs(ordered[1:]).max(axis=1)
    return bool((gaps <= 1e-6 * sizes).any())

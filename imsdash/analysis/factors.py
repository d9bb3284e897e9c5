"""Independent and non-negative components, beside the principal ones."""

import math
import warnings

import numpy as np

from imsdash.analysis.pca import Components
from imsdash.analysis.rows import Rows
from imsdash.core import progress
from imsdash.core.arrays import F32, F64, Array

_ICA_SAMPLE = 50_000
_NMF_PASSES = 200
_NMF_TOLERANCE = 1e-5


def independent(scores: F32, components: Components, seed: int = 0) -> tuple[F32, F64]:
    """Rotate principal components by FastICA.

    Return scores of shape (rows, components) and loadings of shape (components, columns).
    """
    from sklearn.decomposition import FastICA
    from sklearn.exceptions import ConvergenceWarning

    real = components.variance > 1e-8 * components.variance[0]
    deviation = np.sqrt(components.variance[real])
    white = scores[:, real] / deviation
    sample = white[:: math.ceil(len(white) / _ICA_SAMPLE)]
    # Noise has no preferred axes, so components that hold only noise never converge.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fitted = FastICA(whiten=False, random_state=seed, max_iter=100, tol=1e-3).fit(sample)
    sources = white @ fitted.components_.T
    loadings = (fitted.components_ * deviation) @ components.loadings[real]
    sign = np.where((sources**3).sum(axis=0) < 0, -1, 1)  # the long tail points up
    order = np.argsort(-np.linalg.norm(loadings, axis=1))
    return (sources * sign)[:, order].astype(np.float32), (loadings * sign[:, None])[order]


def non_negative(rows: Rows, start: F64) -> tuple[F32, F64]:
    """Factorise non-negative rows as scores times loadings, from the loadings ``start``.

    This is coordinate descent on the squared error (Cichocki and Phan 2009), as in scikit-learn,
    on the faster products of :class:`Rows`.
    """
    loadings, scores = np.array(start), np.zeros((len(start), rows.size))
    total, error = rows.squared_distances(np.zeros(rows.width)).sum(), np.inf
    for done in range(_NMF_PASSES):
        progress.report("Finding non-negative components", done / _NMF_PASSES)
        _descend(scores, np.einsum("id,jd->ij", loadings, loadings), rows.times(loadings).T)
        gram, target = np.einsum("in,jn->ij", scores, scores), rows.combinations(scores.T)
        _descend(loadings, gram, target)
        fit = np.einsum("id,id", loadings, 2 * target - np.einsum("ij,jd->id", gram, loadings))
        previous, error = error, total - fit
        if previous - error <= _NMF_TOLERANCE * error:
            break
    size = np.maximum(np.linalg.norm(loadings, axis=1, keepdims=True), 1e-300)
    order = np.argsort(-np.linalg.norm(scores * size, axis=1))
    return (scores * size)[order].T.astype(np.float32), (loadings / size)[order]


def _descend(factor: F64, gram: F64, target: Array) -> None:
    """Update each row of one factor in place, with the other factor fixed."""
    for row in range(len(factor)):
        step = (target[row] - np.einsum("j,jn->n", gram[row], factor)) / max(gram[row, row], 1e-300)
        factor[row] = np.maximum(factor[row] + step, 0)

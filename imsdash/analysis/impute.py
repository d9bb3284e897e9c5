"""Fill the cells that a table marks as missing. An absent peak is a zero, not one of them."""

import math

import numpy as np
from sklearn.impute import KNNImputer
from sklearn.utils.extmath import randomized_svd

from imsdash.core import progress
from imsdash.core.arrays import F32

NEIGHBOURS = 5
DONORS = 5000
RANK = 10
_ROUNDS = 30


def impute(values: F32, method: str) -> F32:
    """Replace each NaN by ``mean``, ``knn`` or ``svd`` (Troyanskaya et al. 2001), never below 0."""
    missing = np.isnan(values)
    means = np.nansum(values, axis=0, dtype=np.float64) / np.maximum((~missing).sum(axis=0), 1)
    filled: F32 = np.where(missing, means.astype(np.float32), values)
    if method == "knn":
        # Donors come from an even sample, which keeps the time linear in the number of pixels.
        donors = values[:: math.ceil(len(values) / DONORS)].astype(np.float64)
        imputer = KNNImputer(n_neighbors=NEIGHBOURS, keep_empty_features=True).fit(donors)
        lacking = np.flatnonzero(missing.any(axis=1))
        for start in range(0, len(lacking), 1000):
            progress.report("Filling missing cells", start / len(lacking))
            rows = lacking[start : start + 1000]
            filled[rows] = imputer.transform(values[rows].astype(np.float64))
    elif method == "svd":
        # Raising the rank step by step keeps the first rough guesses from being fitted exactly.
        highest = max(min(RANK, min(values.shape) // 3), 1)
        for done in range(_ROUNDS):
            progress.report("Filling missing cells", done / _ROUNDS)
            left, sizes, right = randomized_svd(
                filled, min(1 + done // 2, highest), n_iter=2, random_state=0
            )
            np.copyto(filled, np.maximum(left * sizes @ right, 0), where=missing)
    return filled

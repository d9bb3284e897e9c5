"""How alike two clusterings are (Conway 2016, section 7.1), from their contingency table."""

from typing import Any, NamedTuple

import numpy as np
import scipy  # loads scipy.optimize, which is slow to import, only when it is used

from imsdash.core.arrays import F64, I64, Array, Mask
from imsdash.core.errors import ImsdashError

_MOST_LABELS = 2000


class Measure(NamedTuple):
    """How to name and read one measure."""

    label: str
    help: str
    similarity: bool
    """Whether higher is more alike, with 1 for equal; otherwise equal clusterings give 0."""


MEASURES = {
    "jaccard": Measure("Jaccard distance", "How little the matched clusters overlap", False),
    "variation_of_information": Measure(
        "Variation of information", "What one map fails to tell about the other", False
    ),
    "rand": Measure("Rand index", "The share of pixel pairs treated alike", True),
    "adjusted_rand": Measure("Adjusted Rand index", "Agreement beyond chance", True),
    "prediction_strength": Measure(
        "Prediction strength", "How well the column keeps the row's worst cluster together", True
    ),
    "prediction_error_loss": Measure(
        "Prediction error loss", "The share of pixel pairs treated differently", False
    ),
}


def compare(first: Any, second: Any, *, left_out: int | None = 0) -> dict[str, float]:
    """Return all six measures for two labellings of the same pixels (Conway 2016, section 7.1).

    ``first`` and ``second`` have shape (pixels,). The result has the keys ``jaccard``,
    ``variation_of_information`` (in nats) and ``prediction_error_loss``, which are 0 for equal
    clusterings, and ``rand``, ``adjusted_rand`` and ``prediction_strength``, which are 1.

    The label ``left_out`` marks a pixel that is in no cluster, as does NaN, and only pixels
    clustered in both count. For labels that count from 0, such as those of :func:`imsdash.kmeans`
    or scikit-learn, pass ``left_out=None``. Words, and True and False, always name clusters.
    """
    return measures(contingency(first, second, left_out=left_out))


def contingency(first: Any, second: Any, *, left_out: int | None = 0) -> I64:
    """Count the pixels in each pair of clusters. Row and column 0 hold those left out."""
    a, b = _numbered(first, left_out), _numbered(second, left_out)
    if len(a) != len(b):
        raise ImsdashError(f"The clusterings differ in size: {len(a):,} and {len(b):,} pixels.")
    height, width = int(a.max()) + 1, int(b.max()) + 1
    cell = a.astype(np.intp) * width
    cell += b
    return np.bincount(cell, minlength=height * width).reshape(height, width)


def _numbered(labels: Any, left_out: int | None) -> Array:
    """Return small whole numbers: 0 for a pixel that was left out, and clusters from 1."""
    values = np.asarray(labels)
    if values.ndim != 1 or not len(values):
        raise ImsdashError("A clustering is a list with one label for each pixel.")
    if values.dtype.kind in "iu" and values.min() >= 0 and values.max() < _MOST_LABELS:
        if left_out == 0:
            return values.astype(np.int16, copy=False)
        if left_out is None:
            return values.astype(np.int16) + 1
    names, positions = np.unique(values, return_inverse=True)
    if len(names) > _MOST_LABELS:
        raise ImsdashError(f"A clustering may have up to {_MOST_LABELS:,} different labels.")
    numbers = np.arange(1, len(names) + 1)
    if values.dtype.kind != "b":
        numbers[names == left_out] = 0
    if values.dtype.kind == "f":
        numbers[np.isnan(names)] = 0
    return numbers[positions]


def measures(counts: I64) -> dict[str, float]:
    """Return the six measures of a table from :func:`contingency`."""
    table = counts[1:, 1:].astype(float)
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    if not table.size:
        raise ImsdashError("No pixel is clustered in both clusterings.")
    total, rows, columns = table.sum(), table.sum(axis=1), table.sum(axis=0)

    overlap = jaccard(table)
    matched = overlap[scipy.optimize.linear_sum_assignment(overlap, maximize=True)].sum()
    pairs, both = _pairs(total), _pairs(table).sum()
    in_first, in_second = _pairs(rows).sum(), _pairs(columns).sum()
    disagreeing = in_first + in_second - 2 * both
    chance = in_first * in_second / max(pairs, 1)
    kept = _pairs(table).sum(axis=1)[rows > 1] / _pairs(rows[rows > 1])
    adjusted_rand = 1.0
    if disagreeing:
        adjusted_rand = (both - chance) / ((in_first + in_second) / 2 - chance)
    values = {
        "jaccard": 1 - matched / max(table.shape),
        "variation_of_information": max(
            2 * _entropy(table) - _entropy(rows) - _entropy(columns), 0
        ),
        "rand": 1 - disagreeing / max(pairs, 1),
        "adjusted_rand": adjusted_rand,
        "prediction_strength": kept.min(initial=1),
        "prediction_error_loss": 2 * disagreeing / total**2,
    }
    return {name: float(value) for name, value in values.items()}


def _pairs(count: Any) -> Any:
    return count * (count - 1) / 2


def _entropy(counts: F64) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-(shares * np.log(shares)).sum())


def jaccard(table: Array) -> F64:
    """Return intersection over union for each pair of clusters in a table of counts."""
    union = table.sum(axis=1, keepdims=True) + table.sum(axis=0) - table
    overlap: F64 = table / np.maximum(union, 1)
    return overlap


def best_match(labels: Array, chosen: Mask) -> tuple[int, float]:
    """Return the cluster with the highest Jaccard index against some pixels, and that index.

    Pixels that were not clustered do not count. If no cluster overlaps, the answer is ``0, 0``.
    """
    table = contingency(labels, chosen.view(np.uint8))
    overlap = jaccard(table[1:])[:, 1] if table.shape[1] > 1 else np.zeros(1)
    return (int(overlap.argmax()) + 1, float(overlap.max())) if overlap.any() else (0, 0.0)


def differing(first: Array, second: Array) -> Mask:
    """Return the pixels, clustered in both, that lie outside the best pairing of clusters."""
    overlap = jaccard(contingency(first, second)[1:, 1:])
    rows, columns = scipy.optimize.linear_sum_assignment(overlap, maximize=True)
    partner = np.zeros(len(overlap) + 1, second.dtype)
    partner[rows + 1] = columns + 1
    differs: Mask = (first > 0) & (second > 0) & (partner[first] != second)
    return differs


def dependence(first: Array, second: Array) -> float:
    """Return mutual information as a share of the smaller entropy: 0 if unrelated, 1 if nested."""
    table = contingency(first, second)[1:, 1:].astype(float)
    entropies = _entropy(table.sum(axis=0)), _entropy(table.sum(axis=1))
    return (sum(entropies) - _entropy(table)) / max(min(entropies), 1e-9) if table.any() else 0.0

"""The iterative signature algorithm (Bergmann, Ihmels and Barkai 2003).

A bicluster is a set of pixels and a set of peaks that pick each other out. Biclusters may overlap
and need not cover the section.
"""

import numpy as np

from imsdash.analysis.methods import Outcome, Task
from imsdash.analysis.rows import Rows
from imsdash.core import progress
from imsdash.core.arrays import F32, F64, Array, frozen
from imsdash.core.errors import ImsdashError, counted

PIXEL_THRESHOLD = 0.5
PEAK_THRESHOLD = 1.0
"""In standard deviations above the mean score."""
RAREST = 0.02
"""Peaks in a smaller share of the pixels are not used; standardising would inflate them."""
_RANDOM_SEEDS = 12
_MOST_PASSES = 30
_SAME = 0.5


def run(task: Task) -> Outcome:
    """Grow biclusters from k-means clusters and from single pixels; keep up to k distinct ones."""
    rows = task.space.rows
    seeds = np.zeros((task.k + _RANDOM_SEEDS, rows.size), np.float32)
    seeds[task.kmeans().labels, np.arange(rows.size)] = 1
    single = task.sample(_RANDOM_SEEDS)
    seeds[task.k + np.arange(len(single)), single] = 1
    pixels, peaks = signatures(rows, seeds)

    members, kept = pixels > 0, list[int]()
    for one in np.flatnonzero(members.any(axis=1) & peaks.any(axis=1)).tolist():
        overlaps = (
            (members[one] & members[other]).sum() / (members[one] | members[other]).sum()
            for other in kept
        )
        if len(kept) < task.k and all(overlap < _SAME for overlap in overlaps):
            kept.append(one)
    if not kept:
        raise ImsdashError("No bicluster stands out in these data.")
    labels = np.where(members[kept].any(axis=0), pixels[kept].argmax(axis=0), -1).astype(np.int32)
    note = (
        f"{counted(len(kept), 'bicluster')} found. The map shows each pixel's strongest, and "
        f"leaves out the {counted(np.count_nonzero(labels < 0), 'pixel')} in none."
    )
    return Outcome(
        labels, note, {"peaks": peaks[kept] > 0, "membership": pixels[kept].astype(np.float16)}
    )


def signatures(rows: Rows, pixels: F32) -> tuple[F32, F64]:
    """Iterate seeds (one row each) to fixed points. Return their pixel and peak scores."""
    mean = rows.mean()
    squares = rows._replace(
        data=frozen(rows.data**2, np.float32), scale=frozen(rows.scale**2, np.float32)
    )
    deviation = np.sqrt(np.maximum(squares.mean() - mean**2, 0))
    occurrences = np.bincount(rows.columns(), minlength=rows.width)
    usable = (occurrences >= RAREST * rows.size) & (deviation > 1e-3 * mean)
    peaks, pixels = np.zeros((len(pixels), rows.width)), pixels.copy()
    moving = np.arange(len(pixels) if usable.any() else 0)
    for done in range(_MOST_PASSES):
        if not len(moving):
            break
        progress.report("Growing biclusters", done / _MOST_PASSES)
        excess = rows.combinations(pixels[moving].T) - np.outer(pixels[moving].sum(axis=1), mean)
        peaks[np.ix_(moving, usable)] = _above(
            excess[:, usable] / deviation[usable], PEAK_THRESHOLD
        )
        scores = rows.times(peaks[moving] / np.where(usable, deviation, 1)).T
        before = pixels[moving] > 0
        pixels[moving] = _above(np.ascontiguousarray(scores), PIXEL_THRESHOLD)
        moving = moving[(before != (pixels[moving] > 0)).sum(axis=1) > 0.002 * before.sum(axis=1)]
    return pixels, peaks


def _above(scores: Array, threshold: float) -> Array:
    """Keep the scores that stand out, scaled to a maximum of 1 in each row."""
    scores = scores - scores.mean(axis=1, keepdims=True)
    scores *= scores > threshold * scores.std(axis=1, keepdims=True)
    return np.asarray(scores / np.maximum(scores.max(axis=1, keepdims=True), 1e-30))

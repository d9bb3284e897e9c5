"""Fuzzy c-means (Bezdek 1981), guarded against its collapse in many dimensions.

With thousands of dimensions all distances are nearly equal, and the textbook fuzziness of 2 draws
every centre to the overall mean. So by default it is lowered until the centres stay apart.
"""

import numpy as np

from imsdash.analysis.methods import Outcome, Task
from imsdash.analysis.space import Space
from imsdash.core import progress
from imsdash.core.arrays import F64
from imsdash.core.errors import ImsdashError

_FUZZINESS_TO_TRY = (2.0, 1.5, 1.3, 1.2, 1.1, 1.05, 1.02, 1.01)
_MOST_PASSES = 200
_TOLERANCE = 1e-3


def run(task: Task) -> Outcome:
    """Start from k-means. Each pixel is labelled by its largest membership."""
    start, chosen = task.kmeans().centroids, task.recipe.fuzziness
    for fuzziness in [chosen] if chosen else _FUZZINESS_TO_TRY:
        progress.report(f"Fuzzy c-means with fuzziness {fuzziness:g}")
        shares = memberships(task.space, start, fuzziness, least_gap=0.05 if chosen else 0.6)
        if shares is not None:
            labels = shares.argmax(axis=1).astype(np.int32)
            return Outcome(
                labels,
                f"The fuzziness is {fuzziness:g}.",
                {"membership": shares.T.astype(np.float16)},
            )
    raise ImsdashError("The fuzzy clusters merge into one another. Lower the fuzziness or k.")


def memberships(space: Space, centres: F64, fuzziness: float, least_gap: float = 0) -> F64 | None:
    """Iterate from ``centres``, and return memberships of shape (rows, clusters).

    Return None once two centres are closer than the share ``least_gap`` of their first distance.
    """
    plain = Space(space.rows)
    closest = least_gap * plain.between(centres) * (1 - np.eye(len(centres)))
    shares = np.zeros((len(centres), space.rows.size), np.float32)
    for _ in range(_MOST_PASSES):
        gaps = np.ascontiguousarray(space.squared_gaps(centres).T, np.float32) + np.float32(1e-30)
        previous, shares = shares, (gaps.min(axis=0) / gaps) ** np.float32(1 / (fuzziness - 1))
        shares /= shares.sum(axis=0)
        if np.abs(shares - previous).max() < _TOLERANCE:
            break
        weights = shares ** np.float32(fuzziness)
        centres = space.as_centres(
            space.rows.combinations(weights.T), weights.sum(axis=1, dtype=float)
        )
        if (plain.between(centres) < closest).any():
            return None
    return shares.T.astype(np.float64)

"""Clusters from the signs of the first principal components (Conway 2016, section 6.5)."""

import numpy as np

from imsdash.analysis import linkage
from imsdash.analysis.kmeans.engine import too_few_spectra
from imsdash.analysis.methods import Outcome, Task
from imsdash.analysis.space import Space
from imsdash.core.arrays import I32
from imsdash.core.errors import ImsdashError
from imsdash.core.recipe import MOST_SIGN_COMPONENTS


def run(task: Task) -> Outcome:
    """Use the recipe's number of components or, by default, the fewest that give k groups."""
    return Outcome(sign_labels(task, task.recipe.pca))


def sign_labels(task: Task, components: int = 0) -> I32:
    """Group rows by their pattern of signs, then merge the closest centroids until k remain."""
    fewest = (task.k - 1).bit_length()
    for count in [components] if components else range(fewest, MOST_SIGN_COMPONENTS + 1):
        signs = task.scores(count) > 0
        patterns = signs @ (1 << np.arange(signs.shape[1]))
        sizes = np.bincount(patterns)
        groups, sizes = (np.cumsum(sizes > 0) - 1).astype(np.int32)[patterns], sizes[sizes > 0]
        if len(sizes) >= task.k:
            plain = Space(task.space.rows)
            gaps = plain.between(plain.centroids(groups, len(sizes)))
            merges = linkage.agglomerate((gaps + gaps.T) / 2, sizes, "centroid")
            return linkage.cut(merges, task.k)[groups]
    if len(sizes) == 1:
        raise too_few_spectra(2)
    raise ImsdashError(
        f"The signs give only {len(sizes)} groups. Use more components or a smaller k."
    )

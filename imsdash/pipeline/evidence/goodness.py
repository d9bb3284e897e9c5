"""How good a clustering is, by measures that need no truth."""

import numpy as np

from imsdash.analysis import validity
from imsdash.core.errors import ImsdashError
from imsdash.core.recipe import Stage
from imsdash.pipeline import noise
from imsdash.pipeline.cache import Result
from imsdash.pipeline.clustering import Analysis
from imsdash.pipeline.stages import Keep, stage

NOISY_ROUNDS = 3


@stage("silhouette scorer", after=Stage.SPACE, keep=Keep.MEMORY)
def silhouettes(analysis: Analysis) -> validity.Silhouettes:
    """Return the scorer that all clusterings of one space share."""
    return validity.Silhouettes(analysis.space())


@stage("goodness", after=Stage.SPLITS, keep=Keep.BACKEND)
def goodness(analysis: Analysis) -> Result:
    """Return homogeneity, separation, silhouette, redundancy and WADP of one clustering.

    Only the pixels that have a cluster count.
    """
    labels, all_groups = analysis.segmentation().labels, analysis.groups()
    used = np.flatnonzero(all_groups >= 0)
    if not len(used):
        raise ImsdashError("No pixel is in a cluster, so there is nothing to measure.")
    groups = all_groups[used]
    if len(used) == len(all_groups):
        space, silhouette = analysis.space(), silhouettes(analysis)
    else:
        space = analysis.space().take(used)
        silhouette = validity.Silhouettes(space)
    adjacent = analysis.neighbourhoods(1).pairs()
    adjacent = np.searchsorted(used, adjacent[:, (all_groups[adjacent] >= 0).all(axis=0)])
    noisy_copies = (noise.perturbed(analysis, number) for number in range(NOISY_ROUNDS))
    return {
        "homogeneity": validity.homogeneity(space, groups, analysis.centroids()),
        "separation": validity.separation(space, groups, analysis.centroids()),
        "silhouette": silhouette(groups),
        "redundancy": validity.redundancy(groups, adjacent),
        "wadp": float(np.mean([validity.wadp(labels, noisy) for noisy in noisy_copies])),
    }

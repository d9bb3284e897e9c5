"""The one rule that turns a person's cancer mark into a centroid.

If a cluster matches the mark, it is that cluster's centroid. Otherwise it is the mark's own mean
spectrum. The screen, models, reports and the API all ask here.
"""

from typing import NamedTuple

import numpy as np

from imsdash.core.arrays import F32, F64, U8
from imsdash.core.errors import ImsdashError
from imsdash.core.recipe import Stage
from imsdash.core.section import Pixels, Section
from imsdash.core.study import is_sampled
from imsdash.pipeline import whole
from imsdash.pipeline.clustering import Analysis
from imsdash.pipeline.stages import Keep, stage

LEAST_OVERLAP = 0.5
"""The Jaccard index from which a cluster counts as the marked tissue."""


class Match(NamedTuple):
    """How well a clustering found the marked pixels."""

    cluster: int
    """The cluster that is the marked tissue; 0 if none is."""
    overlap: float
    """The highest Jaccard index of any cluster with the mark."""


class Centroid(NamedTuple):
    """Where the distances to cancer are measured from."""

    point: F64
    """One row, in the space that was clustered."""
    cluster: int
    """The cluster whose centroid it is; 0 if it is the mark's own mean."""
    overlap: float

    @property
    def percent(self) -> str:
        """The overlap as text, never rounded up to the threshold."""
        return f"{int(100 * self.overlap)}%"


def match(section: Section, labels: U8, mark: Pixels) -> Match:
    """Return the cluster that matches a mark, if one does.

    Every marked pixel with peaks counts, clustered or not. So what remains of a mark that is
    mostly left out matches nothing.
    """
    if mark.mask.shape != (len(section),):
        raise ImsdashError("The cancer mark refers to the pixels of another section.")
    measured = section.spectra.counts > 0
    sizes = np.bincount(labels[measured], minlength=2)
    marked = np.bincount(labels[measured & mark.mask], minlength=len(sizes))
    overlaps = (marked / np.maximum(sizes + marked.sum() - marked, 1))[1:]
    best = int(overlaps.argmax())
    return Match(best + 1 if overlaps[best] >= LEAST_OVERLAP else 0, float(overlaps[best]))


@stage("cancer centroid", after=Stage.SPLITS, keep=Keep.BACKEND)
def centroid(analysis: Analysis, mark: Pixels) -> Centroid:
    """Return the cancer centroid of an analysis."""
    labels = analysis.segmentation().labels
    return centroid_among(analysis, labels, analysis.centroids(), mark)


def centroid_among(analysis: Analysis, labels: U8, centroids: F64, mark: Pixels) -> Centroid:
    """Return the cancer centroid, given any classes and their centroids."""
    cluster, overlap = match(analysis.section, labels, mark)
    point = centroids[cluster - 1 : cluster] if cluster else _mean_spectrum(analysis, mark)
    return Centroid(point, cluster, overlap)


def describe(found: Centroid, clustering: str) -> str:
    """Say in one sentence where the distances to cancer are measured from in some clustering."""
    marked = "the pixels that a person marked as cancer"
    if found.cluster:
        return (
            f"In {clustering}, one cluster matches {marked} (Jaccard index {found.percent}), and "
            "gives the cancer centroid."
        )
    return (
        f"In {clustering}, no cluster matches {marked} (the best Jaccard index is "
        f"{found.percent}), so their own mean spectrum is the cancer centroid."
    )


def distance_map(analysis: Analysis, mark: Pixels) -> F32:
    """Return each pixel's distance to the cancer centroid."""
    return whole.distances(analysis, centroid(analysis, mark).point)


def _mean_spectrum(analysis: Analysis, mark: Pixels) -> F64:
    """Average all the marked pixels, also those that the clustering leaves out."""
    all_in_matrix = analysis.allowed()[mark.mask].all() and not is_sampled(analysis.section)
    space = analysis.space()
    total, count = np.zeros((1, space.rows.width)), 0
    for span, piece in whole.pieces(analysis, None if all_in_matrix else mark.mask):
        marked = mark.mask[span][piece.pixels()] & (np.diff(piece.binned().rows.indptr) > 0)
        total += piece.space().rows.sums(marked.astype(np.int32) - 1, 1)
        count += int(np.count_nonzero(marked))
    if not count:
        raise ImsdashError("None of the marked pixels has a peak that this clustering uses.")
    return space.as_centres(total, np.array([count]))

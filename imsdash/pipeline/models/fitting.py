"""Make a model from the clusters or classes of an analysis."""

from collections.abc import Sequence

import numpy as np

from imsdash.analysis.binning import Bins
from imsdash.analysis.matrix import pixels_by_column
from imsdash.analysis.pca import Components
from imsdash.core.arrays import F64, U8
from imsdash.core.model import Head, Model
from imsdash.core.palette import tissue_colour
from imsdash.core.recipe import Recipe
from imsdash.core.section import Pixels, Section
from imsdash.core.study import Study
from imsdash.pipeline.cancer import centroid_among
from imsdash.pipeline.clustering import Analysis

_LIST_PPM = 100  # how far another file's list of peaks may differ from the one trained on
# In many dimensions another tissue lies only a little farther out than a class's own rim, so a
# wider margin than this share of the class lets unseen tissue pass.
_REACH_QUANTILE = 0.995


def fit(
    analysis: Analysis,
    *,
    names: Sequence[str] = (),
    colours: Sequence[str] = (),
    cancer: Pixels | None = None,
    labels: U8 | None = None,
) -> Model:
    """Make a model of the analysis's clusters, or of the classes given as ``labels``."""
    recipe, (rows, bins, _) = analysis.recipe, analysis.binned()
    heads = {}
    for distance in dict.fromkeys((recipe.distance, "euclidean", "cosine")):
        own = analysis.with_distance(distance)
        heads[distance] = _fit_head(
            own, own.segmentation().labels if labels is None else labels, cancer
        )
    low, high = bins.low, bins.high
    left_out = np.reshape(analysis.left_out_ranges(), (-1, 2))
    if bins.unit == "shared":
        low, high = _matching_ranges(analysis.all_bins(), bins.mz)
        exact = left_out[:, 0] == left_out[:, 1]
        left_out[exact] = np.transpose(_matching_ranges(analysis.all_bins(), left_out[exact, 0]))
    section, numbers = analysis.section, range(1, len(heads[recipe.distance].reach) + 1)
    members = section.members if isinstance(section, Study) else (section,)
    return Model(
        recipe=recipe.but(within=(), leave_out=(), split=()),
        bin_low=low,
        bin_high=high,
        bin_mz=bins.mz,
        bin_unit=bins.unit,
        bin_width=bins.width,
        common_mz=np.empty(0) if recipe.sets_bins else analysis.recalibration().common_mz,
        left_out=left_out,
        prevalence=pixels_by_column(rows) / rows.size,
        reference=analysis.factors().reference,
        log_gain=analysis.log_gain(),
        heads=heads,
        names=tuple(names) or tuple(f"Cluster {number}" for number in numbers),
        colours=tuple(colours) or tuple(map(tissue_colour, numbers)),
        trained_on=tuple(member.title for member in members),
        synthetic=section.synthetic,
    )


def _matching_ranges(shared: Bins, mz: F64) -> tuple[F64, F64]:
    """Return the m/z range in which another file's peak counts as each ``mz`` of a shared list."""
    middles = np.r_[0, (shared.mz[1:] + shared.mz[:-1]) / 2, np.inf]
    at = np.searchsorted(shared.mz, mz)
    low = np.maximum(middles[at], mz * (1 - _LIST_PPM * 1e-6))
    return low, np.minimum(middles[at + 1], mz * (1 + _LIST_PPM * 1e-6))


def _fit_head(analysis: Analysis, labels: U8, mark: Pixels | None) -> Head:
    """Fit the classes' centroids, and how far from each a pixel may lie, under one distance."""
    space, groups, count = analysis.space(), analysis.groups(labels), int(labels.max())
    centroids = space.centroids(groups, count)
    distances = space.distances(centroids)
    reach = np.zeros(count)
    for group in np.unique(groups[groups >= 0]):
        own = distances[groups == group, group]
        reach[group] = np.quantile(own, _REACH_QUANTILE, method="higher") + 1e-3 * distances.mean()
    components = space.components or Components(np.empty(0), np.empty((0, 0)), np.empty(0))
    marked_class, cancer_centroid = 0, centroids[:0]
    if mark is not None:
        found = centroid_among(analysis, labels, centroids, mark)
        marked_class, cancer_centroid = found.cluster, found.point
    return Head(
        centroids, reach, marked_class, cancer_centroid, components.mean, components.loadings
    )


def make_model(
    section: Section, recipe: Recipe | None = None, *, cancer: Pixels | None = None
) -> Model:
    """Cluster a section or a study, and keep the result as a model for :func:`imsdash.apply`.

    With ``cancer``, the pixels that a person has marked, the model also gives distances to cancer.
    """
    return fit(Analysis(section, recipe or Recipe()), cancer=cancer)

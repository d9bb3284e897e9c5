"""How many principal components give the same clusters as all the peaks (Conway 2016, 7.2.3)."""

from collections.abc import Sequence

from imsdash.analysis import compare
from imsdash.analysis.kmeans import cluster_rows
from imsdash.analysis.rows import Rows
from imsdash.core import progress
from imsdash.core.errors import ImsdashError, counted
from imsdash.core.recipe import WITHOUT_MEANS, Recipe, Stage
from imsdash.pipeline.clustering import Analysis
from imsdash.pipeline.evidence.clusterings import plain_recipe
from imsdash.pipeline.evidence.tables import Table
from imsdash.pipeline.stages import Keep, stage

COMPONENT_COUNTS = (1, 2, 3, 4, 5, 7, 10, 15, 20, 30, 50)
ENOUGH = 0.99
"""The Rand index from which two clusterings count as the same."""


def full_recipe(recipe: Recipe, distance: str) -> Recipe:
    """Return the clustering of all the peaks that the curve for a distance is measured against.

    It is k-means on the recipe's own data. An Lp distance has no k-means, and keeps its method.
    """
    if distance in WITHOUT_MEANS:
        return recipe.but(pca=0, smooth=0, split=())
    return plain_recipe(
        recipe, normalisation=recipe.normalisation, transform=recipe.transform, distance=distance
    )


def all_components(analysis: Analysis) -> int:
    """Return the number of components that keeps the data whole."""
    rows = analysis.using(full_recipe(analysis.recipe, "euclidean")).binned().rows
    return min(rows.width, rows.size - 1)


def components_needed(analysis: Analysis) -> Table:
    """Return the Rand index between the clusters on q components and those on all the peaks.

    There is a column for Euclidean distance, one for cosine, one for the thesis's way with cosine,
    and one for the recipe's own distance if that is another.
    """
    recipe = analysis.recipe
    euclidean = analysis.using(full_recipe(recipe, "euclidean"))
    cosine = analysis.using(full_recipe(recipe, "cosine"))
    most = all_components(analysis)
    counts = [count for count in sorted({*COMPONENT_COUNTS, recipe.pca}) if 0 < count <= most]
    table: Table = {
        "components": counts,
        "euclidean": _kmeans_curve(euclidean, euclidean, counts),
        "cosine": _kmeans_curve(cosine, cosine, counts),
        "angles_between_scores": _kmeans_curve(euclidean, cosine, counts, by_angle=True),
    }
    own = analysis.using(full_recipe(recipe, recipe.distance))
    if recipe.distance in WITHOUT_MEANS:
        table[recipe.distance] = _own_method_curve(own, counts)
    elif recipe.distance not in table:
        table[recipe.distance] = _kmeans_curve(own, own, counts)
    return table


@stage("Rand index by components", after=Stage.CLUSTERS, keep=Keep.BACKEND)
def _kmeans_curve(
    scored: Analysis, full: Analysis, counts: list[int], *, by_angle: bool = False
) -> list[float | None]:
    """Compare k-means on the first scores of ``scored`` with the clusters of ``full``."""
    groups, recipe = full.groups(), full.recipe
    indices: list[float | None] = []
    for done, count in enumerate(counts):
        progress.report(f"Clustering on {counted(count, 'component')}", done / len(counts))
        points = Rows.of(scored.scores(counts[-1])[:, :count])
        if by_angle:
            points = points.unit()
        try:
            found = cluster_rows(points, recipe.k, spherical=by_angle, seed=recipe.seed)
        except ImsdashError:  # such as one component, which has only two directions
            indices.append(None)
        else:
            indices.append(compare.compare(groups + 1, found.labels + 1)["rand"])
    return indices


def _own_method_curve(full: Analysis, counts: list[int]) -> list[float | None]:
    labels = full.segmentation().labels
    indices: list[float | None] = []
    for done, count in enumerate(counts):
        progress.report(f"Clustering on {counted(count, 'component')}", done / len(counts))
        try:
            reduced = full.using(full.recipe.but(pca=count)).segmentation().labels
        except ImsdashError:  # too few different scores for k clusters
            indices.append(None)
        else:
            indices.append(compare.compare(labels, reduced)["rand"])
    return indices


def enough_components(
    counts: Sequence[int], indices: Sequence[float | None], whole: int
) -> int | None:
    """Return the count from which the Rand index stays at :data:`ENOUGH` or above, if it does.

    One point at the end does not show that it stays. Nor does keeping ``whole`` components, which
    is all of them and so no reduction.
    """
    staying: list[int] = []
    for count, index in zip(counts, indices, strict=True):
        if index is None or index < ENOUGH:
            staying = []
        elif count < whole:
            staying.append(count)
    return staying[0] if len(staying) > 1 else None

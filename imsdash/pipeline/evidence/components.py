"""The main patterns in a section: PCA, ICA and NMF."""

from imsdash.analysis import factors
from imsdash.analysis.kmeans import cluster_rows
from imsdash.analysis.pca import principal_components
from imsdash.core.recipe import Stage
from imsdash.pipeline.cache import Result
from imsdash.pipeline.clustering import Analysis
from imsdash.pipeline.stages import Keep, stage


def decomposition(analysis: Analysis, kind: str, count: int) -> Result:
    """Return ``scores`` (rows by components), ``loadings`` and PCA's ``explained`` shares."""
    plain = analysis.using(
        analysis.recipe.but(
            pca=0, smooth=0, distance=analysis.recipe.distance.replace("pearson", "cosine")
        )
    )
    return _decomposition(plain, kind, count, analysis.recipe.seed)


@stage("decomposition", after=Stage.SPACE, keep=Keep.MEMORY)
def _decomposition(analysis: Analysis, kind: str, count: int, seed: int) -> Result:
    space = analysis.space()
    components = principal_components(space.rows, count)
    scores, loadings = components.scores(space.rows), components.loadings
    if kind == "ica":
        scores, loadings = factors.independent(scores, components, seed)
    elif kind == "nmf":
        start = cluster_rows(space.rows, len(loadings), spherical=space.spherical, seed=seed)
        scores, loadings = factors.non_negative(space.rows, start.centroids)
    explained = components.variance * (space.rows.size - 1) / max(space.spread.sum(), 1e-300)
    return {"scores": scores, "loadings": loadings, "explained": explained}

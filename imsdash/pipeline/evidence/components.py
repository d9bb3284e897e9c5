"""The main patterns in a section: PCA, ICA and NMF."""

from imsdash.analysis import factors
from imsdash.analysis.kmeans import cluster_rows
from imsdash.analysis.pca import principal_components
from imsdash.core.recipe import Stage
from imsdash.pipeline.cache import Result
from imsdash.pipeline.clustering import Analysis


def decomposition(analysis: Analysis, kind: str, count: int) -> Result:
    """Return ``scores`` (rows by components), ``loadings`` and PCA's ``explained`` shares."""
    plain = analysis.using(
        analysis.recipe.but(
            pca=0, smooth=0, distance=analysis.recipe.distance.replace("pearson", "cosine")
        )
    )

    def compute() -> Result:
        space = plain.space()
        found = principal_components(space.rows, count)
        scores, loadings = found.scores(space.rows), found.loadings
        if kind == "ica":
            scores, loadings = factors.independent(scores, found, analysis.recipe.seed)
        elif kind == "nmf":
            start = cluster_rows(
                space.rows, len(loadings), spherical=space.spherical, seed=analysis.recipe.seed
            )
            scores, loadings = factors.non_negative(space.rows, start.centroids)
        explained = found.variance * (space.rows.size - 1) / max(space.spread.sum(), 1e-300)
        return {"scores": scores, "loadings": loadings, "explained": explained}

    return plain.cached_in_memory(Stage.SPACE, compute, kind, count, analysis.recipe.seed)

"""The numbers behind the Markers, Quality and Methods pages, for every interface.

Tables are dictionaries of equally long columns.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from imsdash import progress
from imsdash.analysis import compare, factors, markers, quality, validity
from imsdash.analysis.kmeans import cluster_rows
from imsdash.analysis.pca import principal_components
from imsdash.analysis.rows import Rows
from imsdash.analysis.transform import transform
from imsdash.arrays import F32, U8, Array
from imsdash.errors import ImsdashError
from imsdash.recipe import Recipe, Stage
from imsdash.section import Pixels
from imsdash.services import noise
from imsdash.services.cache import Result
from imsdash.services.pipeline import Analysis

NOISY_ROUNDS = 3
LARGEST_K = 10
COMPONENT_COUNTS = (1, 2, 3, 4, 5, 7, 10, 15, 20, 30, 50)
_DATA = (("none", "none"), ("pic", "none"), ("none", "log"), ("pic", "log"), ("none", "binary"))
_DISTANCES = ("euclidean", "cosine")

Table = dict[str, list[Any]]


def as_table(rows: list[dict[str, Any]]) -> Table:
    """Turn rows into columns."""
    return {name: [row[name] for row in rows] for name in rows[0]} if rows else {}


def plain_recipe(recipe: Recipe, **changes: Any) -> Recipe:
    """Return plain k-means on the same pixels and bins, with the same k and seed."""
    kept: dict[str, Any] = recipe.effective(Stage.PEAKS) | {
        "k": recipe.k,
        "seed": recipe.seed,
        "calibrants": recipe.calibrants,
    }
    return Recipe(**kept | changes)


def standard_recipes(analysis: Analysis) -> dict[str, Recipe]:
    """Return raw, PIC, log, log-PIC and binary under both distances, less what cannot apply."""
    recipes = (
        plain_recipe(
            analysis.recipe, normalisation=normalisation, transform=kind, distance=distance
        )
        for distance in _DISTANCES
        for normalisation, kind in _DATA
        if normalisation != "pic" or not analysis.pic_problem()
    )
    return {recipe.describe(recipe): recipe for recipe in recipes}


def normalised(analysis: Analysis) -> Rows:
    """Return the binned heights after normalisation alone, on which markers are judged."""
    return transform(analysis.binned().rows, "none", analysis.factors().values)


def find_markers(
    analysis: Analysis, inside: Pixels, outside: Pixels | None = None
) -> markers.Markers:
    """Compare some pixels with others or, by default, with all the rest that take part."""

    def compute() -> Result:
        pixels = analysis.peaks().pixels
        ours = inside.mask[pixels]
        theirs = ~ours if outside is None else outside.mask[pixels] & ~ours
        return dict(
            vars(markers.markers(normalised(analysis), analysis.binned().bins.mz, ours, theirs))
        )

    return markers.Markers(**analysis.result(Stage.FEATURES, compute, inside, outside))


def quality_report(analysis: Analysis) -> Result:
    """Return how even each calibrant is under each normalisation."""

    def compute() -> Result:
        pixels, spectra = analysis.using(analysis.recipe.but(without_mz=())).peaks()
        positions = np.c_[analysis.section.x, analysis.section.y][pixels]
        return quality.quality(spectra, analysis.recipe.calibrants, positions) | {
            "synthetic": analysis.section.synthetic
        }

    return analysis.result(Stage.PEAKS, compute, analysis.recipe.calibrants)


def _silhouettes(analysis: Analysis) -> validity.Silhouettes:
    return analysis.held(Stage.SPACE, lambda: validity.Silhouettes(analysis.space()))


def scan_k(analysis: Analysis) -> Iterator[tuple[dict[str, Any], U8]]:
    """Yield the criteria and the labels for k = 2 to 10, as far as the data allow."""
    for k in range(2, LARGEST_K + 1):
        progress.report(f"Trying k = {k}", (k - 2) / (LARGEST_K - 1))
        try:
            own = analysis.using(analysis.recipe.but(k=k, split=()))
            yield _criteria(own), own.segmentation().labels
        except ImsdashError:
            if k == 2:
                raise
            return


def _criteria(analysis: Analysis) -> Result:
    def compute() -> Result:
        space, groups, k = analysis.space(), analysis.groups() + 1, analysis.recipe.k
        groups = np.unique(groups, return_inverse=True)[1].astype(
            np.int32
        )  # "in none" is a group too
        within = validity.within_squares(space, groups)
        bic, aic = validity.information_criteria(within, groups, space.rows.width)
        return {
            "k": k,
            "within": within,
            "total": float(space.spread.sum()),
            "silhouette": _silhouettes(analysis)(groups),
            "bic": bic,
            "aic": aic,
            "prediction_strength": validity.prediction_strength(space, k, analysis.recipe.seed),
        }

    return analysis.result(Stage.CLUSTERS, compute)


def votes_for_k(table: Table) -> dict[str, int]:
    """Return the k that each criterion favours, and the ``suggested`` one.

    BIC and AIC take no part in the suggestion: with thousands of pixels they keep falling.
    """
    counts = np.array(table["k"])
    strong = counts[np.array(table["prediction_strength"]) >= validity.STRONG]
    votes = {
        "within": validity.elbow(np.r_[1, counts], np.r_[table["total"][0], table["within"]]),
        "silhouette": int(counts[np.argmax(table["silhouette"])]),
        "prediction_strength": int(strong.max())
        if len(strong)
        else int(counts[np.argmax(table["prediction_strength"])]),
    }
    suggested = int(np.median(list(votes.values())))
    return (
        votes
        | {name: int(counts[np.argmin(table[name])]) for name in ("bic", "aic")}
        | {"suggested": suggested}
    )


def goodness(analysis: Analysis) -> Result:
    """Return the lecture's five measures of one clustering."""

    def compute() -> Result:
        labels, everyone = analysis.segmentation().labels, analysis.groups()
        used = np.flatnonzero(everyone >= 0)
        whole = len(used) == len(everyone)
        space, groups = analysis.space() if whole else analysis.space().take(used), everyone[used]
        adjacent = analysis.neighbourhoods(1).pairs()
        adjacent = np.searchsorted(used, adjacent[:, (everyone[adjacent] >= 0).all(axis=0)])
        noisy = (noise.perturbed(analysis, each) for each in range(NOISY_ROUNDS))
        return {
            "homogeneity": validity.homogeneity(space, groups, analysis.centroids()),
            "separation": validity.separation(space, groups, analysis.centroids()),
            "silhouette": (_silhouettes(analysis) if whole else validity.Silhouettes(space))(
                groups
            ),
            "redundancy": validity.redundancy(groups, adjacent),
            "wadp": float(np.mean([validity.wadp(labels, each) for each in noisy])),
        }

    return analysis.result(Stage.SPLITS, compute)


def steadiness(labellings: list[U8], cancer: Pixels) -> F32:
    """Return the share of the labellings in which each pixel is in the cancer cluster."""
    called = sum(
        (labels == compare.best_match(labels, cancer.mask)[0]) & (labels > 0)
        for labels in labellings
    )
    counted = sum(labels > 0 for labels in labellings)
    return np.where(counted, called / np.maximum(counted, 1), np.nan).astype(np.float32)


def under_noise(analysis: Analysis) -> Iterator[U8]:
    """Yield the labels of noisy copies of the section."""
    for each in range(noise.ROUNDS):
        progress.report("Clustering with added noise", each / noise.ROUNDS)
        yield noise.perturbed(analysis, each)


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

    return plain.held(Stage.SPACE, compute, kind, count, analysis.recipe.seed)


def _labels(analysis: Analysis, recipes: Mapping[str, Recipe]) -> dict[str, Array]:
    return {name: analysis.using(recipe).segmentation().labels for name, recipe in recipes.items()}


def _all_pairs(first: Mapping[str, Array], second: Mapping[str, Array], *measures: str) -> Table:
    return as_table(
        [
            {"clustering": name, "against": other}
            | {key: value for key, value in compare.compare(a, b).items() if key in measures}
            for name, a in first.items()
            for other, b in second.items()
        ]
    )


def against_binary(analysis: Analysis) -> Table:
    """Section 7.2.1: the other standard clusterings against the two binary ones."""
    labels = _labels(analysis, standard_recipes(analysis))
    binary = {name: labels.pop(name) for name in list(labels) if name.startswith("binary")}
    return _all_pairs(labels, binary, "jaccard", "variation_of_information")


def signs_against_kmeans(analysis: Analysis) -> Table:
    """Section 7.2.2: the signs of two components, merged to 4, 3 and 2 clusters, and k-means."""
    base = plain_recipe(analysis.recipe, distance="euclidean", k=4)
    recipes = {"k-means": base} | {
        f"PC-{k}": base.but(method="pc-signs", pca=2, k=k) for k in (4, 3, 2)
    }
    labels = _labels(analysis, recipes)
    return _all_pairs(labels, labels, "variation_of_information")


def components_needed(analysis: Analysis) -> Table:
    """Section 7.2.3: the Rand index between k-means on q components and on all the data."""
    euclidean, cosine = (
        analysis.using(plain_recipe(analysis.recipe, distance=each)) for each in _DISTANCES
    )
    curves = {
        "euclidean": (euclidean, euclidean),
        "cosine": (cosine, cosine),
        "angles_between_scores": (cosine, euclidean),
    }

    def compute() -> Result:
        rows, k = [], analysis.recipe.k
        for done, count in enumerate(COMPONENT_COUNTS):
            progress.report(f"Clustering on {count} components", done / len(COMPONENT_COUNTS))
            row: dict[str, Any] = {"components": count}
            for name, (full, source) in curves.items():
                points, angles = (
                    Rows.of(source.scores(max(COMPONENT_COUNTS))[:, :count]),
                    full is not source,
                )
                try:
                    found = cluster_rows(
                        points.unit() if angles else points,
                        k,
                        spherical=angles,
                        seed=analysis.recipe.seed,
                    )
                    row[name] = compare.compare(full.groups() + 1, found.labels + 1)["rand"]
                except ImsdashError:  # one component has only two directions
                    row[name] = None
            rows += [row] * (count <= euclidean.space().rows.width)
        return as_table(rows)

    return euclidean.result(Stage.CLUSTERS, compute)


def four_way(analysis: Analysis) -> Table:
    """Section 7.2.4: binary, log, PIC and log-PIC against each other, with Euclidean distance."""
    standard = standard_recipes(analysis)
    wanted = (
        name for name in ("binary", "log", "PIC", "log-PIC") if f"{name}, Euclidean" in standard
    )
    labels = _labels(analysis, {name: standard[f"{name}, Euclidean"] for name in wanted})
    return _all_pairs(labels, labels, "prediction_strength", "prediction_error_loss")


THESIS: dict[str, Callable[[Analysis], Table]] = {
    "binary": against_binary,
    "signs": signs_against_kmeans,
    "pcs": components_needed,
    "four-way": four_way,
}


def topic_table(analysis: Analysis, topic: str, cancer: Pixels | None = None) -> Mapping[str, Any]:
    """Return one topic of the Methods page as columns, for the standard clusterings."""
    if topic in THESIS:
        return THESIS[topic](analysis)
    if topic == "k":
        table = as_table([row for row, _ in scan_k(analysis)])
        suggested = votes_for_k(table)["suggested"]
        return table | {"suggested": [k == suggested for k in table["k"]]}
    if topic in ("pca", "ica", "nmf"):
        scores = decomposition(analysis, topic, analysis.recipe.pca or 6)["scores"]
        named = {f"{topic}_{at}": analysis.per_pixel(each) for at, each in enumerate(scores.T, 1)}
        return analysis.section.coordinates() | named
    pinned = {"current": analysis} | {
        name: analysis.using(each) for name, each in standard_recipes(analysis).items()
    }
    if topic == "goodness":
        return as_table([{"clustering": name} | goodness(each) for name, each in pinned.items()])
    if topic != "steadiness":
        raise ImsdashError(f"There is no topic {topic!r}.")
    if cancer is None:
        raise ImsdashError("Steadiness needs the pixels that a person has marked as cancer.")
    return analysis.section.coordinates() | {
        "across_clusterings": steadiness(
            [each.segmentation().labels for each in pinned.values()], cancer
        ),
        "under_noise": steadiness(list(under_noise(analysis)), cancer),
    }

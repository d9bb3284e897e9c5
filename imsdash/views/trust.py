"""The Methods page's three questions: how many clusters, how good, and how sure."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from imsdash import progress
from imsdash.analysis import validity
from imsdash.analysis.compare import best_match
from imsdash.errors import ImsdashError
from imsdash.services import evidence, noise
from imsdash.services.pipeline import Analysis
from imsdash.views import comparison
from imsdash.views.display import items
from imsdash.views.parts import Chart, Figure, Map, Series, Table
from imsdash.views.tissues import WEAK_MATCH
from imsdash.views.view import View

_CRITERIA = {
    "within": (
        "Elbow",
        "Scatter within clusters",
        "Look for the bend, after which more clusters gain little.",
    ),
    "silhouette": ("Silhouette", "Mean width", "Higher means better separated clusters."),
    "prediction_strength": (
        "Prediction strength",
        "Cross-validated",
        f"Take the largest k above {validity.STRONG}.",
    ),
    "bic": ("BIC", "Lower is better", "Often keeps falling when there are many pixels."),
    "aic": ("AIC", "Lower is better", "Charges less than BIC for each added cluster."),
}
_SAMPLED = (
    "With distances other than cosine and Pearson, the silhouette is taken on "
    f"{validity.SILHOUETTE_SAMPLE:,} sampled pixels."
)


def criteria(view: View) -> Iterator[Figure]:
    """Yield the criteria for k as they come in."""
    rows: list[dict[str, Any]] = []
    help_text = (
        "Click a point to use its k. Prediction strength uses k-means on up to "
        f"{validity.STRENGTH_SAMPLE:,} sampled pixels."
    )
    help_text += "" if view.analysis.space().angular else f" {_SAMPLED}"

    def figure(votes: dict[str, int], finding: str = "") -> Figure:
        table = evidence.as_table(rows)
        charts = [
            Chart(
                title,
                "k",
                axis,
                [Series(title, table["k"], table[name])],
                detail,
                votes.get(name),
                validity.STRONG if name == "prediction_strength" else None,
                "k",
            )
            for name, (title, axis, detail) in _CRITERIA.items()
        ]
        k = votes.get("suggested", view.recipe.k)
        offers = {f"Use k = {k}": {"k": k}} if k != view.recipe.k else {}
        return Figure("How many clusters?", help_text, charts, finding, offers, data=table)

    for row, _ in evidence.scan_k(view.analysis):
        rows.append(row)
        yield figure({})
    votes = evidence.votes_for_k(evidence.as_table(rows))
    said = (
        f"the elbow is at {votes['within']}, the silhouette is best at {votes['silhouette']}, and "
        f"prediction strength favours {votes['prediction_strength']}"
    )
    cast = [votes[name] for name in ("within", "silhouette", "prediction_strength")]
    doubt = " They disagree, so let the maps below decide." * (max(cast) - min(cast) > 1)
    yield figure(votes, f"Start from k = {votes['suggested']}: {said}.{doubt}")


def thumbnails(view: View) -> Iterator[Figure]:
    """Yield the map for each k."""
    maps: list[Map] = []
    for k in range(2, evidence.LARGEST_K + 1):
        try:
            analysis = view.analysis.using(view.recipe.but(k=k, split=()))
            detail = "in use" if k == view.recipe.k else ""
            maps.append(
                view.cluster_map(f"k = {k}", analysis, detail=detail, legend=False, link={"k": k})
            )
        except ImsdashError:
            break
        yield Figure(
            "The map at each k",
            "A useful extra cluster forms a shape, not speckle. Click a map to use its k.",
            list(maps),
            across=5,
        )


def _pinned(view: View) -> Iterator[tuple[str, Analysis]]:
    """Yield the matrix's clusterings, less those that cannot be made."""
    entries = comparison.compared(view)
    for done, key in enumerate(keys := list(entries)):
        entry = entries.pop(key)  # so that its matrices can go afterwards
        progress.report(entry.name, done / len(keys))
        try:
            if entry.analysis and entry.analysis.segmentation():
                yield entry.name, entry.analysis
        except ImsdashError:
            continue


def goodness(view: View) -> Iterator[Figure]:
    """Yield the five measures for each clustering of the matrix."""
    headings = {
        "homogeneity": "Homogeneity ↓",
        "separation": "Separation ↑",
        "silhouette": "Silhouette ↑",
        "redundancy": "Redundancy score ↑",
        "wadp": "WADP ↓",
    }
    help_text = (
        "Arrows point to the better end. The first three are in each clustering's own distance, "
        "so a high silhouette can also "
        "reward an artefact; the redundancy score asks whether neighbours stay together, and "
        "WADP whether clusters survive "
        f"{noise.NOISE:.0%} noise. {_SAMPLED}"
    )
    rows = []
    for name, analysis in _pinned(view):
        rows.append(
            {"Clustering": name}
            | {headings[key]: value for key, value in evidence.goodness(analysis).items()}
        )
        yield Figure(
            "How good is each clustering?",
            help_text,
            [Table("", evidence.as_table(rows), current=0)],
        )


def steadiness(view: View) -> Iterator[Figure]:
    """Yield the maps of how often each pixel falls in the cancer cluster."""
    title, help_text = (
        "How sure is the margin?",
        "Dark pixels are always in the cancer cluster and grey ones never; the colours between "
        "show where the margin is in doubt.",
    )
    if (cancer := view.cancer) is None:
        yield Figure(
            title,
            help_text,
            finding="Mark a cluster or region as cancer first.",
            offers={"Go to Explore": {"page": "explore"}},
        )
        return

    def shares(name: str, labellings: list[np.ndarray]) -> Map:
        values = evidence.steadiness(labellings, cancer)
        doubt = np.count_nonzero((values > 0.1) & (values < 0.9))
        return Map(
            name,
            values,
            f"{doubt:,} pixels are in doubt",
            ramp="red",
            limits=(0, 1),
            ends=("never", "always"),
        )

    pinned = {name: analysis.segmentation().labels for name, analysis in _pinned(view)}
    maps = [
        view.cluster_map("Clusters", detail=view.recipe.describe()),
        shares(f"Across the {len(pinned)} clusterings of the matrix", list(pinned.values())),
    ]
    standard = evidence.standard_recipes(view.analysis)
    poor = [
        name
        for name, labels in pinned.items()
        if name in standard and best_match(labels, cancer.mask)[1] < WEAK_MATCH
    ]
    finding, offers = "Each clustering of the matrix on Explore has one vote.", {}
    if poor:
        finding += f" In {len(poor)} of them, no cluster resembles your mark."
        offers = {"Remove those": {"hidden": "|".join([*items(view.display.hidden), *poor])}}
    noisy = f"Current settings, with {noise.NOISE:.0%} noise added"
    yield Figure(title, help_text, [*maps, Map(noisy, None, "Working…")], finding, offers)
    maps.append(shares(noisy, list(evidence.under_noise(view.analysis))))
    yield Figure(title, help_text, maps, finding, offers)

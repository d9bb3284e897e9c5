"""The Evidence page's three questions: how many clusters, how good, and how sure."""

from collections.abc import Collection, Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from imsdash.analysis import validity
from imsdash.core.errors import ImsdashError, counted
from imsdash.core.recipe import ANGLES, Recipe
from imsdash.core.section import Pixels
from imsdash.figures import comparison
from imsdash.figures.display import items
from imsdash.figures.parts import Chart, Figure, Link, Map, Part, Series, Table
from imsdash.figures.view import View
from imsdash.pipeline.cancer import LEAST_OVERLAP
from imsdash.pipeline.evidence import as_table, choosing_k, tables
from imsdash.pipeline.evidence.choosing_k import Advice
from imsdash.pipeline.evidence.clusterings import clustered_with
from imsdash.pipeline.evidence.goodness import goodness as measure_goodness
from imsdash.pipeline.evidence.steadiness import Tally, across_clusterings, under_noise


class _Criterion(NamedTuple):
    """How one criterion's chart is labelled."""

    title: str
    axis: str
    hint: str
    line: float | None = None


_CRITERIA = {
    "within": _Criterion(
        "Elbow", "Scatter within clusters", "Look for the bend, after which clusters gain little."
    ),
    "silhouette": _Criterion("Silhouette", "Mean width", "Higher means better separated clusters."),
    "prediction_strength": _Criterion(
        "Prediction strength",
        "Cross-validated",
        f"Take the largest k that reaches {validity.STRONG}.",
        validity.STRONG,
    ),
    "bic": _Criterion("BIC", "Lower is better", "Often keeps falling when there are many pixels."),
    "aic": _Criterion("AIC", "Lower is better", "Charges less than BIC for each added cluster."),
}
_SAMPLED = (
    "With distances other than cosine and Pearson, the silhouette is taken on up to "
    f"{validity.SILHOUETTE_SAMPLE:,} sampled pixels."
)
_NOISE = "noise that changes, drops and adds peaks"


def _criteria_charts(view: View, table: tables.Table, advice: Advice | None) -> list[Chart]:
    """Return a chart for each criterion, with its reading once all the points are in."""
    charts = []
    for name, criterion in _CRITERIA.items():
        curve = choosing_k.curve(table, name)
        charts.append(
            Chart(
                criterion.title,
                "k",
                criterion.axis,
                [Series(criterion.title, curve.k, curve.values)],
                advice.readings[name].sentence if advice else criterion.hint,
                mark_x=advice.readings[name].k if advice else None,
                mark_y=criterion.line,
                x_sets="" if view.display.model else "k",
            )
        )
    return charts


def _advice_text(view: View, advice: Advice) -> str:
    """Give the suggestion, and the readings that it rests on."""
    if advice.suggested is None:
        sentences = ["No criterion points to a number of clusters, so let the maps below decide."]
    else:
        sentences = [f"Start from k = {advice.suggested}."]
        sentences += [advice.readings[name].sentence for name in advice.votes]
        if len(advice.votes) == 1:
            sentences.append("The other criteria give no vote, so check it on the maps below.")
        elif len(set(advice.votes.values())) > 1:
            sentences.append("They disagree, so let the maps below decide.")
    sentences += [reading.sentence for reading in advice.readings.values() if reading.warning]
    if view.display.model:
        sentences.insert(0, "The model's classes are fixed; this clusters the section afresh.")
    return " ".join(sentences)


def criteria(view: View) -> Iterator[Figure]:
    """Yield the criteria for k as they come in."""
    title = "How many clusters?"
    help_text = (
        "The first three charts vote, but a best value at the end of the range is no vote. "
        f"Prediction strength is taken on up to {validity.STRENGTH_SAMPLE:,} sampled pixels."
    )
    if view.recipe.distance not in ANGLES:
        help_text += f" {_SAMPLED}"
    if not view.display.model:
        help_text += " Click a point to use its k."

    rows: list[dict[str, Any]] = []
    for row in choosing_k.scan_k(view.analysis):
        rows.append(row)
        table = as_table(rows)
        yield Figure(title, help_text, _criteria_charts(view, table, None), data=table)

    advice = choosing_k.advise(table, view.recipe)
    offers = {}
    if advice.suggested not in (None, view.recipe.k) and not view.display.model:
        offers[f"Use k = {advice.suggested}"] = {"k": advice.suggested}
    charts = _criteria_charts(view, table, advice)
    yield Figure(title, help_text, charts, _advice_text(view, advice), offers, data=table)


def _link_to_k(view: View, k: int) -> Link:
    """Return the link that clusters with another k. A model has its own, and must be left."""
    if not view.display.model:
        return {"k": k}
    return dict.fromkeys(Recipe.options(), "") | view.recipe.texts() | {"model": "", "k": str(k)}


def thumbnails(view: View) -> Iterator[Figure]:
    """Yield the map for each k."""
    action = "leave the model and use its k" if view.display.model else "use its k"
    help_text = f"A useful extra cluster forms a shape, not speckle. Click a map to {action}."
    if view.recipe.smooth:
        help_text = (
            "Smoothing gives even noise a shape, so check an extra cluster's markers. "
            f"Click a map to {action}."
        )
    maps: list[Map] = []
    for k in range(2, choosing_k.LARGEST_K + 1):
        try:
            analysis = view.analysis.using(view.recipe.but(k=k, split=()))
            detail = "in use" if k == view.recipe.k and not view.display.model else ""
            link = _link_to_k(view, k)
            maps.append(
                view.cluster_map(f"k = {k}", analysis, detail=detail, legend=False, link=link)
            )
        except ImsdashError:
            break
        yield Figure("The map at each k", help_text, list(maps), across=5)


def _recipes_in_matrix(view: View, keys: Collection[str] | None = None) -> dict[str, Recipe]:
    """Return by name the recipes of the matrix's other rows, or of those with some keys."""
    return {
        entry.name: entry.analysis.recipe
        for key, entry in comparison.compared(view).items()
        if entry.analysis and key != comparison.CURRENT and (keys is None or key in keys)
    }


def _current_name(view: View) -> str:
    return "The model" if view.display.model else "Current settings"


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
        "Arrows point to the better end. The first three are in each clustering's own data and "
        "distance, so they do not rank the rows, and a high silhouette can reward an artefact. "
        "The redundancy score asks whether neighbours stay together, and WADP whether clusters "
        f"survive {_NOISE}. {_SAMPLED}"
    )
    cautions = []
    if view.recipe.smooth:
        cautions.append("Smoothing raises the silhouette and the redundancy score by itself.")
    if unassigned := np.count_nonzero(view.analysis.groups() < 0):
        cautions.append(f"The first row leaves out {counted(unassigned, 'pixel')} in no cluster.")

    rows = []
    others = clustered_with(view.analysis, _recipes_in_matrix(view))
    for name, analysis in chain([(_current_name(view), view.analysis)], others):
        measures = measure_goodness(analysis)
        rows.append({"Clustering": name} | {headings[key]: measures[key] for key in headings})
        table = Table("", as_table(rows), current=0)
        yield Figure("How good is each clustering?", help_text, [table], " ".join(cautions))


def _share_map(title: str, tally: Tally) -> Map:
    if not tally.matching:
        return Map(title, None, f"None of the {tally.voters} has a cluster that matches your mark.")
    if tally.voters == 1:
        detail = "With one vote, doubt cannot show"
    else:
        detail = f"In doubt: {counted(tally.called_by_some_of(tally.voters), 'pixel')}"
    if tally.matching < tally.voters:
        detail += f"; {tally.voters - tally.matching} of {tally.voters} miss the mark"
    return Map(title, tally.shares, detail, ramp="red", limits=(0, 1), ends=("never", "always"))


def _mark_map(tally: Tally, mark: Pixels) -> Map:
    return Map(
        "Your mark",
        np.where(mark.mask, 2, tally.taking_part).astype(np.uint8),
        counted(len(mark), "pixel"),
        names=("Not marked", "Marked"),
        colours=("#dde2e8", "#14181f"),
    )


def _steadiness_finding(tally: Tally) -> str:
    missing = tally.voters - tally.matching
    if not tally.matching:
        closest = max(tally.matches, key=lambda name: tally.matches[name].overlap)
        percent = int(100 * tally.matches[closest].overlap)  # never rounded up to the threshold
        return (
            f"No clustering ({tally.voters} different) has a cluster that matches your mark, so "
            f"its margin cannot be judged. The best overlap is {percent}% ({closest}), and a "
            f"match takes {LEAST_OVERLAP:.0%}. If the same tissue lies elsewhere too, mark all of "
            "it; otherwise try more clusters, or smoothing."
        )
    if tally.voters == 1:
        return "All the clusterings are identical, with a cluster that matches your mark."
    if not missing:
        return f"All {tally.voters} different clusterings have a cluster that matches your mark."
    text = (
        f"In {missing} of the {tally.voters} different clusterings no cluster matches your mark, "
        "which is a vote against every pixel."
    )
    if tally.matching > 1:
        disputed = counted(tally.called_by_some_of(tally.matching), "pixel")
        text += f" The other {tally.matching} disagree on {disputed}."
    return text


def steadiness(view: View) -> Iterator[Figure]:
    """Yield the maps of how often each pixel falls in the cluster that matches the mark."""
    title = "How sure is the margin?"
    help_text = (
        "A pixel is in doubt if it is only sometimes in the cluster that matches your mark. The "
        "current, standard and pinned clusterings vote, identical ones once. The copies have "
        f"{_NOISE}."
    )
    if (mark := view.cancer) is None:
        yield Figure(
            title,
            help_text,
            finding="Mark a cluster or region as cancer first.",
            offers={"Go to Explore": {"page": "explore"}},
        )
        return

    pinned = _recipes_in_matrix(view, items(view.display.pins))
    across = across_clusterings(view.analysis, mark, pinned)
    settings = "The model's classes" if view.display.model else view.recipe.describe()
    parts: list[Part] = [view.cluster_map("Clusters", detail=settings)]
    if across.matching:
        parts.append(_share_map(f"Across {counted(across.voters, 'clustering')}", across))
    else:
        parts.append(_mark_map(across, mark))
    finding, noisy_title = _steadiness_finding(across), f"{_current_name(view)}, on noisy copies"
    yield Figure(title, help_text, [*parts, Map(noisy_title, None, "Working…")], finding)
    parts.append(_share_map(noisy_title, under_noise(view.analysis, mark)))
    yield Figure(title, help_text, parts, finding)

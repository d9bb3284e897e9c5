"""What lies behind a clustering: its tree, memberships or biclusters, and the data's components."""

import numpy as np
from scipy.cluster import hierarchy

from imsdash.core.recipe import METHODS, MOST_CLUSTERS
from imsdash.figures.parts import Chart, Figure, Map, Part, Series, Table
from imsdash.figures.view import View
from imsdash.pipeline import evidence

_SCATTER_POINTS = 3000
_LOADINGS = 300
_WITH_INSIDES = {
    "A tree": "hierarchical",
    "Memberships": "fuzzy",
    "Biclusters": "bicluster-spectral",
    "A self-organising map": "som",
}


def method(view: View) -> Figure:
    """Return whatever the current method finds beyond the labels."""
    found, title = view.analysis.segmentation(), METHODS[view.recipe.method].label
    extras, note = found.extras, " ".join(found.notes[1:])
    if "merges" in extras:
        help_text = (
            "Branches that join low down are alike. Click at a height to cut the tree there, "
            "which sets k."
        )
        return Figure(title, help_text, [_dendrogram(view), view.cluster_map("Clusters")], note)
    if "peaks" in extras:
        return Figure(
            title,
            "Each bicluster is a set of pixels together with the peaks that are high in them.",
            _biclusters(view),
            note,
            across=min(len(view.tissues), 4),
        )
    if "membership" in extras:
        maps = [_membership(view, each.name, each.cluster) for each in view.tissues]
        return Figure(
            title,
            "Each pixel is shared among the clusters; darker means a larger share.",
            maps,
            note,
            across=min(len(maps), 4),
        )
    if "node" in extras:
        nodes = [
            Series(each.name, [x + 1], [y + 1], "nodes", each.colour)
            for each, (x, y) in zip(view.tissues, extras["node"], strict=True)
        ]
        return Figure(
            title,
            "Clusters that are neighbours on the grid are alike.",
            [Chart("The map's nodes", "Column", "Row", nodes), view.cluster_map("Clusters")],
            note,
        )
    offers = {label: {"method": name} for label, name in _WITH_INSIDES.items()}
    finding = f"{note} This method gives clusters alone. Others show more:".strip()
    return Figure(
        title, "All methods are under More.", [view.cluster_map("Clusters")], finding, offers
    )


def _membership(view: View, name: str, cluster: int) -> Map:
    shares = view.analysis.segmentation().extras["membership"][cluster - 1].astype(np.float32)
    return Map(name, view.analysis.per_pixel(shares), ramp="blue", limits=(0, 1))


def _biclusters(view: View) -> list[Part]:
    extras, mz = view.analysis.segmentation().extras, view.analysis.binned().bins.mz
    parts: list[Part] = []
    for first in range(0, len(view.tissues), 4):
        row, charts = view.tissues[first : first + 4], list[Part]()
        for each in row:
            own = extras["peaks"][each.cluster - 1]
            inside = ((view.labels > 0).astype(np.uint8) + (view.labels == each.cluster)).astype(
                np.uint8
            )
            plain = Map(
                each.name,
                inside,
                names=("Outside", each.name),
                colours=("#eef1f5", each.colour),
                legend=False,
            )
            parts.append(
                _membership(view, each.name, each.cluster) if "membership" in extras else plain
            )
            found = evidence.find_markers(view.analysis, view.pixels_of(each))
            best = np.flatnonzero(own)[np.argsort(-found.auc[own])[:8]]
            links = [
                {"page": "markers", "group": f"c{each.slot}", "mz": f"{value:.4f}"}
                for value in mz[best]
            ]
            charts.append(
                Table(
                    f"{each.name}: {own.sum():,} peaks",
                    {
                        "Strongest m/z": [f"{value:.3f}" for value in mz[best]],
                        "AUC": found.auc[best],
                    },
                    links,
                )
            )
        parts += charts
    return parts


def _dendrogram(view: View) -> Chart:
    extras = view.analysis.segmentation().extras
    merges = extras["merges"].copy()
    sizes = [1.0] * (len(merges) + 1)
    for row in merges:  # scipy wants the number of leaves here
        sizes.append(sizes[int(row[0])] + sizes[int(row[1])])
        row[3] = sizes[-1]
    tree = hierarchy.dendrogram(merges, no_plot=True)
    x, y = (
        np.c_[tree[name], np.full(len(merges), np.nan)].ravel() for name in ("icoord", "dcoord")
    )
    cluster_of = np.zeros(len(merges) + 1, int)
    cluster_of[extras["branch"]] = view.analysis.groups() + 1
    places = 5 + 10 * np.arange(len(cluster_of))
    leaves = [
        Series(
            each.name,
            at := places[cluster_of[tree["leaves"]] == each.cluster],
            0 * at,
            "points",
            each.colour,
        )
        for each in view.tissues
    ]
    k, heights = view.recipe.k, np.r_[0, merges[:, 2]]
    return Chart(
        "The top of the tree",
        "",
        "Gap at which branches join",
        [Series("", x, y, "curve", "#59626e"), *leaves],
        mark_y=(heights[-k] + heights[1 - k]) / 2,
        click="cut",
        cuts=merges[-(MOST_CLUSTERS - 1) :, 2].tolist(),
    )


def components(view: View) -> Figure:
    """Return each component's score map over its loadings."""
    kind, analysis = view.display.factors, view.analysis.using(view.recipe)  # without any model
    found, mz = (
        evidence.decomposition(analysis, kind, view.display.count),
        analysis.binned().bins.mz,
    )
    parts: list[Part] = []
    across = min(len(found["loadings"]), 4)
    for first in range(0, len(found["loadings"]), across):
        row = range(first, min(first + across, len(found["loadings"])))
        for at in row:
            scores = found["scores"][:, at]
            reach = float(np.quantile(np.abs(scores), 0.99))
            style = (
                {"ramp": "viridis", "limits": (0.0, reach)}
                if kind == "nmf"
                else {"ramp": "diverging", "limits": (-reach, reach)}
            )
            parts.append(Map(f"{kind.upper()} {at + 1}", analysis.per_pixel(scores), **style))  # type: ignore[arg-type]
        for at in row:
            top = np.sort(np.argsort(-np.abs(found["loadings"][at]))[:_LOADINGS])
            parts.append(
                Chart(
                    f"Loadings of {kind.upper()} {at + 1}",
                    "m/z",
                    "",
                    [Series("Loading", mz[top], found["loadings"][at, top], "sticks")],
                    click="mz",
                )
            )
    return Figure(
        "Component maps",
        "Each map is one pattern in the data, and its loadings are the peaks that make it.",
        parts,
        across=across,
    )


def scatter(view: View) -> Figure:
    """Return the scree plot, and two components coloured by cluster."""
    display, analysis = view.display, view.analysis
    explained = 100 * evidence.decomposition(analysis, "pca", 12)["explained"]
    scree = Chart(
        "Scree plot",
        "Principal component",
        "Variance (%)",
        [Series("Variance", np.arange(len(explained)) + 1, explained)],
        "Components after the bend are mostly noise.",
    )
    scores = evidence.decomposition(analysis, display.factors, display.count)["scores"]
    groups = analysis.using(view.recipe).groups(analysis.segmentation().labels)
    first, second = (min(each, scores.shape[1]) for each in (display.first, display.second))
    some = np.random.default_rng(0).permutation(len(groups))[:_SCATTER_POINTS]
    series = []
    for each in view.tissues:
        x, y = scores[some[groups[some] == each.cluster - 1]][:, [first - 1, second - 1]].T
        series.append(Series(each.name, x, y, "points", each.colour))
    name = display.factors.upper()
    points = Chart(
        "Pixels by two components",
        f"{name} {first}",
        f"{name} {second}",
        series,
        f"{len(some):,} sampled pixels; well separated clusters form separate clouds.",
    )
    return Figure(
        "Variance and clouds",
        "How much each principal component explains, and how the clusters lie.",
        [scree, points],
    )

"""What lies behind a clustering: its tree, memberships or biclusters, and the data's components."""

import numpy as np
from scipy.cluster import hierarchy

from imsdash.core.errors import ImsdashError, counted
from imsdash.core.recipe import METHODS, MOST_CLUSTERS
from imsdash.figures.groups import cluster_keys
from imsdash.figures.parts import Chart, Figure, Link, Map, Part, Series, Table
from imsdash.figures.view import View
from imsdash.pipeline import evidence

_SCATTER_POINTS = 3000
_LOADINGS = 300
_WITH_DETAILS = {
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
            across=min(len(view.clusters), 4),
        )
    if "membership" in extras:
        maps = [_membership(view, cluster.label, cluster.number) for cluster in view.clusters]
        return Figure(
            title,
            "Each pixel is shared among the clusters; darker means a larger share.",
            maps,
            note,
            across=min(len(maps), 4),
        )
    if "node" in extras:
        nodes = [
            Series(cluster.label, [x + 1], [y + 1], "nodes", cluster.colour)
            for cluster, (x, y) in zip(view.clusters, extras["node"], strict=True)
        ]
        return Figure(
            title,
            "Clusters that are neighbours on the grid are alike.",
            [Chart("The map's nodes", "Column", "Row", nodes), view.cluster_map("Clusters")],
            note,
        )
    offers: dict[str, Link] = {}
    if view.display.model:
        finding = "A model gives classes alone. Stop using it to look inside a method."
    elif view.recipe.split:
        finding = "After a split only the clusters are left. Take the split back to see more."
        offers["Take the split back"] = {"split": ""}
    else:
        finding = "This method gives clusters alone. Others show more:"
        offers = {
            label: {"method": name} for label, name in _WITH_DETAILS.items() if _fits(view, name)
        }
    parts = [view.cluster_map("Clusters")]
    return Figure(title, "All methods are under More.", parts, f"{note} {finding}".strip(), offers)


def _fits(view: View, method_name: str) -> bool:
    try:
        view.recipe.but(method=method_name)
    except ImsdashError:
        return False
    return True


def _membership(view: View, name: str, cluster: int) -> Map:
    shares = view.analysis.segmentation().extras["membership"][cluster - 1].astype(np.float32)
    return Map(name, view.analysis.per_pixel(shares), ramp="blue", limits=(0, 1))


def _biclusters(view: View) -> list[Part]:
    extras, mz = view.analysis.segmentation().extras, view.analysis.binned().bins.mz
    clusters, keys = [cluster for cluster in view.clusters if cluster.size], cluster_keys(view)
    parts: list[Part] = []
    for first in range(0, len(clusters), 4):
        row, charts = clusters[first : first + 4], list[Part]()
        for cluster in row:
            own = extras["peaks"][cluster.number - 1]
            inside = ((view.labels > 0).astype(np.uint8) + (view.labels == cluster.number)).astype(
                np.uint8
            )
            plain = Map(
                cluster.label,
                inside,
                names=("Outside", cluster.label),
                colours=("#eef1f5", cluster.colour),
                legend=False,
            )
            parts.append(
                _membership(view, cluster.label, cluster.number)
                if "membership" in extras
                else plain
            )
            found = evidence.find_markers(view.analysis, view.pixels_of(cluster))
            best = np.flatnonzero(own)[np.argsort(-found.auc[own])[:8]]
            links = [
                {"page": "markers", "group": keys[cluster.number], "mz": f"{value:.4f}"}
                for value in mz[best]
            ]
            charts.append(
                Table(
                    f"{cluster.label}: {counted(own.sum(), 'peak')}",
                    {
                        "Strongest m/z": mz[best],
                        "AUC": found.auc[best],
                    },
                    links,
                    formats={"Strongest m/z": ".3f"},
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
            cluster.label,
            at := places[cluster_of[tree["leaves"]] == cluster.number],
            0 * at,
            "points",
            cluster.colour,
        )
        for cluster in view.clusters
    ]
    heights = np.r_[0, merges[:, 2]]

    def cut_for(k: int) -> float:
        return float(heights[-k] + heights[1 - k]) / 2

    return Chart(
        "The top of the tree",
        "",
        "Gap at which branches join",
        [Series("", x, y, "curve", "#59626e"), *leaves],
        mark_y=cut_for(view.recipe.k),
        cuts=[(cut_for(k), k) for k in range(2, min(MOST_CLUSTERS, len(heights)) + 1)],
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
            ramp, lowest = ("viridis", 0.0) if kind == "nmf" else ("diverging", -reach)
            values = analysis.per_pixel(scores)
            parts.append(Map(f"{kind.upper()} {at + 1}", values, ramp=ramp, limits=(lowest, reach)))
        for at in row:
            top = np.sort(np.argsort(-np.abs(found["loadings"][at]))[:_LOADINGS])
            parts.append(
                Chart(
                    f"Loadings of {kind.upper()} {at + 1}",
                    "m/z",
                    "",
                    [Series("Loading", mz[top], found["loadings"][at, top], "sticks")],
                    x_sets="mz",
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
    first, second = (min(axis, scores.shape[1]) for axis in (display.first, display.second))
    some = np.random.default_rng(0).permutation(len(groups))[:_SCATTER_POINTS]
    series = []
    for cluster in view.clusters:
        x, y = scores[some[groups[some] == cluster.number - 1]][:, [first - 1, second - 1]].T
        series.append(Series(cluster.label, x, y, "points", cluster.colour))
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

"""The figures of the main screen."""

import numpy as np

from imsdash.core.study import Study
from imsdash.figures import layers
from imsdash.figures.parts import Figure, Heatmap, Table
from imsdash.figures.view import View
from imsdash.pipeline import study_files
from imsdash.pipeline.evidence import as_table


def maps(view: View) -> Figure:
    """Return the cluster map beside the two distance maps."""
    distances = [layers.distances(view, distance) for distance in ("euclidean", "cosine")]
    parts = [layers.clusters(view), *distances]
    if all(distance.values is None for distance in distances):
        return Figure("Clusters", "Each colour is a group of like spectra.", parts)
    return Figure(
        "Clusters and distances",
        "Darker pixels are more like the reference, which each map names.",
        parts,
    )


def panes(view: View) -> Figure:
    """Return whatever the three panes show."""
    return Figure("Maps", "", layers.pane_maps(view))


def clusters(view: View) -> Figure:
    """Return each cluster's size."""
    area, total = view.section.pixel_area_mm2, view.pixel_count
    columns = {
        "Name": [cluster.name for cluster in view.clusters],
        "Cluster": [cluster.number for cluster in view.clusters],
        "Pixels": [cluster.size for cluster in view.clusters],
        "Share (%)": [100 * cluster.size / total for cluster in view.clusters],
    }
    if area:
        columns["Area (mm²)"] = [cluster.size * area for cluster in view.clusters]
    return Figure("Clusters", "Cluster is the number in the labels file.", [Table("", columns)])


def overlap(view: View) -> Figure:
    """Return the share of each region that lies in each cluster."""
    count = len(view.clusters)
    rows = [
        np.bincount(view.labels[region.pixels.mask], minlength=count + 1)[1:]
        / max(len(region.pixels), 1)
        for region in view.regions.values()
    ]
    shares = np.reshape(rows, (len(rows), count))
    table = Heatmap(
        "Region",
        [view.annotations.region_title(region_id) for region_id in view.regions],
        [cluster.label for cluster in view.clusters],
        shares,
        shares,
        ("none", "all"),
        digits=".0%",
    )
    return Figure(
        "Regions and clusters",
        "Each row shows how a region is shared among the clusters.",
        [table] if rows else [],
    )


def by_section(view: View) -> Figure:
    """Return each cluster's share and area in each section of a study."""
    study, names = view.section, [cluster.name for cluster in view.clusters]
    if not isinstance(study, Study):
        return Figure("Clusters by section", "Make a study of several sections in the Library.")
    rows = [
        study_files.shares(member.title, labels, names, member.pixel_area_mm2)
        for member, labels in study.parts(view.labels)
    ]
    columns: dict[str, list[object]] = {"Section": [member.title for member in study.members]}
    formats = {}
    for at, cluster in enumerate(view.clusters):
        columns[f"{cluster.label}, share"] = [row[at]["share"] for row in rows]
        formats[f"{cluster.label}, share"] = ".1%"
    if any(member.pixel_area_mm2 for member in study.members):
        for at, cluster in enumerate(view.clusters):
            columns[f"{cluster.label}, mm²"] = [row[at]["area_mm2"] for row in rows]
    return Figure(
        "Clusters by section",
        "Each cluster's share and area in each section.",
        [Table("", columns, formats=formats)],
        study_files.batch_effect(study, view.labels),
        data=as_table([share for row in rows for share in row]),
    )

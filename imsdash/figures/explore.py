"""The figures of the main screen."""

import numpy as np

from imsdash.core.errors import ImsdashError
from imsdash.core.recipe import Recipe, distance_name
from imsdash.core.study import Study
from imsdash.figures.parts import Figure, Heatmap, Map, Table
from imsdash.figures.view import View
from imsdash.pipeline import cancer, study_files, whole
from imsdash.pipeline.applied import Applied
from imsdash.pipeline.evidence import as_table

INVITATION = "Is one cluster cancer? Click it on the map, or its ☆ below."


def maps(view: View) -> Figure:
    """Return the cluster map beside the two distance maps."""
    detail = f"{view.recipe.describe(Recipe(k=view.recipe.k))}, k = {view.recipe.k}"
    clusters = view.cluster_map("Clusters", detail=detail, click="mark", legend=False)
    if view.display.beside == "clear":
        clear = Map(
            "How clear-cut?",
            view.analysis.clearness_map(),
            "Pale pixels lie midway between two clusters",
            ramp="blue",
            ends=("in doubt", "clear"),
        )
        others = [_distance_map(view, view.recipe.distance), clear]
    else:
        others = [_distance_map(view, distance) for distance in ("euclidean", "cosine")]
    if all(each.values is None for each in others):
        return Figure("Clusters", "Each colour is a group of like spectra.", [clusters, *others])
    return Figure(
        "Clusters and distances",
        "Darker pixels are more like the reference, which each map names.",
        [clusters, *others],
    )


def _distance_map(view: View, distance: str) -> Map:
    """Each distance has its own clustering, in which the marked tissue is sought again."""
    target, name = view.tissue_in(view.display.target), distance_name(distance)
    title = f"Distance to {target.name if target else 'cancer'}: {name}"
    try:
        analysis = view.analysis.with_distance(distance)
        if isinstance(analysis, Applied) and not (target or view.display.cancer):
            point, detail = analysis.head.cancer_centroid, "From the model's cancer class"
            if not analysis.head.cancer:
                detail = "From the mean of the model's cancer mark"
            if not len(point):
                return Map(title, None, INVITATION)
        elif (mark := view.pixels_of(target) if target else view.cancer) is None:
            return Map(title, None, INVITATION)
        else:
            centroid = cancer.centroid(analysis, mark)
            point, detail = centroid.point, _origin(centroid, "it" if target else "your mark")
        values = whole.distances(analysis, point)
    except ImsdashError as error:
        return Map(title, None, str(error))
    return Map(title, values, detail, ramp="near", ends=("closer", "farther"))


def _origin(centroid: cancer.Centroid, mark: str) -> str:
    """Say where a map's distances are measured from."""
    if centroid.cluster:
        return f"From the cluster that matches {mark} ({centroid.percent})"
    own = "its" if mark == "it" else f"{mark}'s"
    return f"From {own} own mean; no cluster matches"


def clusters(view: View) -> Figure:
    """Return each cluster's size."""
    area, total = view.section.pixel_area_mm2, view.pixel_count
    rows = [
        {
            "Name": each.name,
            "Cluster": each.cluster,
            "Pixels": each.pixels,
            "Share (%)": 100 * each.pixels / total,
        }
        | ({"Area (mm²)": each.pixels * area} if area else {})
        for each in view.tissues
    ]
    return Figure(
        "Clusters", "Cluster is the number in the labels file.", [Table("", as_table(rows))]
    )


def overlap(view: View) -> Figure:
    """Return the share of each region that lies in each cluster."""
    regions, shown = list(view.regions.values()), view.tissues
    counts = [
        np.bincount(view.labels[each.pixels.mask], minlength=len(shown) + 1)
        / max(len(each.pixels), 1)
        for each in regions
    ]
    shares = np.reshape(counts, (len(regions), len(shown) + 1))[:, [each.cluster for each in shown]]
    table = Heatmap(
        "Region",
        [each.name for each in regions],
        [each.name for each in shown],
        shares,
        shares,
        ("none", "all"),
        digits=".0%",
    )
    return Figure(
        "Regions and clusters",
        "Each row shows how a region is shared among the clusters.",
        [table] if regions else [],
    )


def by_section(view: View) -> Figure:
    """Return each cluster's share and area in each section of a study."""
    study, names = view.section, [each.name for each in view.tissues]
    if not isinstance(study, Study):
        return Figure("Clusters by section", "Choose several sections on the Sections page.")
    rows = [
        study_files.shares(member.title, labels, names, member.pixel_area_mm2)
        for member, labels in study.parts(view.labels)
    ]
    columns = {"Section": [member.title for member in study.members]} | {
        f"{name} ": [
            f"{row[at]['share']:.0%}"
            + (f"\n{row[at]['area_mm2']:.3g} mm²" if row[at]["area_mm2"] else "")
            for row in rows
        ]
        for at, name in enumerate(names)
    }
    return Figure(
        "Clusters by section",
        "Each cluster's share and area in each section.",
        [Table("", columns)],
        study_files.batch_effect(study, view.labels),
        data=as_table([each for row in rows for each in row]),
    )

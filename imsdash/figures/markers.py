"""The figures of the Ions page."""

import numpy as np

from imsdash.analysis.markers import RANKINGS, Markers
from imsdash.core.arrays import F32, F64
from imsdash.core.errors import ImsdashError
from imsdash.core.section import Section
from imsdash.core.study import Study, is_sampled
from imsdash.figures.groups import Group, cluster_keys, find_group, group_choices
from imsdash.figures.parts import Chart, Figure, Heatmap, Map, Series, Table
from imsdash.figures.view import View
from imsdash.pipeline import evidence

_LISTED = 40
_MOST_STICKS = 1500
_IN_HEATMAP = 16
_COLUMNS = {
    "m/z": ("mz", ".3f"),
    "DIPPS": ("dipps", ".3f"),
    "AUC": ("auc", ".3f"),
    "log₂ fold": ("log2_fold_change", ".2f"),
    "Inside": ("share_inside", ".0%"),
    "Outside": ("share_outside", ".0%"),
}
_HELP = {
    "dipps": "DIPPS is the share of pixels with the peak inside, less the share outside.",
    "auc": "AUC is the chance that the peak is taller in a pixel inside than in one outside.",
    "log2_fold_change": "A log₂ fold change of 1 means twice as tall on average, 2 four times.",
}


def chosen(view: View) -> tuple[Group, Group | None]:
    """Return the two sides that are compared. Without a second, it is all the rest."""
    ours = find_group(view, view.display.group)
    if ours is None:
        first = next(iter(group_choices(view)), "")
        ours = find_group(view, first)
    if ours is None:
        raise ImsdashError("There are no clusters to compare.")
    theirs = find_group(view, view.display.versus)
    return ours, theirs if theirs and theirs.pixels != ours.pixels else None


def _comparison(view: View) -> tuple[Group, Group | None, Markers]:
    ours, theirs = chosen(view)
    found = evidence.find_markers(view.analysis, ours.pixels, theirs.pixels if theirs else None)
    return ours, theirs, found


def _mz(view: View) -> float:
    return view.display.mz or float(_comparison(view)[2].ranked(view.display.rank)["mz"][0])


def _link(mz: float) -> dict[str, str]:
    return {"mz": f"{mz:.4f}", "tolerance": ""}


def ranking(view: View) -> Figure:
    """Return the best markers."""
    ours, theirs, found = _comparison(view)
    ranked = found.ranked(view.display.rank)
    top = {name: values[:_LISTED] for name, values in ranked.items()}
    columns = {heading: top[name] for heading, (name, _) in _COLUMNS.items()}
    gaps = np.abs(top["mz"] - _mz(view))
    table = Table(
        "",
        columns,
        [_link(mz) for mz in top["mz"]],
        int(gaps.argmin()) if gaps.min() < 0.002 else None,
        {heading: spec for heading, (_, spec) in _COLUMNS.items()},
    )
    title = (
        f"{ours.name} against {theirs.name if theirs else 'the rest'}, by "
        f"{RANKINGS[view.display.rank]}"
    )
    return Figure(
        title, f"{_HELP[view.display.rank]} Click a peak for its image.", [table], data=ranked
    )


def ion_map(view: View) -> Map:
    """Return the image of the chosen m/z, or else of the best marker."""
    mz, tolerance, analysis = _mz(view), view.display.tolerance, view.analysis
    if tolerance is None:
        low, high = analysis.around(mz)
    else:
        reach = tolerance * (mz * 1e-6 if view.display.unit == "ppm" else 1)
        low, high = mz - reach, mz + reach
    heights = analysis.window(low, high)[analysis.pixels()] / analysis.factors().values
    columns = analysis.all_bins()
    inside = columns.mz[(low <= columns.mz) & (columns.mz <= high)]
    is_column = tolerance is None and columns.unit == "grouped" and len(inside) == 1
    title = f"m/z {inside[0] if is_column else (low + high) / 2:.3f}"
    if high > low:
        title += f" ± {(high - low) / 2:.3g} Da"
    if not heights.any():
        return Map(title, None, "No pixel has a peak here. Try a wider tolerance.")
    return Map(
        title,
        analysis.per_pixel(heights),
        f"Present in {np.mean(heights > 0):.0%} of the pixels",
        limits=(0.0, float(np.quantile(heights[heights > 0], 0.99))),
        ends=("height", ""),
        selects_pixel=True,
    )


def ion_image(view: View) -> Figure:
    """Return one m/z's image beside the clusters."""
    clusters = view.cluster_map("Clusters", detail=view.recipe.describe(), selects_pixel=True)
    return Figure(
        "Ion image",
        "Brighter is taller; the top 1% share one colour. Click a pixel for its spectrum.",
        [ion_map(view), clusters],
    )


def _sticks(name: str, mz: np.ndarray, heights: np.ndarray, colour: str) -> Series:
    tallest = np.sort(np.argsort(-np.abs(heights))[: min(_MOST_STICKS, np.count_nonzero(heights))])
    return Series(name, mz[tallest], heights[tallest], "sticks", colour)


def _spectrum(section: Section, pixel: int) -> tuple[F64, F32]:
    """Return a pixel's peaks as measured. A large study has to fetch them from its member."""
    if isinstance(section, Study) and is_sampled(section):
        member = int(section.member_of[pixel])
        return section.whole_member(member).spectrum(pixel - section.spans[member].start)
    return section.spectrum(pixel)


def spectra(view: View) -> Figure:
    """Return the two sides' mean spectra, and that of the clicked pixel."""
    ours, theirs, found = _comparison(view)
    series = [
        _sticks(ours.name, found.mz, found.mean_inside, ours.colour),
        _sticks(
            theirs.name if theirs else "The rest",
            found.mz,
            -found.mean_outside,
            theirs.colour if theirs else "#59626e",
        ),
    ]
    charts = [
        Chart(
            "Mean spectra",
            "m/z",
            "Mean height (√)",
            series,
            mark_x=_mz(view),
            x_sets="mz",
            mirrored=True,
        )
    ]
    if (pixel := view.display.pixel) is not None and pixel < len(view.section):
        where = f"Pixel x = {view.section.x[pixel]:.12g}, y = {view.section.y[pixel]:.12g}"
        own = _sticks(where, *_spectrum(view.section, pixel), "#14181f")
        charts.append(
            Chart(
                where,
                "m/z",
                "Height",
                [own],
                view.cluster_map("").text_at(pixel),
                mark_x=_mz(view),
                x_sets="mz",
            )
        )
    return Figure(
        "Spectra",
        "One side points up and the other down. Drag to zoom, and click a peak for its image.",
        charts,
    )


def heatmap(view: View) -> Figure:
    """Return the mean height of each cluster's best markers in every cluster."""
    shown, keys = [cluster for cluster in view.clusters if cluster.size], cluster_keys(view)
    found = [evidence.find_markers(view.analysis, view.pixels_of(cluster)) for cluster in shown]
    for_each_cluster = max(_IN_HEATMAP // len(shown), 1)
    best = (
        np.lexsort((-markers.auc, -getattr(markers, view.display.rank)))[:for_each_cluster]
        for markers in found
    )
    columns = list(dict.fromkeys(np.concatenate(list(best)).tolist()))
    means, mz = np.array([markers.mean_inside[columns] for markers in found]), found[0].mz[columns]
    shares = means / np.maximum(means.max(axis=0), 1e-300)
    links = [[_link(value) | {"group": keys[cluster.number]} for value in mz] for cluster in shown]
    grid = Heatmap(
        "Cluster",
        [cluster.label for cluster in shown],
        [f"{value:.2f}" for value in mz],
        shares,
        shares,
        ("absent", "tallest"),
        links=links,
        digits=".0%",
    )
    return Figure(
        "Markers of every cluster",
        "Each column is one m/z: its mean height in each cluster, against the cluster where it "
        "is tallest.",
        [grid],
    )

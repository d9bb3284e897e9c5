"""The figures of the Markers page."""

from typing import NamedTuple

import numpy as np

from imsdash.analysis.markers import RANKINGS, Markers
from imsdash.core.arrays import F32, F64
from imsdash.core.errors import ImsdashError
from imsdash.core.section import Pixels, Section
from imsdash.core.study import Study, is_sampled
from imsdash.figures.parts import Chart, Figure, Heatmap, Map, Series, Table
from imsdash.figures.view import View
from imsdash.pipeline import evidence

_LISTED = 40
_MOST_STICKS = 1500
_IN_HEATMAP = 16
_HELP = {
    "dipps": "DIPPS is the share of pixels with the peak inside, less the share outside.",
    "auc": "AUC is the chance that the peak is taller in a pixel inside than in one outside.",
    "log2_fold_change": "A log₂ fold change of 1 means twice as tall on average, 2 four times.",
}


class Group(NamedTuple):
    """A cluster or a region."""

    name: str
    colour: str
    pixels: Pixels


def choices(view: View) -> dict[str, str]:
    """Return the name of each cluster and region, by its key in the address."""
    clusters = sorted(
        (each for each in view.tissues if each.pixels),
        key=lambda each: (not each.cancer, each.cluster),
    )
    return {f"c{each.slot}": each.name for each in clusters} | {
        f"r{key}": f"Region: {each.name}" for key, each in view.regions.items()
    }


def chosen(view: View) -> tuple[str, str]:
    """Return the keys of the two sides. An empty second one is all the rest."""
    keys, display = choices(view), view.display
    if not keys:
        raise ImsdashError("There are no clusters to compare.")
    group = display.group if display.group in keys else next(iter(keys))
    return group, display.versus if display.versus in keys and display.versus != group else ""


def _group(view: View, key: str) -> Group:
    if key.startswith("c") and (tissue := view.tissue_in(int(key[1:]))):
        return Group(tissue.name, tissue.colour, view.pixels_of(tissue))
    return Group(view.regions[key[1:]].name, "#0e8a7d", view.regions[key[1:]].pixels)


def _comparison(view: View) -> tuple[Group, Group | None, Markers]:
    ours, theirs = (_group(view, key) if key else None for key in chosen(view))
    assert ours is not None
    return (
        ours,
        theirs,
        evidence.find_markers(view.analysis, ours.pixels, theirs.pixels if theirs else None),
    )


def _mz(view: View) -> float:
    return view.display.mz or float(_comparison(view)[2].ranked(view.display.rank)["mz"][0])


def _link(mz: float) -> dict[str, str]:
    return {"mz": f"{mz:.4f}", "tolerance": ""}


def ranking(view: View) -> Figure:
    """Return the best markers."""
    ours, theirs, found = _comparison(view)
    ranked = found.ranked(view.display.rank)
    top = {name: values[:_LISTED] for name, values in ranked.items()}
    columns = {
        "m/z": [f"{mz:.3f}" for mz in top["mz"]],
        "DIPPS": [f"{value:.3f}" for value in top["dipps"]],
        "AUC": [f"{value:.3f}" for value in top["auc"]],
        "log₂ fold": [f"{value:.2f}" for value in top["log2_fold_change"]],
        "Inside": [f"{value:.0%}" for value in top["share_inside"]],
        "Outside": [f"{value:.0%}" for value in top["share_outside"]],
    }
    gaps = np.abs(top["mz"] - _mz(view))
    table = Table(
        "",
        columns,
        [_link(mz) for mz in top["mz"]],
        int(gaps.argmin()) if gaps.min() < 0.002 else None,
    )
    title = (
        f"{ours.name} against {theirs.name if theirs else 'the rest'}, by "
        f"{RANKINGS[view.display.rank]}"
    )
    return Figure(
        title, f"{_HELP[view.display.rank]} Click a peak for its image.", [table], data=ranked
    )


def ion_image(view: View) -> Figure:
    """Return one m/z's image beside the clusters."""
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
    if heights.any():
        limits = (0.0, float(np.quantile(heights[heights > 0], 0.99)))
        detail = f"Present in {np.mean(heights > 0):.0%} of the pixels"
        image = Map(
            title,
            analysis.per_pixel(heights),
            detail,
            limits=limits,
            ends=("height", ""),
            click="pixel",
        )
    else:
        image = Map(title, None, "No pixel has a peak here. Try a wider tolerance.")
    clusters = view.cluster_map("Clusters", detail=view.recipe.describe(), click="pixel")
    return Figure(
        "Ion image",
        "Brighter is taller; the top 1% share one colour. Click a pixel for its spectrum.",
        [image, clusters],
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
            click="mz",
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
                click="mz",
            )
        )
    return Figure(
        "Spectra",
        "One side points up and the other down. Drag to zoom, and click a peak for its image.",
        charts,
    )


def heatmap(view: View) -> Figure:
    """Return the mean height of each cluster's best markers in every cluster."""
    shown = [tissue for tissue in view.tissues if tissue.pixels]
    found = [evidence.find_markers(view.analysis, view.pixels_of(each)) for each in shown]
    each_gets = max(_IN_HEATMAP // len(shown), 1)
    best = (
        np.lexsort((-each.auc, -getattr(each, view.display.rank)))[:each_gets] for each in found
    )
    columns = list(dict.fromkeys(np.concatenate(list(best)).tolist()))
    means, mz = np.array([each.mean_inside[columns] for each in found]), found[0].mz[columns]
    shares = means / np.maximum(means.max(axis=0), 1e-300)
    links = [[_link(value) | {"group": f"c{each.slot}"} for value in mz] for each in shown]
    grid = Heatmap(
        "Cluster",
        [each.name for each in shown],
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

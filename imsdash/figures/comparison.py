"""The comparison matrix, and the two maps behind each of its cells."""

import time
from collections.abc import Iterator
from string import ascii_uppercase
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode

import numpy as np

from imsdash.analysis import compare
from imsdash.analysis.compare import MEASURES
from imsdash.core.arrays import F64, U8
from imsdash.core.errors import ImsdashError, counted
from imsdash.core.palette import BACKGROUND, tissue_colour
from imsdash.core.recipe import DISTANCES, MOST_CLUSTERS, Recipe, Stage
from imsdash.core.section import digest_of
from imsdash.core.study import distinct
from imsdash.figures.address import Query, parse_recipe, recipe_query, references
from imsdash.figures.display import items
from imsdash.figures.groups import pixels_name
from imsdash.figures.parts import Figure, Heatmap, Map
from imsdash.figures.view import View
from imsdash.pipeline.clustering import Analysis
from imsdash.pipeline.evidence import standard_recipes

CURRENT, REGIONS = "current", "regions"
MOST_PINS = 12
_REFRESH_S = 0.25
_PIXEL_WORDS = {"within": "within", "leave_out": "without", "split": "split"}


class Compared(NamedTuple):
    """One row and column of the matrix."""

    name: str
    heading: str
    group: str
    analysis: Analysis | None
    """None for the annotated regions."""


def pin_text(view: View) -> str:
    """Return a view's recipe as one item of ``pins``."""
    return urlencode({"k": view.recipe.k} | recipe_query(view))


def _pin_name(view: View, query: Query) -> str:
    """Name all that sets a pinned clustering apart, whatever the current settings are."""
    recipe = Recipe.parse_without_pixels(query)
    shared = Recipe(**view.recipe.effective(Stage.BINS), calibrants=view.recipe.calibrants)
    words = [recipe.describe(shared.but(k=recipe.k)), f"k = {recipe.k}"]
    for setting, preposition in _PIXEL_WORDS.items():
        names = (pixels_name(view, reference) for reference in references(query, setting))
        words += [f"{preposition} {name}" for name in names if name]
    return ", ".join(words)


def compared(view: View) -> dict[str, Compared]:
    """Return the current clustering, the pinned ones, and the standard ones that are left."""
    hidden, pins = items(view.display.hidden), items(view.display.pins)
    if len(pins) > MOST_PINS:
        raise ImsdashError(f"Up to {MOST_PINS} clusterings can be pinned.")
    found = {CURRENT: Compared("Current settings", "Current", "", view.analysis)}
    for letter, pin in zip(ascii_uppercase, pins, strict=False):
        if pin != REGIONS:
            query = dict(parse_qsl(pin))
            analysis = view.analysis.using(parse_recipe(query, view.dataset))
            found[pin] = Compared(f"{letter}: {_pin_name(view, query)}", letter, "Pinned", analysis)
        elif view.regions:
            found[pin] = Compared(f"{letter}: annotated regions", letter, "Pinned", None)
    for name, recipe in standard_recipes(view.analysis).items():
        if name not in hidden:
            group = DISTANCES[recipe.distance]
            found[name] = Compared(name, recipe.data_name, group, view.analysis.using(recipe))
    return found


def _region_map(view: View) -> Map:
    """Regions of one name are one class, smaller ones lie on top, and the rest is a class too."""
    names = list(dict.fromkeys(region.name for region in view.regions.values()))[
        : 10 * MOST_CLUSTERS
    ]
    measured = view.section.filled_in(view.section.spectra.counts > 0)
    labels = np.where(measured, len(names) + 1, 0).astype(np.uint8)
    for region in sorted(view.regions.values(), key=lambda region: -len(region.pixels)):
        if region.name in names:
            labels[region.pixels.mask] = names.index(region.name) + 1
    colours = [*(tissue_colour(at + 1) for at in range(len(names))), BACKGROUND]
    return Map("Annotated regions", labels, names=[*names, "Elsewhere"], colours=colours)


def _labels(view: View, entry: Compared) -> U8:
    return (
        entry.analysis.segmentation().labels
        if entry.analysis
        else np.asarray(_region_map(view).values)
    )


def agreement(values: F64, measure: str) -> F64:
    """Shade from 0 for the least alike up to 1 for equal clusterings, whichever the measure."""
    apart = 1 - values if MEASURES[measure].similarity else values
    return np.asarray(1 - apart / np.nanmax(apart, initial=0.1))


def matrix(view: View) -> Iterator[Figure]:
    """Yield the matrix as it fills. Clusterings that cannot be made drop out."""
    entries, measure = compared(view), view.display.measure
    done: dict[str, tuple[str, U8]] = {}
    scores: dict[tuple[str, str], float] = {}

    def score(first: str, second: str) -> float:
        (a, ours), (b, theirs) = done[first], done[second]
        try:
            return view.analysis.cache.cached_in_memory(
                f"compare {a} {b}", lambda: compare.compare(ours, theirs)
            )[measure]
        except ImsdashError:  # no pixel in common
            return np.nan

    def figure() -> Figure:
        values = np.array(
            [[scores.get((row, column), np.nan) for column in entries] for row in entries]
        )
        links = [
            [None if row == column else {"pair": f"{row}|{column}"} for column in entries]
            for row in entries
        ]
        names, headings, groups, _ = zip(*entries.values(), strict=True)
        grid = Heatmap(
            MEASURES[measure].label,
            names,
            headings,
            values,
            agreement(values, measure),
            ("less alike", "the same"),
            groups,
            links,
        )
        return Figure(
            "Comparison matrix", f"{MEASURES[measure].help}. Darker is more alike.", [grid]
        )

    shown = time.monotonic()
    for key in list(entries):
        try:
            labels = _labels(view, entries[key])
            entries[key] = entries[key]._replace(analysis=None)  # so that its matrices can go
        except ImsdashError:
            if key == CURRENT:
                raise
            del entries[key]
            continue
        done[key] = (digest_of(labels), labels)
        for other in done:
            scores[key, other] = scores[other, key] = score(key, other)
            if measure == "prediction_strength":  # the only one that is not symmetric
                scores[other, key] = score(other, key)
        if time.monotonic() - shown > _REFRESH_S:
            shown = time.monotonic()
            yield figure()
    yield figure()


def pair(view: View) -> Figure:
    """Return two clusterings and the pixels where they differ."""
    entries = compared(view)
    chosen = [entries[key] for key in items(view.display.pair) if key in entries]
    if len(chosen) != 2:
        raise ImsdashError("These two clusterings are no longer both in the matrix.")
    first, second = (_labels(view, entry) for entry in chosen)
    titles = distinct([entry.name for entry in chosen])
    shown = [
        view.cluster_map(title, entry.analysis) if entry.analysis else _region_map(view)
        for title, entry in zip(titles, chosen, strict=True)
    ]
    differs = view.section.filled_in(compare.differing(first, second))
    both = view.section.filled_in((first > 0) & (second > 0))
    differences = Map(
        "Where they differ",
        both.astype(np.uint8) + differs,
        f"{counted(differs.sum(), 'pixel')}, {differs.sum() / max(both.sum(), 1):.1%}",
        names=("Agree", "Differ"),
        colours=("#dde2e8", "#14181f"),
    )
    scores = " · ".join(
        f"{MEASURES[name].label} {value:z.3f}"
        for name, value in compare.compare(first, second).items()
    )
    help_text = "Clusters are paired by overlap; black pixels lie in different pairs."
    return Figure("Two clusterings", help_text, [*shown, differences], scores)

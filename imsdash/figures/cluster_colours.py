"""Colour clusters so that a tissue keeps its colour when the settings change.

The colours depend on the view alone, and not on the views before it. A link therefore shows
everyone the same picture.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from imsdash.analysis.compare import contingency, jaccard
from imsdash.core.arrays import U8
from imsdash.core.errors import ImsdashError
from imsdash.core.palette import TISSUES
from imsdash.core.recipe import Recipe, Stage
from imsdash.pipeline.clustering import Analysis

_FINE_K = 8
_FRESH_COLOUR = 0.05  # a cluster that overlaps a guide's by less is better off with a new colour


@dataclass(frozen=True)
class Guide:
    """A clustering whose colours others take over."""

    labels: U8
    colours: Sequence[str]


def automatic_colours(analysis: Analysis) -> list[str]:
    """Return a colour for each cluster, following the section's default clustering.

    Clusters that the default does not have follow a finer one, which is made only then.
    """
    found = analysis.segmentation()
    recipe = analysis.recipe
    default = Recipe(**recipe.effective(Stage.BINS), pixel_order=recipe.pixel_order)
    guides: list[Guide] = []
    colours = list(TISSUES[: len(found.sizes)])
    for k in (default.k, _FINE_K):
        try:
            labels = analysis.using(default.but(k=k)).segmentation().labels
        except ImsdashError:  # too few spectra for this k
            break
        guides.append(Guide(labels, following(labels, k, guides)))
        colours = following(found.labels, len(found.sizes), guides)
        if len(found.sizes) <= k:
            break
    return colours


def following(labels: U8, count: int, guides: Sequence[Guide]) -> list[str]:
    """Give clusters 1 to ``count`` different colours, so that they overlap most with the guides."""
    # The small slopes settle ties: larger clusters get earlier colours.
    ties = np.outer(np.linspace(2e-4, 1e-4, count), np.linspace(1, 0, len(TISSUES)))
    score = ties + _FRESH_COLOUR
    guided: set[str] = set()
    for guide in guides:
        overlaps = jaccard(contingency(labels, guide.labels)[1:])[:, 1:]
        for colour, overlap in zip(guide.colours, overlaps.T, strict=False):
            if colour in TISSUES and colour not in guided:
                guided.add(colour)
                score[:, TISSUES.index(colour)] -= _FRESH_COLOUR
                score[: len(overlap), TISSUES.index(colour)] += overlap
    return [TISSUES[place] for place in linear_sum_assignment(score, maximize=True)[1]]


def with_chosen(
    automatic: Sequence[str], chosen: Sequence[str], reserved: Collection[str]
) -> list[str]:
    """Put each cluster's chosen colour, where it has one, in the place of the automatic one.

    No two clusters get the same, and while the palette lasts none gets one that is ``reserved``
    for another tissue.
    """
    colours = [colour if colour not in chosen[:at] else "" for at, colour in enumerate(chosen)]
    for at, colour in enumerate(automatic):
        if not colours[at] and colour not in colours and colour not in reserved:
            colours[at] = colour
    spare = sorted(TISSUES, key=lambda colour: (colour in reserved, colour in automatic))
    for at, colour in enumerate(colours):
        if not colour:
            colours[at] = next((free for free in spare if free not in colours), automatic[at])
    return colours

"""Keep each tissue's colour and name when the clustering changes."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple
from urllib.parse import quote, unquote

import numpy as np
from scipy.optimize import linear_sum_assignment

from imsdash.analysis.compare import contingency, jaccard
from imsdash.core.arrays import F64, U8
from imsdash.core.errors import ImsdashError
from imsdash.core.recipe import MOST_CLUSTERS
from imsdash.core.section import Pixels
from imsdash.figures.display import items

WEAK_MATCH = 0.25
"""Below this Jaccard index a cluster is no longer the tissue that a user named."""


class Tissue(NamedTuple):
    """One cluster as it is shown."""

    cluster: int
    """Its number, which goes by size and is the same on the screen and in every export."""
    slot: int
    """Its place in the palette, which follows the tissue. Users never see it."""
    name: str
    colour: str
    pixels: int
    cancer: bool


class Label(NamedTuple):
    """A name or colour that a user gave, tied to the pixels it was given to."""

    slot: int
    pixels: Pixels
    colour: str
    name: str

    def __str__(self) -> str:
        return f"{self.slot}:{self.pixels}:{self.colour[1:]}:{quote(self.name, safe=' ')}"


def parse_labels(text: str, find_pixels: Callable[[str], Pixels]) -> list[Label]:
    """Read the ``labels`` of an address."""
    matches = [re.fullmatch(r"(\d\d?):(\w+):([0-9a-f]{6}|):(.*)", item) for item in items(text)]
    if (
        not all(match and 1 <= int(match[1]) <= MOST_CLUSTERS for match in matches)
        or len(matches) > MOST_CLUSTERS
    ):
        raise ImsdashError("The cluster names in this link are damaged.")
    return [
        Label(int(each[1]), find_pixels(each[2]), each[3] and f"#{each[3]}", unquote(each[4]))
        for each in filter(None, matches)
    ]


def overlaps(labels: U8, other: U8) -> F64:
    """Return the Jaccard index of each cluster with each of another labelling's."""
    return jaccard(contingency(labels, other)[1:])[:, 1:]


def overlap_with(labels: U8, pixels: Pixels) -> F64:
    """Return each cluster's Jaccard index with some pixels."""
    return np.asarray(overlaps(labels, pixels.mask.view(np.uint8)).sum(axis=1))


def follow(
    labels: U8, guides: Sequence[tuple[U8, Sequence[int]]], named: Sequence[Label]
) -> list[int]:
    """Give the clusters slots so that they overlap most with what had those slots before.

    Each guide is a labelling with its clusters' slots. The first is the section's default
    clustering, which brings the colours back after a detour through a poor clustering.
    """
    score = np.tile(np.linspace(1e-3, 0, MOST_CLUSTERS), (int(labels.max()), 1))
    score[:, : len(score)] += 0.05  # with nothing to go on, take the first slots
    for weight, (guide, slots) in zip((1.01, 1.0), guides, strict=False):
        overlap = overlaps(labels, guide)
        score[:, np.array(slots[: overlap.shape[1]], int) - 1] += weight * overlap
    for label in named:
        overlap = overlap_with(labels, label.pixels)
        score[:, label.slot - 1] += np.where(overlap >= WEAK_MATCH, 4 * overlap, -0.02)
    return list((linear_sum_assignment(score, maximize=True)[1] + 1).tolist())

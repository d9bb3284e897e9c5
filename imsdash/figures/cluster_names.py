"""Name clusters after the tissues that a person has named.

A cluster wears a tissue's name only if it matches the tissue. Otherwise its name says how the two
are related, so that no name promises more than the pixels bear out.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from imsdash.core.arrays import U8, Mask
from imsdash.core.section import Pixels
from imsdash.pipeline.cancer import LEAST_OVERLAP
from imsdash.services.annotations import Tissue

_MOST = 0.5


@dataclass(frozen=True)
class Naming:
    """What the named tissues say about one cluster."""

    name: str = ""
    """Empty if they say nothing."""
    tissue: Tissue | None = None
    """The tissue that the cluster matches."""


@dataclass(frozen=True)
class _Overlap:
    tissue: Tissue
    jaccard: float
    share_of_tissue: float
    share_of_cluster: float


def name_clusters(
    labels: U8, count: int, tissues: Sequence[Tissue], mark: Tissue | None, marked_cluster: int
) -> list[Naming]:
    """Return the naming of clusters 1 to ``count``.

    ``tissues`` come oldest first. The cancer ``mark`` names only the cluster that matches it.
    """
    sizes = np.bincount(labels, minlength=count + 1)
    shared = [np.bincount(labels[tissue.pixels.mask], minlength=count + 1) for tissue in tissues]
    namings: list[Naming] = []
    for cluster in range(1, count + 1):
        overlaps = [
            _Overlap(
                tissue,
                jaccard=both[cluster] / (sizes[cluster] + both.sum() - both[cluster]),
                share_of_tissue=both[cluster] / both.sum(),
                share_of_cluster=both[cluster] / sizes[cluster],
            )
            for tissue, both in zip(tissues, shared, strict=True)
            if both[cluster]
        ]
        overlaps.sort(key=lambda overlap: overlap.jaccard)  # of equals, the newest stays last
        overlaps.reverse()
        worn = [naming.tissue for naming in namings]  # two exact halves would both match
        own_mark = mark if cluster == marked_cluster else None
        namings.append(_naming(labels == cluster, overlaps, worn, own_mark))
    return namings


def _naming(
    cluster: Mask, overlaps: list[_Overlap], worn: list[Tissue | None], mark: Tissue | None
) -> Naming:
    """Name one cluster from its overlaps, the best of which comes first."""
    matches = [
        overlap.tissue
        for overlap in overlaps
        if overlap.jaccard >= LEAST_OVERLAP and overlap.tissue not in worn
    ]
    match = matches[0] if matches else None
    named = [overlap for overlap in overlaps if overlap.tissue.name]

    held = [overlap.tissue for overlap in named if overlap.share_of_tissue > _MOST]
    if match and match.name:
        held.insert(0, match)
    if mark and not any(_is_same(tissue.pixels.mask, mark.pixels.mask) for tissue in held):
        held.insert(0, mark)
    names = list(dict.fromkeys(tissue.name for tissue in _outermost(held)))

    if len(names) > 1:
        return Naming(f"{', '.join(names[:-1])} and {names[-1]}", match)
    if mark or (match and match.name):
        return Naming(names[0], match)
    namesakes = [tissue.pixels for tissue in held if tissue.name == names[0]]
    if len(namesakes) > 1 and _is_same(Pixels.union(namesakes).mask, cluster):
        return Naming(names[0], match)  # several tissues of one name make it up
    if around := [overlap.tissue for overlap in named if overlap.share_of_cluster > _MOST]:
        return Naming(f"part of {around[0].name}", match)
    return Naming(f"{names[0]} and more" if names else "", match)


def _shared_pixels(first: Tissue, second: Tissue) -> int:
    return int(np.count_nonzero(first.pixels.mask & second.pixels.mask))


def _is_same(first: Mask, second: Mask) -> bool:
    return bool(
        np.count_nonzero(first & second) >= LEAST_OVERLAP * np.count_nonzero(first | second)
    )


def _outermost(tissues: list[Tissue]) -> list[Tissue]:
    """Drop each tissue that lies mostly inside an earlier one."""
    kept: list[Tissue] = []
    for tissue in tissues:
        if all(_shared_pixels(tissue, other) <= _MOST * len(tissue.pixels) for other in kept):
            kept.append(tissue)
    return kept

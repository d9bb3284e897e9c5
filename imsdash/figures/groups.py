"""Groups of pixels that an address can point at: clusters, regions and named tissues.

A cluster's key is one of its pixels, so that it means the same tissue under other settings.
"""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from imsdash.core.errors import counted
from imsdash.core.section import Pixels
from imsdash.figures.view import Cluster, View
from imsdash.services.datasets import REGION_PREFIX
from imsdash.services.tissue_edits import tissue_like

REGION_COLOUR = "#0e8a7d"
_MOSTLY = 0.9
_INTERIOR_REACH = (1, 2, 4)


class Kind(StrEnum):
    """The letter with which a key begins. A pixel's index or a record's id follows it."""

    CLUSTER = "p"
    REGION = REGION_PREFIX
    NAMESAKES = "n"
    """All the regions that have one region's name, as in the sections of a study."""
    TISSUE = "t"


@dataclass(frozen=True)
class Group:
    """What a key stands for in one view."""

    key: str
    name: str
    colour: str
    pixels: Pixels
    cluster: Cluster | None = None

    @property
    def kind(self) -> Kind:
        """What it is."""
        return Kind(self.key[0])

    @property
    def id(self) -> str:
        """The id of its region or tissue, or the index of its cluster's pixel."""
        return self.key[1:]


def find_group(view: View, key: str) -> Group | None:
    """Return the group with a key; None if there is none under these settings."""
    kind, rest, annotations = key[:1], key[1:], view.annotations
    if kind == Kind.CLUSTER and rest.isdecimal() and len(rest) < 12:
        number = view.labels[int(rest)] if int(rest) < len(view.labels) else 0
        if number:
            cluster = view.clusters[number - 1]
            return Group(key, cluster.label, cluster.colour, view.pixels_of(cluster), cluster)
    if kind == Kind.REGION and rest in view.regions:
        return Group(key, annotations.region_title(rest), REGION_COLOUR, view.regions[rest].pixels)
    if kind == Kind.NAMESAKES and rest in view.regions:
        pixels = Pixels.union(view.regions[other].pixels for other in annotations.namesakes(rest))
        return Group(key, f"All named {view.regions[rest].name}", REGION_COLOUR, pixels)
    if kind == Kind.TISSUE and (tissue := annotations.tissues.get(rest)):
        return Group(key, tissue.name or "Unnamed", tissue.colour or REGION_COLOUR, tissue.pixels)
    return None


def cluster_keys(view: View) -> dict[int, str]:
    """Return by number a key for each cluster that has pixels: a pixel well inside it."""
    grid, reach = view.section.grid, max(_INTERIOR_REACH)
    picture = np.pad(grid.picture(view.labels), reach)
    middle = picture[reach:-reach, reach:-reach]
    like_neighbours = np.zeros(middle.shape, np.uint8)
    for step in _INTERIOR_REACH:
        for down, across in ((step, 0), (-step, 0), (0, step), (0, -step)):
            shifted = picture[reach + down :, reach + across :][: grid.height, : grid.width]
            like_neighbours += shifted == middle
    depth = like_neighbours[grid.row, grid.column] + np.uint8(1)
    return {
        cluster.number: f"{Kind.CLUSTER}{np.argmax(depth * (view.labels == cluster.number))}"
        for cluster in view.clusters
        if cluster.size
    }


def group_choices(view: View) -> dict[str, str]:
    """Return the name of each cluster and region by its key, with any cancer cluster first."""
    keys, annotations = cluster_keys(view), view.annotations
    clusters = sorted(view.clusters, key=lambda cluster: not cluster.is_cancer)
    choices = {keys[cluster.number]: cluster.label for cluster in clusters if cluster.size}
    by_name: dict[str, list[str]] = {}
    for region_id, region in view.regions.items():
        by_name.setdefault(region.name, []).append(region_id)
    for name, region_ids in by_name.items():
        if len(region_ids) > 1:
            choices[Kind.NAMESAKES + region_ids[0]] = f"Regions: all named {name}"
        for region_id in region_ids:
            choices[Kind.REGION + region_id] = f"Region: {annotations.region_title(region_id)}"
    return choices


def pixels_name(view: View, reference: str) -> str:
    """Say what the pixels are that an address refers to; nothing for a deleted region."""
    if view.dataset is None or not (pixels := view.dataset.referenced_pixels(reference)):
        return ""
    if reference.startswith(REGION_PREFIX):
        return view.annotations.region_title(reference.removeprefix(REGION_PREFIX))
    tissue = tissue_like(view.annotations, pixels)
    if tissue and tissue.name:
        return tissue.name
    for tissue in reversed(list(view.annotations.tissues.values())):
        if tissue.name and tissue.pixels.mask[pixels.mask].mean() > _MOSTLY:
            return f"part of {tissue.name}"
    return counted(len(pixels), "chosen pixel")

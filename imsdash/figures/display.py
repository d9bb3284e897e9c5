"""The part of an address that says what to show, as opposed to what to compute."""

from dataclasses import dataclass
from typing import Any

from imsdash.analysis.compare import MEASURES
from imsdash.analysis.markers import RANKINGS
from imsdash.core.limits import MZ, PIXELS
from imsdash.core.options import Settings, option
from imsdash.core.recipe import MOST_CLUSTERS

PAGES = {
    "explore": "Explore",
    "markers": "Markers",
    "quality": "Quality",
    "methods": "Methods",
    "sections": "Sections",
}
TOPICS = {
    "k": "How many clusters?",
    "goodness": "How good?",
    "steadiness": "How sure?",
    "method": "Inside this method",
    "components": "Components",
    "binary": "Against binary",
    "signs": "Signs and k-means",
    "pcs": "How many PCs?",
    "four-way": "Binary, log or PIC?",
}


def _text(label: str) -> Any:
    return option("", label, "")


@dataclass(frozen=True, kw_only=True)
class Display(Settings):
    """With a section and a recipe, this is the whole view."""

    page: str = option("explore", "Page", "", choices=PAGES)
    revision: int | None = option(
        None, "Revision", "Of the regions and the stain.", number=int, low=1, high=2**53
    )
    model: str = _text("Model")
    dialog: str = _text("Dialog")
    item: str = _text("Item")
    """What the dialog is about."""
    figure: str = _text("Figure to export")
    present: int | None = option(
        None, "Presenting", "The saved analysis on show, from 1.", number=int, high=10**6
    )
    draw: str = _text("Drawing")
    """``new``, or ``add:`` or ``cut:`` and a region's key."""
    chosen: str = _text("Chosen sections")

    cancer: str = _text("Cancer mark")
    """The id of a set of pixels, or ``none``."""
    target: int = option(
        0, "Cluster", "Shows distances to it rather than to cancer.", number=int, high=MOST_CLUSTERS
    )
    beside: str = option(
        "distance",
        "Beside the clusters",
        "",
        choices={"distance": "Distances", "clear": "Clear-cut?"},
    )
    stain: int = option(
        0, "Stain", "How much of the stain shows through the maps.", number=int, high=100
    )
    colours: str = _text("Colours")
    """A hash of the labels and the slot of each cluster, where they depend on earlier views."""
    labels: str = _text("Names")
    """``slot:pixels:colour:name`` for each tissue that a user has named, joined by ``|``."""
    tab: str = option(
        "clusters",
        "Table",
        "",
        choices={"clusters": "Clusters", "regions": "Regions", "sections": "By section"},
    )

    measure: str = option(
        "adjusted_rand",
        "Measure",
        "",
        choices={name: each.label for name, each in MEASURES.items()},
    )
    pins: str = _text("Pinned clusterings")
    hidden: str = _text("Removed clusterings")

    group: str = _text("Markers of")
    versus: str = _text("Against")
    rank: str = option("auc", "Rank by", "", choices=RANKINGS)
    mz: float | None = option(None, "m/z", "", number=float, low=1, high=MZ)
    tolerance: float | None = option(None, "Tolerance", "", number=float, high=MZ)
    unit: str = option("da", "Unit", "", choices={"da": "Da", "ppm": "ppm"})
    pixel: int | None = option(None, "Pixel", "", number=int, high=PIXELS)

    topic: str = option("k", "Topic", "", choices=TOPICS)
    factors: str = option(
        "pca", "Components", "", choices={"pca": "PCA", "ica": "ICA", "nmf": "NMF"}
    )
    count: int = option(4, "How many", "", number=int, low=2, high=12)
    first: int = option(1, "Across", "", number=int, low=1, high=12)
    second: int = option(2, "Up", "", number=int, low=1, high=12)


def items(text: str) -> list[str]:
    """Split one of the lists that an address holds."""
    return [item for item in text.split("|") if item]

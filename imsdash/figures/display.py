"""The part of an address that says what to show, as opposed to what to compute."""

from dataclasses import dataclass
from typing import Any

from imsdash.analysis.compare import MEASURES
from imsdash.analysis.markers import RANKINGS
from imsdash.core.limits import MZ, PIXELS
from imsdash.core.options import Settings, option

PAGES = {
    "explore": "Explore",
    "markers": "Ions",
    "quality": "Quality",
    "methods": "Methods",
    "sections": "Library",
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
PANES = ("left", "middle", "right")
TABS = {
    "clusters": "Tissues",
    "regions": "Regions",
    "selection": "Selection",
    "sections": "By section",
}
SHELVES = {
    "sections": "Sections",
    "studies": "Studies",
    "saved": "Saved analyses",
    "models": "Models",
}


def _text(label: str, help_text: str = "") -> Any:
    return option("", label, help_text)


def _choice(label: str, *choices: str) -> Any:
    """Declare a setting whose first choice is the default."""
    return option(choices[0], label, "", choices={choice: choice for choice in choices})


@dataclass(frozen=True, kw_only=True)
class Display(Settings):
    """With a section and a recipe, this is the whole view. Nothing that a user makes is here."""

    page: str = option("explore", "Page", "", choices=PAGES)
    saved: str = _text("Saved analysis")
    model: str = _text("Model")
    names_from: str = _choice("Names under a model", "model", "section")
    present: int | None = option(None, "Presenting", "", number=int, high=10**6)

    left: str = _text("Layer of the first map")
    middle: str = _text("Layer of the second map")
    right: str = _text("Layer of the third map")
    expanded: str = _choice("Map that fills the window", "none", *PANES)
    distances_to: str = _text("Pixels that distances are measured to, instead of cancer")
    stain: int = option(
        0, "Stain (%)", "How much of the stain shows through the maps.", number=int, high=100
    )
    strip: str = _choice("Strip under the maps", "open", "folded")
    tab: str = option("clusters", "Table", "", choices=TABS)
    selected: str = _text("Selection")
    """The key of a group; see :mod:`imsdash.figures.groups`."""
    draw: str = _text("Drawing")
    """``new``, or ``add`` or ``cut`` for the selected region."""

    measure: str = option(
        "adjusted_rand",
        "Measure",
        "",
        choices={name: measure.label for name, measure in MEASURES.items()},
    )
    pins: str = _text("Pinned clusterings")
    hidden: str = _text("Removed clusterings")
    pair: str = _text("Two rows of the matrix")

    group: str = _text("Markers of", "The tissue or region to describe.")
    versus: str = _text("Against", "What it is compared with.")
    rank: str = option("auc", "Rank by", "What makes a good marker.", choices=RANKINGS)
    mz: float | None = option(None, "m/z", "The ion to show.", number=float, low=1, high=MZ)
    tolerance: float | None = option(
        None, "Tolerance", "By default, one column.", number=float, high=MZ
    )
    unit: str = option("da", "Unit", "Of the tolerance.", choices={"da": "Da", "ppm": "ppm"})
    pixel: int | None = option(None, "Pixel", "", number=int, high=PIXELS)

    topic: str = option("k", "Topic", "", choices=TOPICS)
    factors: str = option(
        "pca",
        "Components",
        "How the patterns are found.",
        choices={"pca": "PCA", "ica": "ICA", "nmf": "NMF"},
    )
    count: int = option(4, "How many", "Patterns to map.", number=int, low=2, high=12)
    first: int = option(1, "Across", "The cloud's first axis.", number=int, low=1, high=12)
    second: int = option(2, "Up", "The cloud's second axis.", number=int, low=1, high=12)

    shelf: str = option("sections", "Show", "", choices=SHELVES)

    @property
    def is_presenting(self) -> bool:
        """Whether the controls are put away, and clicks change nothing."""
        return self.present is not None


def items(text: str) -> list[str]:
    """Split one of the lists that an address holds."""
    return [item for item in text.split("|") if item]

"""Make a model whose classes are the regions that a person has named."""

from collections.abc import Sequence

import numpy as np

from imsdash.core.arrays import U8
from imsdash.core.errors import ImsdashError
from imsdash.core.model import Model
from imsdash.core.recipe import MOST_CLUSTERS, Recipe
from imsdash.core.section import Pixels, Region, Section
from imsdash.core.study import join_within_memory
from imsdash.pipeline.clustering import Analysis
from imsdash.pipeline.models.fitting import fit


def region_labels(regions: Sequence[Region], names: Sequence[str], count: int) -> U8:
    """Number pixels by their region's place in ``names``; 0 if in none, or in two that differ."""
    inside = np.zeros((len(names), count), bool)
    for region in regions:
        inside[names.index(region.name)] |= region.pixels.mask
    return np.where(inside.sum(axis=0) == 1, inside.argmax(axis=0) + 1, 0).astype(np.uint8)


def train(
    sections: Sequence[Section], recipe: Recipe | None = None, *, cancer: str | None = None
) -> Model:
    """Make a model whose classes are the sections' named regions.

    ``cancer`` names the class that the distance maps refer to.
    """
    whole = sections[0]
    if len(sections) > 1:
        pixels, peaks = sum(map(len, sections)), sum(len(section.mz) for section in sections)
        whole = join_within_memory(sections.__getitem__, len(sections), pixels, peaks)
    analysis = Analysis(whole, recipe or Recipe())
    used = Pixels(analysis.placed(np.ones(len(analysis.pixels()), bool), 0))
    regions = [
        Region(region.name, Pixels(region.pixels.mask & used.mask)) for region in whole.regions
    ]
    names = list(dict.fromkeys(region.name for region in regions))
    if not 2 <= len(names) <= MOST_CLUSTERS:
        raise ImsdashError(
            f"Training needs regions with 2 to {MOST_CLUSTERS} different names, not {len(names)}."
        )
    labels = region_labels(regions, names, len(whole))
    if not (sizes := np.bincount(labels, minlength=len(names) + 1)[1:]).all():
        raise ImsdashError(
            f"The region {names[sizes.argmin()]!r} has no pixels with peaks of its own."
        )
    if cancer is not None and cancer not in names:
        raise ImsdashError(f"No region is named {cancer!r}. There are: {', '.join(names)}.")
    marked = None if cancer is None else Pixels(labels == names.index(cancer) + 1)
    return fit(analysis, names=names, labels=labels, cancer=marked)

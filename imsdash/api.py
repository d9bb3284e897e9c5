"""The parts of the Python API that only put a section and a recipe together."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from imsdash.analysis.compare import best_match
from imsdash.arrays import F32, Array
from imsdash.errors import ImsdashError
from imsdash.recipe import Recipe
from imsdash.section import Pixels, Section
from imsdash.services import evidence as numbers
from imsdash.services.pipeline import Analysis
from imsdash.views.exports import write_anndata


def distance_map(section: Section, recipe: Recipe, cancer: Pixels) -> F32:
    """Return each pixel's distance to the centroid of the cluster that best matches ``cancer``."""
    analysis = Analysis(section, recipe)
    cluster = best_match(analysis.segmentation().labels, cancer.mask)[0]
    if not cluster:
        raise ImsdashError("None of the marked pixels takes part in this clustering.")
    return analysis.distance_map(cluster)


def markers(
    section: Section, inside: Pixels, outside: Pixels | None = None, recipe: Recipe | None = None
) -> dict[str, Array]:
    """Rank all peaks by DIPPS, for some pixels against others or the rest."""
    return numbers.find_markers(Analysis(section, recipe or Recipe()), inside, outside).ranked()


def qc(section: Section, recipe: Recipe | None = None) -> dict[str, Any]:
    """Return what ``imsdash qc --json`` prints."""
    return numbers.quality_report(Analysis(section, recipe or Recipe()))


def evidence(
    section: Section, topic: str, recipe: Recipe | None = None, cancer: Pixels | None = None
) -> Mapping[str, Any]:
    """Return one topic of ``imsdash evidence`` as columns."""
    return numbers.topic_table(Analysis(section, recipe or Recipe()), topic, cancer)


def write_h5ad(
    section: Section,
    path: str | PathLike[str],
    recipe: Recipe | None = None,
    labels: Array | None = None,
) -> None:
    """Write the binned peaks, and any labels, as AnnData."""
    write_anndata(Path(path), Analysis(section, recipe or Recipe()), labels)

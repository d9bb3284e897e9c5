"""The parts of the Python API that only put a section and a recipe together."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from imsdash.analysis.markers import RANKINGS
from imsdash.core.arrays import F32, Array
from imsdash.core.errors import ImsdashError
from imsdash.core.recipe import Recipe
from imsdash.core.section import Pixels, Section
from imsdash.export.downloads import write_anndata
from imsdash.pipeline import cancer as cancer_rule
from imsdash.pipeline import evidence as numbers
from imsdash.pipeline import whole
from imsdash.pipeline.clustering import Analysis


def distance_map(section: Section, recipe: Recipe, cancer: Pixels) -> F32:
    """Return each pixel's distance to the cancer centroid.

    That is the centroid of the cluster that matches ``cancer`` with a Jaccard index of 0.5 or
    more. If none does, it is the mean spectrum of the ``cancer`` pixels themselves.
    """
    return cancer_rule.distance_map(Analysis(section, recipe), cancer)


def peaks(section: Section, recipe: Recipe | None = None) -> dict[str, Array]:
    """Describe each column of the matrix: its ``mz``, its ``pixels`` and its ``mean`` height.

    ``pixels`` counts those that have the peak. The mean is of heights as measured, over all the
    pixels that take part, with zero where the peak is absent.
    """
    return whole.column_table(Analysis(section, recipe or Recipe()))


def markers(
    section: Section,
    inside: Pixels,
    outside: Pixels | None = None,
    recipe: Recipe | None = None,
    rank: str = "dipps",
) -> dict[str, Array]:
    """Rank all peaks for some pixels against others or the rest.

    ``rank`` is ``dipps``, ``auc`` or ``log2_fold_change``.
    """
    if rank not in RANKINGS:
        raise ImsdashError(f"Markers are ranked by {', '.join(RANKINGS)}, not {rank!r}.")
    found = numbers.find_markers(Analysis(section, recipe or Recipe()), inside, outside)
    return found.ranked(rank)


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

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

    The result has shape (pixels,), in the recipe's distance, with NaN where a pixel takes no part.

    The cancer centroid is that of the cluster that matches ``cancer`` with a Jaccard index of 0.5
    or more. If none does, it is the mean spectrum of the ``cancer`` pixels themselves.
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
    """Rank all peaks by how well they set some pixels apart.

    Parameters
    ----------
    inside, outside
        The pixels to compare. By default, ``outside`` is all the others that take part.
    recipe
        Its columns, pixels and normalisation are used. Its transform is not.
    rank
        ``dipps`` (Winderbaum et al. 2015), ``auc`` or ``log2_fold_change``.

    Returns
    -------
    dict
        Arrays of shape (columns,), best marker first: ``mz``, the three scores, ``share_inside``
        and ``share_outside`` (of the pixels that have the peak), ``mean_inside`` and
        ``mean_outside`` (of the normalised heights).
    """
    if rank not in RANKINGS:
        raise ImsdashError(f"Markers are ranked by {', '.join(RANKINGS)}, not {rank!r}.")
    found = numbers.find_markers(Analysis(section, recipe or Recipe()), inside, outside)
    return found.ranked(rank)


def qc(section: Section, recipe: Recipe | None = None) -> dict[str, Any]:
    """Measure how even the calibrants are under each normalisation (Conway 2016, chapter 4).

    The result is what ``imsdash qc --json`` prints. ``calibrants`` has each one's coefficient of
    variation and its mass error in ppm, and ``best`` names the most even normalisation.
    """
    return numbers.quality_report(Analysis(section, recipe or Recipe()))


def evidence(
    section: Section, topic: str, recipe: Recipe | None = None, cancer: Pixels | None = None
) -> Mapping[str, Any]:
    """Return one topic of ``imsdash evidence`` as equally long columns, by name.

    ``k``, ``goodness``, ``binary``, ``signs``, ``pcs`` and ``four-way`` give small tables. ``pca``,
    ``ica``, ``nmf`` and ``steadiness``, which needs ``cancer``, have a row for each pixel.
    """
    return numbers.topic_table(Analysis(section, recipe or Recipe()), topic, cancer)


def write_h5ad(
    section: Section,
    path: str | PathLike[str],
    recipe: Recipe | None = None,
    labels: Array | None = None,
) -> None:
    """Write the matrix as AnnData, with ``X`` of shape (pixels, columns).

    Heights are as measured, and a pixel that takes no part has an empty row. Any ``labels``, of
    shape (pixels,), become ``obs["cluster"]``.
    """
    write_anndata(Path(path), Analysis(section, recipe or Recipe()), labels)

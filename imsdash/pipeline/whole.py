"""Results for every pixel, also where a large study was fitted on a sample of them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from imsdash.analysis.matrix import pixels_by_column
from imsdash.core import progress
from imsdash.core.arrays import F32, F64, U8, Array, Mask
from imsdash.core.recipe import Stage
from imsdash.core.section import Pixels, Section
from imsdash.core.study import Study, is_sampled
from imsdash.pipeline.applied import Applied
from imsdash.pipeline.cache import Cache
from imsdash.pipeline.clustering import Analysis, Segmentation
from imsdash.pipeline.preparation import Binned
from imsdash.pipeline.projected import Fitted, Projected
from imsdash.pipeline.stages import Keep, stage

_BYTES_PER_PEAK = 24  # of all the matrices of one member


def pieces(analysis: Analysis, only: Mask | None = None) -> Iterator[tuple[slice, Analysis]]:
    """Yield runs of pixels, each with an analysis of all of them in the space of ``analysis``.

    With ``only``, those pixels take the place of the ones that the recipe allows.
    """
    section = analysis.section
    if only is None and not is_sampled(section):
        yield slice(0, len(section)), analysis
        return
    fitted = Fitted.of(analysis)
    allowed = analysis.allowed() if only is None else only
    for span, whole, cache in _whole_sections(analysis, allowed):
        if isinstance(analysis, Applied) and only is None:
            yield span, Applied(whole, analysis.model, cache, analysis.recipe.distance)
        elif whole.spectra.counts[allowed[span]].any():
            within = (Pixels(allowed[span]),)
            recipe = analysis.recipe.but(within=within, leave_out=(), split=())
            yield span, Projected(whole, recipe, fitted, cache)


def _whole_sections(analysis: Analysis, wanted: Mask) -> Iterator[tuple[slice, Section, Cache]]:
    study = analysis.section
    if not (isinstance(study, Study) and is_sampled(study)):
        yield slice(0, len(study)), study, analysis.cache
        return
    # Matrices that cannot all stay in the cache would only push out what is of more use.
    needed = _BYTES_PER_PEAK * sum(member.peaks for member in study.members)
    fits_in_cache = analysis.cache.is_bounded and needed < analysis.cache.budget
    for number, span in enumerate(study.spans):
        if wanted[span].any():
            count = len(study.members)
            progress.report(f"Labelling section {number + 1} of {count}", number / count)
            yield span, study.whole_member(number), analysis.cache if fits_in_cache else Cache()


class _Labels(NamedTuple):
    """One value of each for every pixel."""

    labels: U8
    unknown: Mask


def segmentation(analysis: Analysis) -> Segmentation:
    """Return the clusters of all pixels."""
    fitted = analysis.segmentation()
    if not is_sampled(analysis.section):
        return fitted
    labels, unknown = _label_all_pixels(analysis)
    extras = dict(fitted.extras)
    if "unknown" in extras:
        extras["unknown"] = unknown
    return replace(fitted, labels=labels, extras=extras, count=len(fitted.sizes))


@stage("labels of all pixels", after=Stage.SPLITS, keep=Keep.BACKEND)
def _label_all_pixels(analysis: Analysis) -> _Labels:
    count = len(analysis.section)
    labels, unknown = np.zeros(count, np.uint8), np.zeros(count, bool)
    for span, piece in pieces(analysis):
        labels[span] = piece.segmentation().labels
        unknown[span] = piece.segmentation().extras.get("unknown", False)
    return _Labels(labels, unknown)


@stage("distances to a point", after=Stage.SPLITS, keep=Keep.BACKEND)
def distances(analysis: Analysis, point: F64) -> F32:
    """Return each pixel's distance to a point, of shape (1, dimensions), of the clustered space.

    A pixel that takes no part gets NaN.
    """
    values = np.full(len(analysis.section), np.nan, np.float32)
    for span, piece in pieces(analysis):
        by_row = piece.space().distances(point)[:, 0]
        values[span] = piece.placed(np.where(piece.blank(), np.nan, by_row))
    return values


def column_table(analysis: Analysis) -> dict[str, Array]:
    """Return each column's m/z, the number of pixels that have it, and its mean height."""
    mz = analysis.binned().bins.mz
    pixels, total, count = np.zeros(len(mz), np.int64), np.zeros(len(mz)), 0
    for _, piece in pieces(analysis):
        rows = _without_blank_rows(piece).rows
        if rows.size:
            pixels += pixels_by_column(rows)
            total += rows.mean() * rows.size
            count += rows.size
    return {"mz": mz, "pixels": pixels, "mean": total / count}


def raw_heights(analysis: Analysis) -> sparse.csr_array:
    """Return pixels by columns as measured, with an empty row for a pixel that takes no part."""
    counts, data, indices = np.zeros(len(analysis.section), np.int64), [], []
    for span, piece in pieces(analysis):
        rows, _, pixels = _without_blank_rows(piece)
        counts[span][pixels] = np.diff(rows.indptr)
        if (np.diff(pixels) < 0).any():
            rows = rows.take(np.argsort(pixels))
        data.append(rows.data)
        indices.append(rows.indices.view(np.int32))
    parts = (np.concatenate(data), np.concatenate(indices), np.r_[0, np.cumsum(counts)])
    return sparse.csr_array(parts, (len(counts), len(analysis.binned().bins.mz)))


def _without_blank_rows(piece: Analysis) -> Binned:
    """Return the matrix without the pixels that have only noise, and so no cluster."""
    binned, blank = piece.binned(), piece.blank()
    if not blank.any():
        return binned
    kept = np.flatnonzero(~blank)
    return Binned(binned.rows.take(kept), binned.bins, binned.pixels[kept])

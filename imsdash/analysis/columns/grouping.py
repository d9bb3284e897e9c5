"""From recalibrated peaks to the columns of the matrix."""

from dataclasses import replace

import numpy as np

from imsdash.analysis.binning import Bins
from imsdash.analysis.columns.chance import noise_at
from imsdash.analysis.columns.errors import corrected
from imsdash.analysis.columns.histogram import CELLS_PER_DEVIATION, CLOSE, Histogram
from imsdash.analysis.columns.overlaps import split_overlaps
from imsdash.analysis.columns.patches import with_patches
from imsdash.analysis.columns.scatter import Scatter
from imsdash.analysis.columns.sections import Recalibration
from imsdash.analysis.columns.twins import with_twins_joined
from imsdash.analysis.columns.valleys import find_groups
from imsdash.compute import threads
from imsdash.compute.jit import F64x2, kernel
from imsdash.core import progress
from imsdash.core.arrays import F64, I32
from imsdash.core.errors import ImsdashError
from imsdash.core.section import Section, Spectra
from imsdash.core.study import Study

_DECIMALS = 7  # far finer than any instrument, and coarser than the rounding of a long sum


def group_peaks(section: Section, recalibration: Recalibration) -> Bins:
    """Return one column for each molecule."""
    progress.report("Grouping the peaks")
    spectra, errors = section.spectra, recalibration.errors
    histogram = Histogram.of(spectra, errors, recalibration.scatter)
    members = section.members if isinstance(section, Study) else ()
    # Lists of peaks that people have chosen hold no noise.
    picked = bool(members) and all(member.has_own_list for member in members)
    groups, noise = find_groups(histogram, keep_all=picked)
    groups = with_patches(histogram, groups, noise, section.sampled_grid)
    if not len(groups.starts):
        raise ImsdashError(
            f"No peak of {section.title} recurs more often than noise would. If the pixels do "
            "share peaks, set a bin width."
        )
    order = section.sampled_grid.raster_order()
    groups = with_twins_joined(histogram, groups, order[spectra.counts[order] > 0])
    groups = split_overlaps(histogram, groups, noise)

    owners, count = groups.owners(len(histogram.counts)), len(groups.starts)
    sums = threads.in_pieces(
        lambda start, stop: _mz_sums(spectra, errors, histogram.cell, owners, count, start, stop),
        spectra.size,
        len(spectra.mz),
    )
    peaks = histogram.between(*groups)
    strays = len(spectra.mz) - peaks.sum()
    levels = noise_at(histogram.counts, (groups.starts + groups.stops) // 2, noise)
    return Bins(
        low=histogram.mz_at(groups.starts),
        high=histogram.mz_at(groups.stops),
        mz=np.round(np.sum(sums, axis=0)[1:] / peaks, _DECIMALS),
        unit="grouped",
        width=float(recalibration.scatter.ppm(recalibration.middle_mz)),
        noise_share=strays / len(spectra.mz),
        noise_caught=levels * (groups.stops - groups.starts) / strays if strays else None,
    )


def widened(bins: Bins, scatter: Scatter) -> Bins:
    """Give each column room for data that scatter more than those that it was found in."""
    reach = scatter.da(bins.mz) * CLOSE / CELLS_PER_DEVIATION
    middles = np.clip((bins.mz[:-1] + bins.mz[1:]) / 2, bins.high[:-1], bins.low[1:])
    low = np.minimum(bins.low, np.maximum(bins.mz - reach, np.r_[0, middles]))
    high = np.maximum(bins.high, np.minimum(bins.mz + reach, np.r_[middles, np.inf]))
    return replace(bins, low=low, high=high)


@kernel
def _mz_sums(
    spectra: Spectra, errors: F64x2, cell: I32, owners: I32, count: int, start: int, stop: int
) -> F64:
    """Add up the recalibrated m/z of some pixels' peaks by group. Index 0 is for no group."""
    sums = np.zeros(count + 1)
    for pixel in range(start, stop):
        for at in range(np.uint64(spectra.offsets[pixel]), np.uint64(spectra.offsets[pixel + 1])):
            sums[np.uint32(owners[np.uint32(cell[at])])] += corrected(spectra.mz[at], errors, pixel)
    return sums

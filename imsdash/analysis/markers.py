"""Which peaks set some pixels apart. There are no p-values: neighbours are not independent."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from imsdash.analysis.rows import Rows
from imsdash.compute import threads
from imsdash.compute.jit import Out, kernel
from imsdash.core.arrays import F64, I64, U8, U64, Array, Mask
from imsdash.core.errors import ImsdashError

RANKINGS = {"dipps": "DIPPS", "auc": "AUC", "log2_fold_change": "Fold change"}


@dataclass(frozen=True, eq=False)
class Markers:
    """One value for each bin."""

    mz: F64
    dipps: F64
    """Share of pixels with the peak inside, less the share outside (Winderbaum et al. 2015)."""
    auc: F64
    log2_fold_change: F64
    share_inside: F64
    share_outside: F64
    mean_inside: F64
    mean_outside: F64

    def ranked(self, by: str = "dipps") -> dict[str, Array]:
        """Return the columns, best marker first. AUC breaks ties."""
        order = np.lexsort((-self.auc, -getattr(self, by)))
        return {name: values[order] for name, values in vars(self).items()}


def markers(rows: Rows, mz: F64, inside: Mask, outside: Mask) -> Markers:
    """Compare two disjoint sets of rows of a sparse matrix with positive values."""
    sizes = np.array([np.count_nonzero(outside), np.count_nonzero(inside)])
    if not sizes.all():
        raise ImsdashError("Markers need pixels with peaks on both sides of the comparison.")
    # 0 for a row outside, 1 for one inside, and 2 for one in neither set.
    side = (inside + 2 * (~inside & ~outside)).astype(np.uint8)
    starts, keys = _by_column(rows, side)
    wins, present = np.zeros(rows.width), np.zeros(2 * rows.width)

    def rank(first: int, last: int) -> None:
        # Keys sort by column and then by value, so short columns can share one call.
        cuts = np.unique(np.r_[starts[first:last:64], starts[last]])
        for start, stop in pairwise(cuts):
            keys[start:stop].sort()
        _count_wins(keys, starts, wins, present, first, last)

    threads.in_pieces(rank, rows.width, len(keys))
    found = present.reshape(-1, 2).T
    absent = sizes[:, None] - found
    wins += absent[0] * (found[1] + absent[1] / 2)
    share = found / sizes[:, None]
    mean = rows.sums(np.where(side == 2, -1, side.astype(np.int32)), 2) / sizes[:, None]
    # A twentieth of the average peak on both sides keeps rare peaks from infinite ratios.
    floor = mean.sum() / max(share.sum(), 1e-300) / 20
    return Markers(
        mz=mz,
        dipps=share[1] - share[0],
        auc=wins / sizes.prod(dtype=float),
        log2_fold_change=np.log2((mean[1] + floor) / (mean[0] + floor)),
        share_inside=share[1],
        share_outside=share[0],
        mean_inside=mean[1],
        mean_outside=mean[0],
    )


@kernel
def _by_column(rows: Rows, side: U8) -> tuple[I64, U64]:
    """Return keys of column, value and side, by column. Positive floats sort as integers."""
    starts = np.zeros(rows.width + 1, np.int64)
    for row in range(len(side)):
        if side[row] < 2:
            for column in rows.indices[rows.indptr[row] : rows.indptr[row + 1]]:
                starts[column + 1] += 1
    for column in range(rows.width):
        starts[column + 1] += starts[column]
    keys, free = np.empty(starts[-1], np.uint64), starts.copy()
    for row in range(len(side)):
        if side[row] < 2:
            for at in range(rows.indptr[row], rows.indptr[row + 1]):
                column, bits = (
                    rows.indices[at],
                    np.float32(rows.data[at] * rows.scale[row]).view(np.uint32),
                )
                keys[free[column]] = (np.int64(column) << 33) | (np.int64(bits) << 1) | side[row]
                free[column] += 1
    return starts, keys


@kernel
def _count_wins(
    keys: U64, starts: I64, wins: Out[F64], present: Out[F64], first: int, last: int
) -> None:
    """Count the pairs of stored values in which inside is higher, with ties as a half."""
    for column in range(first, last):
        lower = inside = tied_outside = doubled = np.int64(0)
        value = np.int64(-1)
        for at in range(starts[column], starts[column + 1]):
            key = np.int64(keys[at])
            if key >> 1 != value:
                value, lower, tied_outside = key >> 1, lower + tied_outside, np.int64(0)
            is_inside = key & 1  # among equal values, those outside come first
            doubled += is_inside * (2 * lower + tied_outside)
            inside += is_inside
            tied_outside += 1 - is_inside
        wins[column] = doubled / 2
        present[2 * column], present[2 * column + 1] = lower + tied_outside, inside

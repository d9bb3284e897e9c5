"""Find the pixels that hold only noise, though a little of it has fallen into columns."""

import numpy as np
from scipy import special

from imsdash.analysis.matrix import pixels_by_column
from imsdash.analysis.rows import Rows
from imsdash.core.arrays import F64, I64, Mask

_MOSTLY = 4  # peaks in no column, for each that is in one
_NOISE_MARGIN = 1.5
_PIXEL_P_VALUE, _COLUMN_P_VALUE = 1e-3, 1e-6


def blank_rows(rows: Rows, peak_counts: I64, noise_caught: F64 | None) -> Mask:
    """Tell which rows are empty, or filled no more than their own noise would fill them.

    ``peak_counts`` is each row's number of peaks, in columns or not. Bare glass may show a single
    matrix peak, which no pixel proves by itself. So a row stays if it has a column that the
    doubtful rows share beyond chance.
    """
    filled = np.diff(rows.indptr)
    blank, strays = filled == 0, peak_counts - filled
    if noise_caught is None:
        return np.asarray(blank)
    doubtful = np.flatnonzero(strays >= _MOSTLY * filled)
    expected = _NOISE_MARGIN * strays[doubtful] * noise_caught.sum()
    could_be_noise = _poisson_tail(filled[doubtful], expected) > _PIXEL_P_VALUE
    doubtful = doubtful[blank[doubtful] | could_be_noise]
    if blank[doubtful].all():
        return np.asarray(blank)
    theirs = rows.take(doubtful)
    expected = 2 * _NOISE_MARGIN * strays[doubtful].sum() * noise_caught
    is_real = _poisson_tail(pixels_by_column(theirs), expected) < _COLUMN_P_VALUE
    real_so_far = np.r_[0, np.cumsum(is_real[theirs.indices])]
    blank[doubtful] = np.diff(real_so_far[theirs.indptr]) == 0
    return np.asarray(blank)


def _poisson_tail(counts: I64, expected: F64) -> F64:
    """Return the Poisson probability of at least these counts."""
    return np.where(counts > 0, special.pdtrc(np.maximum(counts - 1, 0), expected), 1.0)

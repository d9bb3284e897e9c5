"""Apply the normalisation factors and a transform to binned peaks (Conway 2016, chapter 5)."""

import numpy as np

from imsdash.analysis.rows import Rows
from imsdash.compute import threads
from imsdash.core.arrays import F32, F64, frozen

_LOG_MEDIAN = 100
_BLOCK = 1 << 17  # values handled at once; small enough to stay in the processor's cache


def log_gain(intensity: F32) -> float:
    """Return the factor that lifts a median peak below 100 to 100, where log(1 + x) does bite."""
    if 2 * np.count_nonzero(intensity < _LOG_MEDIAN) < len(intensity):
        return 1.0
    return max(_LOG_MEDIAN / float(np.median(intensity)), 1.0)


def transform(binned: Rows, kind: str, factors: F64) -> Rows:
    """Divide each row by its factor, then apply ``none``, ``binary`` or ``log``."""
    scale = frozen(1 / factors, np.float32)
    if kind == "none":
        return binned._replace(scale=scale)
    if kind == "binary":
        return binned._replace(data=frozen(np.ones_like(binned.data), np.float32))

    data, indptr = np.empty_like(binned.data), binned.indptr
    step = max(_BLOCK * binned.size // max(len(data), 1), 1)

    def take_logs(start: int) -> None:
        bounds = indptr[start : start + step + 1]
        values = slice(bounds[0], bounds[-1])
        part = data[values]
        np.multiply(
            binned.data[values], np.repeat(scale[start : start + step], np.diff(bounds)), out=part
        )
        part += 1  # log1p has no vectorised form on most processors
        np.log(part, out=part)

    threads.parallel_map(take_logs, range(0, binned.size, step))
    return binned._replace(data=frozen(data, np.float32))

"""Names for the array types that the layers pass to each other."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

F32 = NDArray[np.float32]
F64 = NDArray[np.float64]
I32 = NDArray[np.int32]
I64 = NDArray[np.int64]
U8 = NDArray[np.uint8]
Mask = NDArray[np.bool_]
Array = NDArray[Any]

_Scalar = TypeVar("_Scalar", bound=np.generic)


def frozen(values: Any, dtype: type[_Scalar]) -> NDArray[_Scalar]:
    """Return a contiguous read-only view, copying only if the type or layout differs."""
    view = np.ascontiguousarray(values, dtype).view()
    view.flags.writeable = False
    return view


class Indices(np.ndarray):
    """Labels that count from 0. In all other labels, 0 is a pixel that was left out."""

    def __array_wrap__(self, array: Any, _context: Any = None, return_scalar: bool = False) -> Any:
        """Make the results of arithmetic ordinary arrays and numbers."""
        return np.asarray(array)[()] if return_scalar or not array.ndim else np.asarray(array)

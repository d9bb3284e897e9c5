"""Names for the array types that the layers pass to each other."""

from typing import Annotated, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

# Each name gives its element type twice: to the type checker, and as a mark from which kernels
# are compiled. What NDArray holds at run time differs between versions of numpy.
F32 = Annotated[NDArray[np.float32], np.float32]
F64 = Annotated[NDArray[np.float64], np.float64]
I32 = Annotated[NDArray[np.int32], np.int32]
I64 = Annotated[NDArray[np.int64], np.int64]
U8 = Annotated[NDArray[np.uint8], np.uint8]
U32 = Annotated[NDArray[np.uint32], np.uint32]
U64 = Annotated[NDArray[np.uint64], np.uint64]
Mask = Annotated[NDArray[np.bool_], np.bool_]
Array = NDArray[Any]

_Scalar = TypeVar("_Scalar", bound=np.generic)


def frozen(values: Any, dtype: type[_Scalar]) -> NDArray[_Scalar]:
    """Return a contiguous read-only view, copying only if the type or layout differs."""
    view = np.ascontiguousarray(values, dtype).view()
    view.flags.writeable = False
    return view

"""Eight float32 values that numba keeps in one vector register.

LLVM does not vectorise a sum over a sparse row by itself. With these few operations a kernel
scores eight centroids for the price of one. LLVM lowers them for whatever processor it meets.
"""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

WIDTH = 8
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_INT = ir.IntType(32)


class _Lanes(numba.types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_LANES = _Lanes()


def padded(count: int) -> int:
    """Round up to whole vectors."""
    return -(-count // WIDTH) * WIDTH


def _emit(signature: Any, build: Callable[..., Any]) -> Any:
    return signature, lambda _context, builder, _types, values: build(builder, *values)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    return builder.bitcast(builder.gep(array.data, [values[1]]), _VECTOR.as_pointer())


def _shuffled(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT, WIDTH)(order))


def _spread(builder: Any, value: Any) -> Any:
    return _shuffled(builder, builder.insert_element(_VECTOR(None), value, _INT(0)), [0] * WIDTH)


def _lower(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@intrinsic
def load(_typing: Any, array: Any, _start: Any) -> Any:
    """Read eight values from a flat position of a contiguous float32 array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    return _LANES(array, numba.int64), generate


@intrinsic
def store(_typing: Any, array: Any, _start: Any, _vector: Any) -> Any:
    """Write eight values to a flat position of a contiguous float32 array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature, values), align=4)
        return context.get_dummy_value()

    return numba.void(array, numba.int64, _LANES), generate


@intrinsic
def fill(_typing: Any, _value: Any) -> Any:
    """Put one value in every lane."""
    return _emit(_LANES(numba.float32), _spread)


@intrinsic
def add_scaled(_typing: Any, _total: Any, _factor: Any, _vector: Any) -> Any:
    """Return ``total + factor * vector``."""

    def build(builder: Any, total: Any, factor: Any, vector: Any) -> Any:
        product = builder.fmul(_spread(builder, factor), vector, flags=["contract"])
        return builder.fadd(total, product, flags=["contract"])

    return _emit(_LANES(_LANES, numba.float32, _LANES), build)


@intrinsic
def lower(_typing: Any, _a: Any, _b: Any) -> Any:
    """Return the smaller value in each lane."""
    return _emit(_LANES(_LANES, _LANES), _lower)


@intrinsic
def two_lowest(_typing: Any, _vector: Any) -> Any:
    """Return the first lane with the lowest value, that value, and the lowest of the others."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        low, second = values[0], _VECTOR([float("inf")] * WIDTH)
        for distance in (4, 2, 1):
            partners = [lane ^ distance for lane in range(WIDTH)]
            other = _shuffled(builder, low, partners)
            high = builder.select(builder.fcmp_ordered(">", low, other), low, other)
            second = _lower(
                builder, _lower(builder, second, _shuffled(builder, second, partners)), high
            )
            low = _lower(builder, low, other)
        bits = builder.bitcast(builder.fcmp_unordered("==", values[0], low), ir.IntType(WIDTH))
        lane = builder.cttz(builder.zext(bits, ir.IntType(64)), cgutils.true_bit)
        found = [lane, *(builder.extract_element(vector, _INT(0)) for vector in (low, second))]
        return context.make_tuple(builder, signature.return_type, found)

    return numba.types.Tuple((numba.int64, numba.float32, numba.float32))(_LANES), generate

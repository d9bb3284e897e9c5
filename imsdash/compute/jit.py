"""Compile loops with numba, once, for exactly the types that their annotations name.

Kernels are serial and release the GIL; :mod:`imsdash.compute.threads` runs them side by side.
numba's own parallel loops are avoided because their fallback threading layer aborts the process
when two request threads enter it together.
"""

import hashlib
import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast, get_args, get_origin, get_type_hints

import numba
from numba.core.compiler_lock import global_compiler_lock

from imsdash.compute.kernel_cache import KernelCache
from imsdash.core import progress
from imsdash.core.arrays import F32, F64

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Array = TypeVar("_Array")

Out = Annotated[_Array, "written"]
"""Marks an array argument that the kernel changes. All others may be read-only."""
F32x2 = Annotated[F32, "2-D"]
F64x2 = Annotated[F64, "2-D"]

_SCALARS = {int: numba.int64, float: numba.float64, bool: numba.boolean}
# Sums may be reordered so that they vectorise. Infinities and NaNs keep their meaning.
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},
    "no_cfunc_wrapper": True,
}


class _Kernel:
    """A function that is compiled, or loaded from numba's cache on disk, at its first use."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.dispatcher: Any = None
        self.__doc__ = function.__doc__

    def load(self) -> bool:
        """Make the kernel ready, and return whether that took compiling."""
        with global_compiler_lock:
            if self.dispatcher is not None:
                return False
            parameters = inspect.signature(self.function).parameters.values()
            signature = tuple(_numba_type(parameter.annotation) for parameter in parameters)
            dispatcher = numba.njit(**_OPTIONS)(self.function)
            # Where neither the install nor the user's cache folder can be written, nothing is kept.
            with suppress(RuntimeError):
                dispatcher._cache = KernelCache(self.function)
            dispatcher.compile(signature)
            dispatcher.disable_compile()
            self.dispatcher = dispatcher
            return bool(dispatcher.stats.cache_misses)

    @property
    def _numba_type_(self) -> Any:
        """Let other kernels call this one."""
        self.load()
        return numba.typeof(self.dispatcher)

    def __call__(self, *arguments: Any) -> Any:
        if self.dispatcher is None and self.load():
            load_all()  # one wait on the first start, rather than one for each new setting
        return self.dispatcher(*arguments)


_kernels: list[_Kernel] = []


def kernel(function: _Function) -> _Function:
    """Compile ``function`` for the types in its annotations."""
    # numba notices a change only in a function's own file, not in the kernels that it calls.
    function.__qualname__ += "_" + _kernel_sources()
    _kernels.append(_Kernel(function))
    return cast("_Function", _kernels[-1])


def load_all() -> None:
    """Make every imported kernel ready."""
    for done, imported in enumerate(_kernels, 1):
        if imported.load():
            progress.report("Compiling, on this first start only", done / len(_kernels))


def inline(function: _Function) -> _Function:
    """Make ``function`` a helper that kernels can call."""
    return cast(
        "_Function", numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
    )


def _numba_type(annotation: Any) -> Any:
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    if hasattr(annotation, "_fields"):
        fields = get_type_hints(annotation, include_extras=True)
        members = [_numba_type(member) for member in fields.values()]
        return numba.types.BaseTuple.from_types(members, annotation)
    if get_origin(annotation) is tuple:
        return numba.types.Tuple([_numba_type(member) for member in get_args(annotation)])
    if get_origin(annotation) is not Annotated:
        raise TypeError(f"A kernel cannot take {annotation}. Use a name from imsdash.core.arrays.")
    _, element_type, *marks = get_args(annotation)
    dimensions = 2 if "2-D" in marks else 1
    return numba.types.Array(
        numba.from_dtype(element_type), dimensions, "C", readonly="written" not in marks
    )


@cache
def _kernel_sources() -> str:
    sources = (path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    used = (text for text in sources if b"\n@kernel" in text or b"import numba" in text)
    return hashlib.sha256(b"".join(used)).hexdigest()[:8]

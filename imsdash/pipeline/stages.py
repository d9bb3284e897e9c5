"""Name and cache the results of one section under one recipe."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from enum import Enum, auto
from typing import Any, TypeVar, cast, get_origin, is_typeddict

import numpy as np

from imsdash.core.errors import ImsdashError
from imsdash.core.lazy import cached_property
from imsdash.core.recipe import Recipe, Stage
from imsdash.core.section import Pixels, Section, digest_of
from imsdash.pipeline.cache import Cache, Result

_Function = TypeVar("_Function", bound=Callable[..., Any])
_BYTES_PER_PEAK, _BYTES_PER_PIXEL = 20, 500

# A script's calls share no cache, and nor do the passes over a large study's members. But columns
# and mass errors are small and slow to find, so the latest are kept for the whole process.
_recent_columns = Cache(budget=300e6)
_function_of_stage: dict[str, str] = {}


class Keep(Enum):
    """Where the result of a stage is kept."""

    MEMORY = auto()
    """In this process, under the cache's byte budget. For matrices and any other object."""
    BACKEND = auto()
    """In the back end, which processes may share. For a small array or JSON value, or a
    dictionary, named tuple or dataclass of those."""
    INSTANCE = auto()
    """On the analysis object alone. For what is quick to put together from other stages."""


def stage(name: str, *, after: Stage, keep: Keep) -> Callable[[_Function], _Function]:
    """Cache a method of :class:`Stages`, or a function that takes one as its first argument.

    The key consists of the section's hash, the recipe's settings up to and including ``after``,
    the ``name``, and every other argument. So a function that depends on a later setting must
    take that setting as an argument. No two functions may have the same ``name``.
    """

    def decorate(function: _Function) -> _Function:
        _reserve(name, function)
        signature = inspect.signature(function)

        @functools.wraps(function)
        def cached(*args: Any, **kwargs: Any) -> Any:
            call = signature.bind(*args, **kwargs)
            call.apply_defaults()
            analysis, *arguments = call.arguments.values()
            key = f"{analysis.key(after)} {name} {_argument_key(arguments)}"
            compute = functools.partial(function, *args, **kwargs)
            return analysis._cached(key, after, keep, compute, signature.return_annotation)

        return cast("_Function", cached)

    return decorate


class Stages:
    """A section under a recipe, with the cache in which :func:`stage` keeps its results."""

    def __init__(self, section: Section, recipe: Recipe, cache: Cache | None = None) -> None:
        for pixels in (*recipe.within, *recipe.leave_out, *recipe.split):
            if pixels.mask.shape != (len(section),):
                raise ImsdashError("These settings refer to the pixels of another section.")
        self.section, self.recipe, self.cache = section, recipe, cache or Cache()
        # The cache may evict a result at any time, but one request never computes a stage twice.
        self._results: dict[tuple[Stage, str], Any] = {}
        # Results of later stages are this object's alone, and stay out of the cache.
        self._last_shared_stage = Stage.SPLITS

    def key(self, after: Stage) -> str:
        """Identify the section and the settings up to and including a stage."""
        return f"{self.section.digest} {self._settings(after)}"

    def _settings(self, after: Stage) -> Any:
        return self.recipe.effective(after)

    def _cached(
        self, key: str, after: Stage, keep: Keep, compute: Callable[[], Any], result_type: Any
    ) -> Any:
        if (after, key) in self._results:
            return self._results[after, key]
        if keep is Keep.INSTANCE or after > self._last_shared_stage:
            value = compute()
        elif keep is Keep.BACKEND:
            stored = self.cache.cached_result(
                key, lambda: _to_result(compute(), result_type), self._working_bytes
            )
            value = _from_result(stored, result_type)
        elif after == Stage.BINS and not self.cache.is_bounded:
            value = _recent_columns.cached_in_memory(key, compute, self._working_bytes)
        else:
            value = self.cache.cached_in_memory(key, compute, self._working_bytes)
        self._results[after, key] = value
        return value

    @cached_property
    def _working_bytes(self) -> int:
        """An estimate of the memory that computing any one stage takes."""
        pixels = np.count_nonzero(self.section.spectra.counts)
        return int(_BYTES_PER_PEAK * len(self.section.mz) + _BYTES_PER_PIXEL * pixels)


def _reserve(name: str, function: Callable[..., Any]) -> None:
    """Refuse a second function under one name, as it would be served the first one's results."""
    qualified = f"{function.__module__}.{function.__qualname__}"
    if _function_of_stage.setdefault(name, qualified) != qualified:
        raise ValueError(f"The stage {name!r} is already {_function_of_stage[name]}.")


def _argument_key(value: Any) -> str:
    """Identify an argument by its whole content, which ``repr`` does not do for every type."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, int | float | str):
        return repr(value)
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(_argument_key, value))}]"
    if isinstance(value, np.ndarray):
        return f"array({value.dtype}, {value.shape}, {digest_of(np.ascontiguousarray(value))})"
    if isinstance(value, Pixels):
        return f"pixels({value.id})"
    if isinstance(value, Stages):
        return f"analysis({value.key(Stage.SPLITS)})"
    raise TypeError(f"A stage cannot take a {type(value).__name__} as an argument.")


def _is_dictionary(result_type: Any) -> bool:
    return get_origin(result_type) is dict or is_typeddict(result_type)


def _field_names(result_type: Any) -> tuple[str, ...]:
    """Return the fields of a dataclass or a named tuple. Other types have none."""
    if dataclasses.is_dataclass(result_type):
        return tuple(field.name for field in dataclasses.fields(result_type))
    return getattr(result_type, "_fields", ())


def _to_result(value: Any, result_type: Any) -> Result:
    """Turn what a stage returns into the dictionary that the back end stores."""
    if _is_dictionary(result_type):
        return dict(value)
    if names := _field_names(result_type):
        return {name: getattr(value, name) for name in names}
    return {"value": value}


def _from_result(stored: Result, result_type: Any) -> Any:
    """Undo :func:`_to_result`."""
    if _is_dictionary(result_type):
        return stored
    if _field_names(result_type):
        return result_type(**stored)
    return stored["value"]

"""Name and cache the results of one section under one recipe."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from imsdash.core.errors import ImsdashError
from imsdash.core.lazy import cached_property
from imsdash.core.recipe import Recipe, Stage
from imsdash.core.section import Section
from imsdash.pipeline.cache import Cache, Result

_Value = TypeVar("_Value")
_BYTES_PER_PEAK, _BYTES_PER_PIXEL = 20, 500

# A script's calls share no cache, and nor do the passes over a large study's members. But columns
# and mass errors are small and slow to find, so the latest are kept for the whole process.
_recent_columns = Cache(budget=300e6)


class Stages:
    """A result is named by the section's content and the settings up to its stage."""

    def __init__(self, section: Section, recipe: Recipe, cache: Cache | None = None) -> None:
        for pixels in (*recipe.within, *recipe.leave_out, *recipe.split):
            if pixels.mask.shape != (len(section),):
                raise ImsdashError("These settings refer to the pixels of another section.")
        self.section, self.recipe, self.cache = section, recipe, cache or Cache()
        # What this request has seen already, so that it never computes a stage twice.
        self._known: dict[tuple[Stage, str], Any] = {}
        # Results of later stages are this object's alone, and stay out of the cache.
        self._last_shared_stage = Stage.SPLITS

    def key(self, stage: Stage, *extra: Any) -> str:
        """Name a result."""
        return f"{self.section.digest} {self._settings(stage)} {extra}"

    def _settings(self, stage: Stage) -> Any:
        return self.recipe.effective(stage)

    def cached_in_memory(self, stage: Stage, compute: Callable[[], _Value], *extra: Any) -> _Value:
        """Cache a large value in memory, under the name of ``compute``."""
        cache = _recent_columns if stage == Stage.BINS and not self.cache.is_bounded else self.cache
        store: Callable[..., _Value] = cache.cached_in_memory
        return self._remember(store, stage, compute, extra)

    def cached_result(self, stage: Stage, compute: Callable[[], Result], *extra: Any) -> Result:
        """Cache a small result in the back end, under the name of ``compute``."""
        return self._remember(self.cache.cached_result, stage, compute, extra)

    def _remember(
        self,
        store: Callable[..., _Value],
        stage: Stage,
        compute: Callable[[], _Value],
        extra: tuple[Any, ...],
    ) -> _Value:
        key = self.key(stage, compute.__qualname__, *extra)
        if (stage, key) not in self._known:
            shared = stage <= self._last_shared_stage
            found = store(key, compute, self._memory_needed) if shared else compute()
            self._known[stage, key] = found
        value: _Value = self._known[stage, key]
        return value

    @cached_property
    def _memory_needed(self) -> int:
        pixels = np.count_nonzero(self.section.spectra.counts)
        return int(_BYTES_PER_PEAK * len(self.section.mz) + _BYTES_PER_PIXEL * pixels)

"""numba's cache of compiled kernels, with a checksum on each file.

numba trusts its files: a truncated one raises an error at every start, and a flipped bit in the
machine code can crash the process or change a result. Here a file that fails its checksum counts
as absent, so the kernel is compiled and saved again.
"""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import xxhash
from numba.core.caching import FunctionCache, IndexDataCacheFile

_CHECKSUM_BYTES = 8


class KernelCache(FunctionCache):
    """The cache of one function. Making it raises ``RuntimeError`` if no folder can be written."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _CheckedFiles(
            self.cache_path, self._impl.filename_base, self._impl.locator.get_source_stamp()
        )

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Save a kernel if possible. A full disk only means compiling again at the next start."""
        with suppress(OSError):
            super().save_overload(signature, compiled)


class _CheckedFiles(IndexDataCacheFile):
    """The index and data files. The checksum comes last, where numba's reader ignores it."""

    @contextmanager
    def _open_for_write(self, path: str) -> Iterator[io.BytesIO]:
        buffer = io.BytesIO()
        yield buffer
        content = buffer.getvalue()
        with super()._open_for_write(path) as file:
            file.write(content + xxhash.xxh3_64_digest(content))

    def _load_index(self) -> Any:
        return super()._load_index() if _is_intact(self._index_path) else {}

    def _load_data(self, name: str) -> Any:
        return super()._load_data(name) if _is_intact(self._data_path(name)) else None


def _is_intact(path: str) -> bool:
    try:
        stored = Path(path).read_bytes()
    except OSError:
        return False
    content, checksum = stored[:-_CHECKSUM_BYTES], stored[-_CHECKSUM_BYTES:]
    return xxhash.xxh3_64_digest(content) == checksum

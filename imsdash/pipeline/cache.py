"""Compute each thing once.

Small results go to a Flask-Caching back end as checksummed bytes, never as pickles. Matrices stay
in this process, under a byte budget. Keys are explicit: ``memoize`` builds its keys from printed
arguments, and numpy abbreviates long arrays when it prints them.
"""

import io
import json
import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, Protocol, TypeVar
from weakref import WeakValueDictionary

import numpy as np
import xxhash

from imsdash.core import progress
from imsdash.pipeline.memory import Gate
from imsdash.pipeline.memory_store import MemoryStore

_Value = TypeVar("_Value")
Result = dict[str, Any]
"""Arrays, and values that JSON can hold, by name."""

_RETRY_AFTER_S = 5
_CHECKSUM_BYTES = 8
_log = logging.getLogger(__name__)


class Backend(Protocol):
    """The part of Flask-Caching's interface that is used."""

    def get(self, key: str) -> Any:
        """Return the stored bytes, or None."""

    def set(self, key: str, value: bytes) -> Any:
        """Store bytes."""


@cache
def code_version() -> str:
    """Hash the source, so that a shared back end never serves another version's results."""
    paths = sorted(Path(__file__).parents[1].rglob("*.py"))
    return xxhash.xxh3_64_hexdigest(b"".join(path.read_bytes() for path in paths))


class Cache:
    """Results by key. Equal requests that arrive together compute once.

    ``budget`` is the number of bytes that values in memory may take. ``gate`` limits the working
    memory of the computations that run at one time.
    """

    def __init__(
        self, backend: Backend | None = None, budget: float = np.inf, gate: Gate | None = None
    ) -> None:
        self.backend, self.budget, self.gate = backend, budget, gate or Gate()
        self.computed = 0
        """How many values have been computed rather than found."""
        self._memory = MemoryStore(budget)
        self._guard = threading.Lock()
        self._locks: WeakValueDictionary[str, Any] = WeakValueDictionary()
        self._backend_down_until = 0.0

    def cached_in_memory(
        self, key: str, compute: Callable[[], _Value], size_hint: int = 0
    ) -> _Value:
        """Return any object, kept in memory. ``size_hint`` is the bytes needed to compute it."""
        return self._once(key, compute, size_hint, self._memory.get, self._memory.set)

    def cached_result(self, key: str, compute: Callable[[], Result], size_hint: int = 0) -> Result:
        """Return a small result, kept in the back end, or in memory if there is none."""
        if self.backend is None:
            return self.cached_in_memory(key, compute, size_hint)
        name = f"imsdash:{code_version()}:{xxhash.xxh3_128_hexdigest(key.encode())}"
        return self._once(name, compute, size_hint, self._fetch, self._store)

    @property
    def is_bounded(self) -> bool:
        """Whether it has a budget, as a server's has. Without one it serves a single call."""
        return self.budget < np.inf

    @property
    def memory_bytes(self) -> int:
        """The size of the values in memory. Arrays that values share count once."""
        return self._memory.nbytes

    def _once(
        self,
        key: str,
        compute: Callable[[], _Value],
        size_hint: int,
        find: Callable[[str], Any],
        save: Callable[[str, Any], None],
    ) -> _Value:
        value: _Value | None = find(key)
        if value is not None:
            return value
        # Memory is granted before the lock, so whoever holds a lock is never waiting for memory.
        with self.gate.admitting(size_hint), self._only_one(key):
            if (value := find(key)) is None:
                value = compute()
                self.computed += 1
                save(key, value)
            return value

    @contextmanager
    def _only_one(self, key: str) -> Iterator[None]:
        with self._guard:
            lock = self._locks.setdefault(key, threading.Lock())
        while not lock.acquire(timeout=0.05):
            progress.report()
        try:
            yield
        finally:
            lock.release()

    def _ask(self, request: Callable[[Backend], Any]) -> Any:
        """Use the back end if it is up. Without it, results are only slower."""
        if self.backend is None or time.monotonic() < self._backend_down_until:
            return None
        try:
            return request(self.backend)
        except Exception as error:  # noqa: BLE001 - each back end has errors of its own
            _log.warning(
                "The result cache does not answer (%s); computing without it.", type(error).__name__
            )
            self._backend_down_until = time.monotonic() + _RETRY_AFTER_S
            return None

    def _fetch(self, key: str) -> Result | None:
        data = self._ask(lambda backend: backend.get(key))
        if not isinstance(data, bytes) or data[:_CHECKSUM_BYTES] != _checksum(
            key, memoryview(data)[_CHECKSUM_BYTES:]
        ):
            return None
        stream = io.BytesIO(data)
        stream.seek(_CHECKSUM_BYTES)
        plain, names = json.loads(stream.readline())
        return dict(plain) | {name: np.load(stream, allow_pickle=False) for name in names}

    def _store(self, key: str, result: Result) -> None:
        arrays = {name: value for name, value in result.items() if isinstance(value, np.ndarray)}
        plain = {name: value for name, value in result.items() if name not in arrays}
        stream = io.BytesIO()
        stream.write(json.dumps([plain, list(arrays)]).encode() + b"\n")
        for array in arrays.values():
            np.save(stream, array, allow_pickle=False)
        data = _checksum(key, stream.getbuffer()) + stream.getvalue()
        self._ask(lambda backend: backend.set(key, data))


def _checksum(key: str, data: memoryview) -> bytes:
    return xxhash.xxh3_64_digest(data, seed=xxhash.xxh3_64_intdigest(key.encode()))

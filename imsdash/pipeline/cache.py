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
from collections import OrderedDict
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

_Value = TypeVar("_Value")
Result = dict[str, Any]
"""Arrays, and values that JSON can hold, by name."""

_RETRY_AFTER_S = 5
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
    """Results by key. Equal requests that arrive together compute once."""

    def __init__(
        self, backend: Backend | None = None, budget: float = np.inf, gate: Gate | None = None
    ) -> None:
        self.backend, self.budget, self.gate = backend, budget, gate or Gate()
        self.computed = 0
        """How many values have been computed rather than found."""
        self._held: OrderedDict[str, tuple[Any, dict[int, int]]] = OrderedDict()
        self._guard = threading.Lock()
        self._locks: WeakValueDictionary[str, Any] = WeakValueDictionary()
        self._backend_down_until = 0.0

    def cached_in_memory(self, key: str, compute: Callable[[], _Value], cost: int = 0) -> _Value:
        """Return any object, kept in memory. ``cost`` is the memory needed to compute it."""
        return self._once(key, compute, cost, self._recall, self._hold)

    def cached_result(self, key: str, compute: Callable[[], Result], cost: int = 0) -> Result:
        """Return a small result, kept in the back end."""
        if self.backend is None:
            return self.cached_in_memory(key, compute, cost)
        name = f"imsdash:{code_version()}:{xxhash.xxh3_128_hexdigest(key.encode())}"
        return self._once(name, compute, cost, self._fetch, self._store)

    @property
    def is_bounded(self) -> bool:
        """Whether it has a budget, as a server's has. Without one it serves a single call."""
        return self.budget < np.inf

    @property
    def held_bytes(self) -> int:
        """The memory of all that is held. Arrays that values share count once."""
        return sum(
            {at: size for _, arrays in self._held.values() for at, size in arrays.items()}.values()
        )

    def _once(
        self,
        key: str,
        compute: Callable[[], _Value],
        cost: int,
        find: Callable[[str], Any],
        keep: Callable[[str, Any], None],
    ) -> _Value:
        value: _Value | None = find(key)
        if value is not None:
            return value
        # Memory is granted before the lock, so whoever holds a lock is never waiting for memory.
        with self.gate.admitting(cost), self._only_one(key):
            if (value := find(key)) is None:
                value = compute()
                self.computed += 1
                keep(key, value)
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

    def _recall(self, key: str) -> Any:
        with self._guard:
            if key not in self._held:
                return None
            self._held.move_to_end(key)
            return self._held[key][0]

    def _hold(self, key: str, value: Any) -> None:
        arrays = dict(_arrays_in(value)) | {id(key): 2000}
        with self._guard:
            self._held[key] = (value, arrays)
            while self._held and self.held_bytes > self.budget:
                self._held.popitem(last=False)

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
        if not isinstance(data, bytes) or data[:8] != _checksum(key, memoryview(data)[8:]):
            return None
        stream = io.BytesIO(data)
        stream.seek(8)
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


def _arrays_in(value: Any) -> Iterator[tuple[int, int]]:
    """Yield the identity and size of each block of memory in a value. Mapped files are free."""
    if isinstance(value, np.ndarray):
        while isinstance(value.base, np.ndarray):
            value = value.base
        if not isinstance(value, np.memmap):
            yield id(value), value.nbytes
    elif isinstance(value, bytes | str):
        yield id(value), len(value)
    else:
        fields = vars(value) if hasattr(value, "__dataclass_fields__") else value
        parts = (
            fields.values()
            if isinstance(fields, dict)
            else fields
            if isinstance(fields, tuple | list)
            else ()
        )
        for part in list(parts):
            yield from _arrays_in(part)

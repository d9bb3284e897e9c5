"""Keep values in memory under a byte budget, and drop the least recently used first."""

import dataclasses
import math
import threading
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from cachetools import LRUCache
from PIL import Image
from scipy import sparse

ENTRY_OVERHEAD_BYTES = 2000
"""An allowance for an entry's key and for the small objects around its buffers."""
_PILLOW_BYTES_PER_PIXEL = {"1": 1, "L": 1, "P": 1, "I;16": 2}  # all other modes take up to 4


class Buffer(NamedTuple):
    """A block of memory, which several values may share."""

    owner_id: int
    """The ``id`` of the object that owns the block."""
    nbytes: int


class _Entry(NamedTuple):
    value: Any
    buffers: set[Buffer]
    nbytes: int


class MemoryStore:
    """A thread-safe LRU cache in which a buffer that several values share counts once.

    The stages of an analysis share most of their arrays. Adding up the entries' own sizes would
    count those several times, and so evict matrices for which there is room.
    """

    def __init__(self, budget_bytes: float) -> None:
        self.budget_bytes = budget_bytes
        self._entries: LRUCache[str, _Entry] = LRUCache(
            math.inf, getsizeof=lambda entry: entry.nbytes
        )
        self._references: Counter[Buffer] = Counter()
        self._repeated_bytes = 0
        self._lock = threading.Lock()

    @property
    def nbytes(self) -> int:
        """The memory that all the values take."""
        return int(self._entries.currsize) - self._repeated_bytes

    def get(self, key: str) -> Any:
        """Return a value, or None if it is not here."""
        with self._lock:
            entry = self._entries.get(key)
        return None if entry is None else entry.value

    def set(self, key: str, value: Any) -> None:
        """Keep a value. One that exceeds the whole budget is not kept, and evicts nothing."""
        buffers = buffers_in(value)
        nbytes = ENTRY_OVERHEAD_BYTES + sum(buffer.nbytes for buffer in buffers)
        if nbytes > self.budget_bytes:
            return
        with self._lock:
            if key in self._entries:
                self._release(self._entries.pop(key))
            self._entries[key] = _Entry(value, buffers, nbytes)
            for buffer in buffers:
                self._references[buffer] += 1
                if self._references[buffer] > 1:
                    self._repeated_bytes += buffer.nbytes
            while self.nbytes > self.budget_bytes:
                _, oldest = self._entries.popitem()
                self._release(oldest)

    def _release(self, entry: _Entry) -> None:
        for buffer in entry.buffers:
            self._references[buffer] -= 1
            if self._references[buffer]:
                self._repeated_bytes -= buffer.nbytes
            else:
                del self._references[buffer]


def buffers_in(value: Any) -> set[Buffer]:
    """Find the arrays, images, bytes and text in a value. Memory-mapped files count as free."""
    buffers, visited, pending = set(), set(), [value]
    while pending:
        part = pending.pop()
        if id(part) in visited:
            continue
        visited.add(id(part))
        if isinstance(part, np.ndarray):
            if isinstance(part.base, np.ndarray):  # a view keeps the whole of its base alive
                pending.append(part.base)
            elif not isinstance(part, np.memmap):
                buffers.add(Buffer(id(part), part.nbytes))
        elif isinstance(part, Image.Image):
            depth = _PILLOW_BYTES_PER_PIXEL.get(part.mode, 4)
            buffers.add(Buffer(id(part), part.width * part.height * depth))
        elif isinstance(part, bytes | str):
            buffers.add(Buffer(id(part), len(part)))
        else:
            pending.extend(_members(part))
    return buffers


def _members(value: Any) -> Iterable[Any]:
    """Return what a container, a dataclass or a sparse matrix holds."""
    if sparse.issparse(value):
        return vars(value).values()
    if dataclasses.is_dataclass(value):
        if hasattr(value, "__dict__"):  # which also has the cached properties
            return vars(value).values()
        return [getattr(value, field.name) for field in dataclasses.fields(value)]
    if isinstance(value, Mapping):
        return value.values()
    if isinstance(value, tuple | list | set | frozenset):
        return value
    return ()

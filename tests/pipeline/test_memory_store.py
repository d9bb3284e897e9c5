"""What the cache counts, and what it evicts."""

from dataclasses import dataclass

import numpy as np
import pytest
from PIL import Image
from scipy import sparse

from imsdash.analysis.rows import Rows
from imsdash.analysis.space import Space
from imsdash.analysis.validity import Silhouettes
from imsdash.pipeline import memory_store
from imsdash.pipeline.cache import Cache
from imsdash.pipeline.memory_store import ENTRY_OVERHEAD_BYTES, MemoryStore, buffers_in


@dataclass
class Box:
    content: object


@dataclass(slots=True)
class SlottedBox:
    content: object


def size_of(value):
    return sum(buffer.nbytes for buffer in buffers_in(value))


def block(nbytes):
    return np.zeros(nbytes, np.uint8)


@pytest.mark.parametrize(
    ("value", "nbytes"),
    [
        (np.zeros(100), 800),
        (np.zeros(100)[:3], 800),
        (sparse.csr_array(np.eye(10)), 10 * 8 + 10 * 4 + 11 * 4),
        (sparse.coo_array(np.eye(10)), 10 * 8 + 2 * 10 * 4),
        (Image.new("L", (20, 10)), 200),
        (Image.new("RGB", (20, 10)), 800),
        (b"12345", 5),
    ],
)
def test_a_value_counts_the_same_in_any_container(value, nbytes):
    nested = Box({"a": (SlottedBox([value]), value)})
    assert size_of(value) == size_of(nested) == nbytes


def test_a_mapped_file_is_free(tmp_path):
    np.save(tmp_path / "a.npy", np.zeros(100))
    assert size_of(np.asarray(np.load(tmp_path / "a.npy", mmap_mode="r"))[:50]) == 0


def test_a_value_may_refer_to_itself():
    box = Box([block(10)])
    box.content.append(box)
    assert size_of(box) == 10


def test_the_distance_table_of_silhouettes_counts():
    scorer = Silhouettes(Space(Rows.of(np.random.default_rng(0).random((100, 2)))))
    assert size_of(scorer) > 100 * 100 * 8


def test_an_oversize_value_is_returned_and_evicts_nothing():
    cache = Cache(budget=50_000)
    small = cache.cached_in_memory("small", lambda: block(10_000))
    assert len(cache.cached_in_memory("huge", lambda: block(60_000))) == 60_000
    assert cache.cached_in_memory("small", lambda: block(10_000)) is small
    assert cache.memory_bytes == 10_000 + ENTRY_OVERHEAD_BYTES


def test_a_shared_array_counts_once_until_its_last_user_goes():
    store, shared = MemoryStore(100_000 + 2 * ENTRY_OVERHEAD_BYTES), block(90_000)
    store.set("whole", shared)
    store.set("view", Box(shared[:5]))
    assert store.nbytes == 90_000 + 2 * ENTRY_OVERHEAD_BYTES
    store.set("small", block(10_000))
    assert store.get("whole") is None
    assert store.nbytes == 100_000 + 2 * ENTRY_OVERHEAD_BYTES
    store.set("other", block(5_000))
    assert store.get("view") is None
    assert store.nbytes == 15_000 + 2 * ENTRY_OVERHEAD_BYTES


def test_a_replaced_value_no_longer_counts():
    store, shared = MemoryStore(1e6), block(1000)
    store.set("a", shared)
    store.set("b", shared)
    store.set("a", block(10))
    assert store.nbytes == 1010 + 2 * ENTRY_OVERHEAD_BYTES


def test_a_value_is_measured_only_when_it_is_inserted(monkeypatch):
    measured = []
    monkeypatch.setattr(memory_store, "buffers_in", lambda value: measured.append(value) or set())
    store = MemoryStore(10 * ENTRY_OVERHEAD_BYTES)
    for number in range(100):
        store.set(str(number), number)
    assert measured == list(range(100))
    assert (store.get("89"), store.get("90")) == (None, 90)

"""Kernels are compiled for their annotations, and a damaged cache of them is rebuilt."""

import importlib.util
from typing import NamedTuple

import numba
import numpy as np
import pytest
from numpy.typing import NDArray

from imsdash.compute import jit
from imsdash.core import arrays

SOURCE = """
from imsdash.core.arrays import F64
from imsdash.compute.jit import kernel

@kernel
def weighted_sum(values: F64) -> float:
    total = 0.0
    for value in values:
        total += 1234.5 * value
    return total
"""
CONSTANT = np.float64(1234.5).tobytes()


class Pair(NamedTuple):
    flags: arrays.Mask
    sums: jit.Out[jit.F64x2]


@pytest.mark.parametrize(
    ("annotation", "dtype"),
    [
        (arrays.F32, "float32"),
        (arrays.F64, "float64"),
        (arrays.I32, "int32"),
        (arrays.I64, "int64"),
        (arrays.U8, "uint8"),
        (arrays.U32, "uint32"),
        (arrays.U64, "uint64"),
        (arrays.Mask, "bool"),
    ],
)
def test_an_annotation_gives_the_type_that_numba_finds(annotation, dtype):
    values = np.zeros(3, dtype)
    assert jit._numba_type(jit.Out[annotation]) == numba.typeof(values)
    assert jit._numba_type(annotation) == numba.typeof(arrays.frozen(values, dtype))


def test_annotations_nest():
    pair = Pair(arrays.frozen([True], np.bool_), np.zeros((2, 2)))
    matrix = arrays.frozen(np.zeros((2, 2)), np.float32)
    assert jit._numba_type(tuple[Pair, jit.F32x2, int]) == numba.typeof((pair, matrix, 1))


def test_a_bare_array_type_is_refused():
    with pytest.raises(TypeError, match=r"imsdash\.core\.arrays"):
        jit._numba_type(NDArray[np.float32])


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Load a kernel as a new process would, check its result, and tell if it was compiled."""
    monkeypatch.setattr(jit, "_kernels", [])
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    (tmp_path / "example.py").write_text(SOURCE)

    def load():
        spec = importlib.util.spec_from_file_location("example", tmp_path / "example.py")
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        compiled = module.weighted_sum.load()
        assert module.weighted_sum(np.array([1.0, 3.0])) == 4938
        return compiled

    return load


@pytest.mark.parametrize("suffix", [".nbi", ".nbc"])
@pytest.mark.parametrize("damage", ["empty", "truncated", "garbage"])
def test_a_damaged_cache_is_rebuilt(start, tmp_path, suffix, damage):
    assert start()
    (path,) = tmp_path.rglob(f"*{suffix}")
    content = path.read_bytes()
    damaged = {"empty": b"", "truncated": content[: len(content) // 2], "garbage": content[::-1]}
    path.write_bytes(damaged[damage])
    assert start()
    assert not start()


def test_a_flipped_bit_in_the_machine_code_changes_no_result(start, tmp_path):
    assert start()
    (path,) = tmp_path.rglob("*.nbc")
    content = bytearray(path.read_bytes())
    # Some processors build the constant from instructions; then any other bit has to do.
    place = content.index(CONSTANT) + 6 if CONSTANT in content else len(content) // 2
    content[place] ^= 1
    path.write_bytes(content)
    assert start()
    assert not start()


def test_a_cache_that_cannot_be_saved_is_done_without(start, tmp_path):
    assert start()
    (path,) = tmp_path.rglob("*.nbc")
    path.unlink()
    path.mkdir()
    assert start()

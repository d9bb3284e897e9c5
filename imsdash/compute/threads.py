"""Run independent pieces of work on all cores, with results that ignore how many there are."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any, TypeVar

import numba

from imsdash.core import progress

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_WORK_PER_PIECE = 200_000  # values; less than this is done sooner than a thread wakes
_MOST_PIECES = 16

THREADS = int(os.environ.get("IMSDASH_THREADS") or numba.config.NUMBA_DEFAULT_NUM_THREADS)
_helpers = ThreadPoolExecutor(max(THREADS - 1, 1), thread_name_prefix="imsdash-compute")


def parallel_map(function: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
    """Return ``function`` of every item, in order.

    The calling thread works too and never waits for a helper to become free, so a small job is
    not held up behind a large one, and nested calls cannot deadlock.
    """
    results: list[Any] = [None] * len(items)
    waiting = list(reversed(range(len(items))))

    def work() -> None:
        while True:
            progress.report()
            try:
                index = waiting.pop()
            except IndexError:
                return
            results[index] = function(items[index])

    helpers = [_helpers.submit(work) for _ in range(min(THREADS, len(items)) - 1)]
    try:
        work()
    finally:
        waiting.clear()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return results


def in_pieces(function: Callable[[int, int], _Result], count: int, work: int) -> list[_Result]:
    """Call ``function(start, stop)`` on pieces of ``range(count)`` that hold ``work`` values.

    The cuts depend on the sizes alone, so sums over the pieces round alike on every machine.
    """
    pieces = 1 << int(max(work / _WORK_PER_PIECE, 1) ** 0.7).bit_length() - 1
    pieces = max(min(pieces, _MOST_PIECES, count), 1)
    cuts = [count * piece // pieces for piece in range(pieces + 1)]
    return parallel_map(lambda span: function(*span), list(pairwise(cuts)))

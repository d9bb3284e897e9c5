"""A property that is worked out on first use."""

import functools
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, TypeVar

_Value = TypeVar("_Value")


class cached_property(functools.cached_property[_Value]):
    """The standard one, less the lock that Python 3.11 shares among all instances of a class.

    With that lock, one user's long clustering would hold up every other user's view.
    """

    def __init__(self, func: Callable[[Any], _Value]) -> None:
        super().__init__(func)
        self.lock = nullcontext()

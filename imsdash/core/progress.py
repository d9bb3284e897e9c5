"""Progress reports and cancellation, without an extra argument on every function.

Long work calls :func:`report` between steps. Whoever started the work may be listening, and
stops it by raising :class:`Cancelled` from the listener.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str | None, float | None], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


class Cancelled(Exception):
    """Nobody wants the result any more."""


def report(step: str | None = None, share: float | None = None) -> None:
    """Name the current step and the share of it that is done.

    With no arguments this is only a point at which the work may be cancelled.
    """
    if listener := _listener.get():
        listener(step, share)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send the reports made inside the block to ``listener``."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)

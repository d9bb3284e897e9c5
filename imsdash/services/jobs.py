"""Run what a page asks for on threads, and stop what nobody is waiting for any more."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from imsdash import progress
from imsdash.errors import ImsdashError

_ABANDONED_S = 20
_log = logging.getLogger(__name__)


def explain(error: Exception) -> str:
    """Return what to tell the user. Faults of our own go to the log."""
    if isinstance(error, ImsdashError):
        return str(error)
    if isinstance(error, MemoryError):
        return "The machine ran out of memory. Nothing was changed."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}. Nothing was changed."
    _log.error("Unexpected failure", exc_info=error)
    return "Something went wrong inside imsdash. The server's log has the details."


class Job:
    """One piece of work, and what can be seen of it meanwhile."""

    def __init__(self, work: Callable[[], Any], *, patient: bool = False) -> None:
        """``work`` returns the result, or an iterator of ever fuller ones.

        Unless ``patient``, it stops when nobody has looked at it for a while.
        """
        self._work, self._patient = work, patient
        self.value: Any = None
        self.problem, self.step = "", "Waiting"
        self.share: float | None = None
        self.finished, self.cancelled = threading.Event(), False
        self.started = self.seen = time.monotonic()

    def cancel(self) -> None:
        """Stop at the next report."""
        self.cancelled = True

    def _listen(self, step: str | None, share: float | None) -> None:
        if self.cancelled or not (self._patient or time.monotonic() - self.seen < _ABANDONED_S):
            raise progress.Cancelled
        if step:
            self.step, self.share = step, share

    def run(self) -> None:
        """Do the work on this thread."""
        try:
            with progress.listening(self._listen):
                progress.report("Working")
                result = self._work()
                for self.value in result if isinstance(result, Iterator) else [result]:
                    pass
        except progress.Cancelled:
            self.cancelled, self.problem = True, "Cancelled."
        except Exception as error:  # noqa: BLE001 - shown on the page
            self.problem = explain(error)
        finally:
            self.finished.set()


class Jobs:
    """At most one job for each channel, such as one panel of one browser tab."""

    def __init__(self, threads: int = 64) -> None:
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="imsdash-job")
        self._channels: dict[str, tuple[int, Job]] = {}
        self._guard = threading.Lock()

    def follow(
        self, channel: str, ticket: int, work: Callable[[], Any] | None, wait_s: float
    ) -> Job | None:
        """Start the work of a new ticket, or look in on it, and wait a while for it to finish.

        A higher ticket cancels the channel's earlier job. A lower one is out of date and gets
        None, as does a ticket with no work, which only cancels.
        """
        with self._guard:
            moment = time.monotonic()
            self._channels = {
                name: each
                for name, each in self._channels.items()
                if moment - each[1].seen < 2 * _ABANDONED_S
            }
            current, job = self._channels.get(channel, (-1, None))
            if ticket < current:
                return None
            if job is None or ticket > current:
                if job:
                    job.cancel()
                job = Job(work or tuple)
                self._channels[channel] = (ticket, job)
                self._pool.submit(job.run)
            job.seen = moment
        job.finished.wait(wait_s)
        return job if work else None

    def close(self) -> None:
        """Stop all work."""
        for _, job in self._channels.values():
            job.cancel()
        self._pool.shutdown(wait=False, cancel_futures=True)

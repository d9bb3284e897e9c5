"""Run what a page asks for on threads, and stop what nobody is waiting for any more."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from cachetools import TTLCache

from imsdash.core import progress
from imsdash.core.errors import ImsdashError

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
        self.finished = threading.Event()
        self.is_cancelled = False
        self.is_abandoned = False
        self.last_seen = time.monotonic()
        self._is_unwanted = False

    def cancel(self) -> None:
        """Stop at the next report. Work that makes none still finishes."""
        self._is_unwanted = True

    def _listen(self, step: str | None, share: float | None) -> None:
        if not self._patient and time.monotonic() - self.last_seen > _ABANDONED_S:
            self.is_abandoned = True
        if self._is_unwanted or self.is_abandoned:
            raise progress.Cancelled
        if step:
            self.step, self.share = step, share

    def run(self) -> None:
        """Do the work on this thread."""
        try:
            with progress.listening(self._listen):
                progress.report("Working")
                result = self._work()
                for value in result if isinstance(result, Iterator) else [result]:
                    self.value = value
        except progress.Cancelled:
            self.is_cancelled = True
        except Exception as error:  # noqa: BLE001 - shown on the page
            self.problem = explain(error)
        finally:
            self.finished.set()


class Jobs:
    """The jobs of each channel, such as one browser tab, for its latest ticket."""

    def __init__(self, threads: int = 64) -> None:
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="imsdash-job")
        self._channels: TTLCache[str, tuple[int, dict[str, Job]]] = TTLCache(
            10_000, 2 * _ABANDONED_S
        )
        self._guard = threading.Lock()

    def follow(self, channel: str, ticket: int, name: str, job: Job) -> Job | None:
        """Start ``job`` or, if this ticket has one of that name already, return that.

        A higher ticket cancels the channel's earlier jobs. A lower one is out of date and gets
        None.
        """
        with self._guard:
            current, jobs = self._channels.get(channel, (-1, {}))
            if ticket < current:
                return None
            if ticket > current:
                for earlier in jobs.values():
                    earlier.cancel()
                jobs = {}
            if name not in jobs or jobs[name].is_abandoned:  # as when the network was down
                jobs[name] = job
                self._pool.submit(job.run)
            self._channels[channel] = (ticket, jobs)
            jobs[name].last_seen = time.monotonic()
            return jobs[name]

    def is_superseded(self, channel: str, ticket: int) -> bool:
        """Tell whether a higher ticket has come in."""
        with self._guard:
            return ticket < self._channels.get(channel, (-1, {}))[0]

    def forget(self, channel: str, ticket: int, name: str) -> None:
        """Let go of a job whose result has been delivered."""
        with self._guard:
            current, jobs = self._channels.get(channel, (-1, {}))
            if ticket == current:
                jobs.pop(name, None)

    def cancel(self, channel: str, name: str) -> None:
        """Stop a job at the user's wish."""
        with self._guard:
            _, jobs = self._channels.get(channel, (-1, {}))
            if name in jobs:
                jobs[name].cancel()

    def close(self) -> None:
        """Stop all work."""
        with self._guard:
            for _, jobs in self._channels.values():
                for job in jobs.values():
                    job.cancel()
        self._pool.shutdown(wait=False, cancel_futures=True)

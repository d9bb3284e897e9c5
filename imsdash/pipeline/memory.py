"""Keep the computations that run at one time within the memory that there is."""

import contextlib
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from imsdash.core import progress
from imsdash.core.errors import ImsdashError

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def machine_bytes() -> int:
    """Return the machine's memory, or the container's limit if that is lower."""
    sizes = [int(psutil.virtual_memory().total)]
    for path in _CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):
            sizes.append(int(Path(path).read_text()))
    return min(sizes)


class Gate:
    """Lets work in while its estimated memory fits. The rest waits, or is refused if too large."""

    def __init__(self, capacity: float = math.inf) -> None:
        self.capacity, self._used = capacity, 0
        self._changed = threading.Condition()
        self._thread = threading.local()

    @contextmanager
    def admitting(self, cost: int) -> Iterator[None]:
        """Reserve ``cost`` bytes. Nested work is covered by the outermost reservation."""
        if not cost or getattr(self._thread, "inside", False):
            yield
            return
        if cost > self.capacity:
            raise ImsdashError(
                f"This needs about {cost / 1e9:.1f} GB of memory, and imsdash may use "
                f"{self.capacity / 1e9:.1f} GB here for computing. Use a larger machine, or raise "
                "--memory."
            )
        with self._changed:
            while self._used + cost > self.capacity:
                progress.report("Waiting for other work to free memory")
                self._changed.wait(0.05)
            self._used += cost
        self._thread.inside = True
        try:
            yield
        finally:
            self._thread.inside = False
            with self._changed:
                self._used -= cost
                self._changed.notify_all()

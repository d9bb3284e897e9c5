"""Clocks, memory and tables."""

import statistics
import subprocess
import time

import psutil


def timed(work, repeats=1):
    """Return the median seconds and the last result."""
    times = []
    for _ in range(repeats):
        start, result = time.perf_counter(), work()
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


def peak_gb(pid):
    """Return a running process's highest resident size so far, mapped files included."""
    with open(f"/proc/{pid}/status") as status:  # noqa: PTH123
        return next((int(line.split()[1]) for line in status if "VmHWM" in line), 0) / 1e6 * 1.024


def process(*command):
    """Run a command, and return its seconds and its peak memory in GB."""
    start, peak = time.perf_counter(), 0
    child = psutil.Popen(
        [str(word) for word in command], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    while child.poll() is None:
        peak = max(peak, peak_gb(child.pid))
        time.sleep(0.02)
    assert child.returncode == 0, command
    return time.perf_counter() - start, peak


def seconds(value):
    return f"{value * 1000:.0f} ms" if value < 1 else f"{value:.1f} s"


def ratio(theirs, ours):
    return f"{theirs / ours:.{0 if theirs > 10 * ours else 1}f}×"


def heading(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)

"""Follow the README on the newest supported Python, in a scratch copy, and cluster with it.

    python3 -m scripts.check_newest_python

If that Python is not on the PATH, micromamba fetches it from conda-forge.
"""

import csv
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from http.client import HTTPConnection
from pathlib import Path

from scripts.run import NEWEST_PYTHON, ROOT

VERSION = f"{NEWEST_PYTHON[0]}.{NEWEST_PYTHON[1]}"
_FOLDERS = ("imsdash", "assets", "scripts")
_FILES = ("pyproject.toml", "README.md", "requirements.txt")
_PATIENCE_SECONDS = 720


def find_python(scratch: Path) -> str:
    """Return the newest supported Python, installing it below ``scratch`` if need be."""
    python = shutil.which(f"python{VERSION}")
    # A version manager may put a name on the PATH that does not run.
    if python and subprocess.run([python, "--version"], capture_output=True).returncode == 0:
        return python
    if not shutil.which("micromamba"):
        sys.exit(f"This check needs python{VERSION} or micromamba on the PATH.")
    prefix = scratch / "python"
    create = ["micromamba", "create", "--yes", "--quiet", "--prefix", str(prefix)]
    channel = ["--override-channels", "--channel", "conda-forge"]
    subprocess.run([*create, *channel, f"python={VERSION}"], check=True)
    return str(prefix / "bin/python")


def copy_project(copy: Path) -> None:
    """Copy what a new user needs, without any compiled kernels."""
    for folder in _FOLDERS:
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in _FILES:
        shutil.copy(ROOT / file, copy)


def dashboard_labels(python: str, copy: Path) -> str:
    """Run the README's first command, and return the labels that the dashboard exports."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    server = subprocess.Popen(
        [python, "scripts/run.py", "--port", str(port), "--data-dir", "library"],
        cwd=copy,
        env=os.environ | {"BROWSER": "true"},  # a program that opens nothing
        start_new_session=True,
    )
    try:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while server.poll() is None and time.monotonic() < deadline:
            try:
                return _download(port, "/export/labels.csv")
            except ConnectionRefusedError:
                time.sleep(1)
        sys.exit(f"The dashboard did not start on Python {VERSION}.")
    finally:
        if server.poll() is None:
            os.killpg(server.pid, signal.SIGTERM)
            server.wait()


def _download(port: int, path: str) -> str:
    connection = HTTPConnection("127.0.0.1", port, timeout=_PATIENCE_SECONDS)
    connection.request("GET", path)
    reply = connection.getresponse()
    if reply.status != 200:
        sys.exit(f"On Python {VERSION} the dashboard answered {path} with {reply.status}.")
    return reply.read().decode("utf-8-sig")


def command_line_labels(copy: Path) -> str:
    """Cluster the demo with the installed command, and return its labels."""
    imsdash = copy / ".venv/bin/imsdash"
    subprocess.run([imsdash, "demo", "--out", "demo.imsdash"], cwd=copy, check=True)
    cluster = ["cluster", "demo.imsdash", "--out", "labels.csv", "--report", "report.html"]
    subprocess.run([imsdash, *cluster], cwd=copy, check=True)
    return (copy / "labels.csv").read_text()


def clusters_in(labels: str) -> set[frozenset[tuple[str, str]]]:
    """Return the positions in each cluster of a labels file."""
    clusters: dict[str, set[tuple[str, str]]] = {}
    for row in csv.DictReader(labels.splitlines()):
        clusters.setdefault(row["cluster"], set()).add((row["x"], row["y"]))
    return {frozenset(positions) for number, positions in clusters.items() if number != "0"}


def main() -> None:
    """Fail unless the dashboard and the command line find the same clusters."""
    with tempfile.TemporaryDirectory(prefix="imsdash-", ignore_cleanup_errors=True) as scratch:
        copy = Path(scratch, "project")
        copy_project(copy)
        shown = clusters_in(dashboard_labels(find_python(Path(scratch)), copy))
        written = clusters_in(command_line_labels(copy))
    if len(shown) < 2 or shown != written:
        sys.exit(f"On Python {VERSION} the dashboard and the command line give other clusters.")
    print(f"On Python {VERSION} the dashboard and the command line agree on {len(shown)} clusters.")


if __name__ == "__main__":
    main()

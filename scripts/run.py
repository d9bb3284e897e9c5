"""Set up .venv if need be, then start the dashboard or run the tests.

python3 scripts/run.py [serve's options]
python3 scripts/run.py test [pytest's options]
"""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
PROGRAMS = {"chromium": "chromium", "redis-server": "redis-server", "nginx": "nginx-light"}


def run(*command: object) -> None:
    """Run a command, and stop if it fails."""
    if status := subprocess.call([str(word) for word in command]):
        sys.exit(status)


def install(name: str) -> None:
    """Install a pinned list and imsdash itself, unless that has been done."""
    wanted = "".join(path.read_text() for path in sorted(ROOT.glob("requirements*.txt")))
    done = VENV / name
    if not (done.exists() and done.read_text() == wanted):
        print("Installing into .venv; this takes a few minutes the first time.", flush=True)
        venv.create(VENV, with_pip=True)
        run(PYTHON, "-m", "pip", "install", "--quiet", "-r", ROOT / name)
        run(PYTHON, "-m", "pip", "install", "--quiet", "--no-deps", "--editable", ROOT)
        done.write_text(wanted)


def install_programs() -> None:
    """Get the browser and the servers that the tests drive."""
    search = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"])
    missing = [name for program, name in PROGRAMS.items() if not shutil.which(program, path=search)]
    if missing and shutil.which("apt-get") and os.geteuid() == 0:
        os.environ["DEBIAN_FRONTEND"] = "noninteractive"
        run("apt-get", "update", "-qq")
        run("apt-get", "install", "-y", "-qq", "--no-install-recommends", *missing)
    elif "chromium" in missing:  # the tests of Redis and nginx skip without those
        run(PYTHON, "-m", "playwright", "install", "chromium")


def main(arguments: list[str]) -> None:
    """Do what the arguments ask."""
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("imsdash needs Python 3.11 or later.")
    if arguments[:1] == ["test"]:
        install("requirements-dev.txt")
        install_programs()
        os.chdir(ROOT)
        run(PYTHON, "-m", "pytest", "--numprocesses", 2, *arguments[1:])
    else:
        install("requirements.txt")
        run(PYTHON, "-m", "imsdash", "serve", "--open", *arguments)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)

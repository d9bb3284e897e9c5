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

OLDEST_PYTHON = (3, 11)
NEWEST_PYTHON = (3, 14)  # the newest for which every pinned package has a wheel

# This comes before any annotation that an old Python would stumble over. For the same reason the
# whole file keeps to the syntax of Python 3.6.
if not OLDEST_PYTHON <= sys.version_info[:2] <= NEWEST_PYTHON:
    oldest, newest, running = (
        f"{version[0]}.{version[1]}" for version in (OLDEST_PYTHON, NEWEST_PYTHON, sys.version_info)
    )
    launcher = f"py -{newest}" if os.name == "nt" else f"python{newest}"
    sys.exit(
        f"This is Python {running}, and imsdash needs one from {oldest} to {newest}. Install "
        f"Python {newest} from python.org or with your package manager, then run:\n\n"
        f"    {launcher} scripts/run.py"
    )

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
PROGRAMS = {
    "chromium": "chromium",
    "firefox-esr": "firefox-esr",
    "redis-server": "redis-server",
    "nginx": "nginx-light",
}
GECKODRIVER = VENV / "geckodriver"


def run(*command: object) -> None:
    """Run a command, and stop if it fails."""
    status = subprocess.call([str(word) for word in command])
    if status:
        sys.exit(status)


def runs_in_venv(code: str) -> bool:
    """Tell whether the Python in .venv is there and runs some code without an error."""
    try:
        return subprocess.call([str(PYTHON), "-c", code], stderr=subprocess.DEVNULL) == 0
    except OSError:
        return False


def prepare_venv() -> None:
    """Make .venv, or make it anew if its packages are for another version of Python."""
    major, minor = sys.version_info[:2]
    if runs_in_venv(f"import sys; sys.exit(sys.version_info[:2] != ({major}, {minor}))"):
        return
    if VENV.exists():
        print(f".venv holds no working Python {major}.{minor}, so it is made anew.", flush=True)
    # A copied interpreter can lose its shared library. On Windows, links need special rights.
    venv.create(VENV, clear=True, symlinks=os.name != "nt", with_pip=True)


def install(name: str) -> None:
    """Install a pinned list and imsdash itself, unless that has been done."""
    wanted = "".join(path.read_text() for path in sorted(ROOT.glob("requirements*.txt")))
    done = VENV / name
    if not (done.exists() and done.read_text() == wanted):
        print("Installing into .venv; this takes a few minutes the first time.", flush=True)
        if not runs_in_venv("import pip"):
            run(PYTHON, "-m", "ensurepip")
        run(PYTHON, "-m", "pip", "install", "--quiet", "-r", ROOT / name)
        run(PYTHON, "-m", "pip", "install", "--quiet", "--no-deps", "--editable", ROOT)
        done.write_text(wanted)


def install_programs() -> None:
    """Get the browsers and the servers that the tests drive."""
    search = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"])
    missing = [name for program, name in PROGRAMS.items() if not shutil.which(program, path=search)]
    if missing and shutil.which("apt-get") and os.geteuid() == 0:
        os.environ["DEBIAN_FRONTEND"] = "noninteractive"
        run("apt-get", "update", "-qq")
        run("apt-get", "install", "-y", "-qq", "--no-install-recommends", *missing)
    elif "chromium" in missing:  # the tests of Firefox, Redis and nginx skip without those
        run(PYTHON, "-m", "playwright", "install", "chromium")
    if not (shutil.which("geckodriver") or GECKODRIVER.exists()) and shutil.which("micromamba"):
        run("micromamba", "create", "-qy", "-p", GECKODRIVER, "-c", "conda-forge", "geckodriver")


def main(arguments: list[str]) -> None:
    """Do what the arguments ask."""
    prepare_venv()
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

import threading

import pytest

from imsdash.core import progress
from imsdash.services import section_import
from imsdash.services.workspace import Workspace
from tests.support import imzml
from tests.support.library import add_bands


@pytest.fixture
def start(tmp_path):
    """Open the test's data directory, as a server that starts does."""
    workspaces = []

    def open_workspace(folder=tmp_path / "library", **options):
        workspaces.append(Workspace(folder, **options))
        return workspaces[-1]

    yield open_workspace
    for workspace in workspaces:
        workspace.close()


@pytest.fixture
def workspace(start):
    return start()


@pytest.fixture
def library(workspace):
    return workspace.library


@pytest.fixture
def section(workspace, tmp_path):
    return add_bands(workspace, tmp_path / "first.csv")


@pytest.fixture
def second(workspace, section, tmp_path):
    return add_bands(workspace, tmp_path / "second.csv", seed=1)


@pytest.fixture
def study(library, section, second):
    return library.datasets.add_study("Trial", [section, second], "ann")


@pytest.fixture
def profile_files(tmp_path):
    spectra = imzml.profiles(6)[1]
    path = imzml.write(tmp_path / "p.imzML", spectra, continuous=True, content=imzml.PROFILE)
    return path, path.with_suffix(".ibd")


class Pause:
    """Holds imports when their data are written, just before they are stored."""

    def __init__(self):
        self.reached, self.over = threading.Event(), threading.Event()

    def wait(self):
        assert self.reached.wait(60)


@pytest.fixture
def pause_imports(monkeypatch):
    pause, thumbnail = Pause(), section_import._thumbnail

    def held(section):
        pause.reached.set()
        assert pause.over.wait(60)
        progress.report()
        return thumbnail(section)

    def begin():
        monkeypatch.setattr(section_import, "_thumbnail", held)
        return pause

    yield begin
    pause.over.set()

import itertools
import shutil

import pytest

from imsdash.services.workspace import Workspace
from tests.support.browser import Screen, chromium
from tests.support.library import add_bands
from tests.support.server import Server

_seeds = itertools.count(1)


@pytest.fixture(scope="session")
def browser():
    with chromium() as browser:
        yield browser.new_context()


@pytest.fixture
def open_screen(browser):
    """Open windows, which must end with no console error and no request to another origin."""
    screens = []

    def open_one(url):
        screens.append(Screen(browser, url, size=(1366, 768)))
        return screens[-1].settle()

    yield open_one
    for screen in screens:
        screen.page.close()
    assert [problem for screen in screens for problem in screen.problems] == []


@pytest.fixture
def server(data_dir):
    """A server of the test's own, with the demo."""
    with Server(data_dir) as server:
        yield server
        assert "Traceback" not in server.log


@pytest.fixture
def screen(server, open_screen):
    return open_screen(server.url)


class Lab:
    """A server that several tests share. Each works on small sections of its own."""

    def __init__(self, server, workspace):
        self.server, self.workspace = server, workspace

    def add(self, name="bands"):
        """Add a section of three bands, 6, 4 and 2 columns wide and 8 rows high."""
        seed = next(_seeds)
        path = self.server.folder.parent / f"{name} {seed}.csv"
        return self.workspace.library.sections.get(add_bands(self.workspace, path, seed))

    def url(self, record, k=3):
        return f"{self.server.url}?section={record.id}&k={k}"


@pytest.fixture(scope="session")
def shared_lab(demo_library, tmp_path_factory):
    folder = shutil.copytree(demo_library, tmp_path_factory.mktemp("lab") / "data")
    with Server(folder) as server:
        workspace = Workspace(folder)
        yield Lab(server, workspace)
        workspace.close()


@pytest.fixture
def lab(shared_lab):
    """The shared server, with nothing but the demo in its library."""
    library, log_before = shared_lab.workspace.library, len(shared_lab.server.log)
    for section in library.sections.all()[1:]:
        library.datasets.delete(section.id)
    for model in library.models.all():
        library.models.delete(model.id)
    for remark in library.imports.all():
        library.imports.delete(remark.id)
    yield shared_lab
    assert "Traceback" not in shared_lab.server.log[log_before:]


@pytest.fixture
def bands(lab, open_screen):
    """A window on a new small section."""
    return open_screen(lab.url(lab.add()))

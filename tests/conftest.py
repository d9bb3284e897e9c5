import shutil
from pathlib import Path

import pytest
from hypothesis import settings

import imsdash
from imsdash.cli import main
from imsdash.core.serving import Serving
from imsdash.figures.address import starting_query
from imsdash.services.section_import import add_demo
from imsdash.services.workspace import Workspace
from imsdash.store.library import Library
from imsdash.web import create_app
from tests.support import imzml
from tests.support.library import add_bands
from tests.support.sections import SAMPLES
from tests.support.server import Tab

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def demo():
    return imsdash.demo()


@pytest.fixture(scope="session")
def small():
    return imsdash.demo(2500, seed=3)


@pytest.fixture(scope="session")
def samples():
    if not SAMPLES.is_dir():
        pytest.skip("The public samples are not in ../shared/samples.")
    return SAMPLES


@pytest.fixture
def cli(capsys):
    """Run a command, check its status, and return what it printed: the result or the error."""

    def run(*arguments, status=0):
        found = main([str(each) for each in arguments])
        printed = capsys.readouterr()
        assert found == status, printed.err
        return printed.err if status else printed.out

    return run


@pytest.fixture(scope="session")
def demo_library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    add_demo(Library(folder), "tests")
    return folder


@pytest.fixture
def data_dir(demo_library, tmp_path):
    """A data directory of the test's own, with the demo in it."""
    return Path(shutil.copytree(demo_library, tmp_path / "data"))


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


@pytest.fixture
def demo_workspace(start, data_dir):
    return start(data_dir)


@pytest.fixture
def make_site(data_dir):
    sites = []

    def make(**options):
        sites.append(create_app(Serving(data_dir=str(data_dir), **options)))
        return sites[-1]

    yield make
    for site in sites:
        site.workspace.close()


@pytest.fixture
def site(make_site):
    return make_site()


@pytest.fixture
def tab(site):
    tab = Tab(site.app.server.test_client())
    tab.change(starting_query(site.workspace.first_section()))
    return tab

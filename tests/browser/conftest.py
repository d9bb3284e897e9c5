import pytest

from tests.support.browser import Screen, chromium
from tests.support.server import Server


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def server(data_dir):
    with Server(data_dir) as server:
        yield server
        assert "Traceback" not in server.log


@pytest.fixture
def screen(browser, server):
    screen = Screen(browser, server.url).settle()
    yield screen
    screen.page.close()
    assert screen.problems == []

import threading

import pytest

from imsdash.core import progress
from imsdash.services import section_import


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

"""Real servers, to which bad things happen."""

import contextlib
import itertools
import shutil
import subprocess
import sys
import threading

import psutil
import pytest
import redis
import requests

import imsdash
from tests.support.sections import ROOT
from tests.support.server import (
    Server,
    Tab,
    free_port,
    listening,
    pictures,
    program,
    wait_for,
    words,
)

EXAMPLE = ROOT / "data/synthetic_wide.csv"


@pytest.fixture
def server(data_dir):
    with Server(data_dir) as server:
        yield server


def opened(server):
    tab = Tab(root=server.url)
    tab.go()
    return tab


def saved(tab):
    return {row["name"] for row in shelf(tab, "saved")}


def shelf(tab, name):
    tab.change({"shelf": name})
    return tab.rows("shelves")


def save(tab, name):
    return tab.submit("save-analysis", name, tab.address)


def test_killed_during_saves_and_a_clustering(server):
    tab, busy, confirmed = opened(server), opened(server), set()
    before = pictures(tab.go())

    def keep_saving():
        with contextlib.suppress(requests.RequestException):
            for number in itertools.count():
                if not save(tab, f"kept-{number}"):
                    confirmed.add(f"kept-{number}")

    (thread := threading.Thread(target=keep_saving)).start()
    assert busy.once("figure-goodness")["figure-goodness-poll"]["max_intervals"]
    wait_for(lambda: len(confirmed) > 5)
    server.kill()
    thread.join()
    server.start()
    assert pictures(busy.go()) == before
    assert confirmed <= saved(tab)


@pytest.mark.skipif(sys.platform != "linux", reason="Needs prlimit.")
def test_the_disk_fills(server, tmp_path):
    """A limit on the size of files makes writes fail as a full disk does."""
    imsdash.write_h5ad(imsdash.demo(2000, 1).section, tmp_path / "new.h5ad")
    tab, process = opened(server), psutil.Process(server.process.pid)
    save(tab, "kept-1")
    before = pictures(tab.go())
    uploaded = {"upload": tab.upload(tmp_path / "new.h5ad"), "address": tab.address}
    process.rlimit(psutil.RLIMIT_FSIZE, (1_500_000, -1))
    tab.act("uploaded-sections", {"uploaded-sections": uploaded})
    assert "new.h5ad: File too large" in words(tab.ask("imports"))
    assert len(shelf(tab, "sections")) == 1
    process.rlimit(psutil.RLIMIT_FSIZE, (1, -1))
    assert "Nothing was changed" in save(tab, "kept-2")
    assert pictures(tab.go(page="explore")) == before
    process.rlimit(psutil.RLIMIT_FSIZE, (-1, -1))
    assert save(tab, "kept-3") == ""
    assert saved(tab) == {"kept-1", "kept-3"}


def test_a_damaged_cache_entry_is_computed_again(site, tab):
    before, entries = pictures(tab.go()), site.workspace.cache.backend.entries
    keys = list(entries)
    swapped = dict(zip(keys, [entries[key] for key in keys[1:] + keys[:1]], strict=True))
    for damage in (
        lambda key: swapped[key],
        lambda key: entries[key][:-9],
        lambda key: entries[key][:-1] + b"\7",
    ):
        entries.update({key: damage(key) for key in keys})
        computed = site.workspace.cache.computed
        assert pictures(tab.go()) == before
        assert site.workspace.cache.computed > computed


def test_cache_and_scratch_folders_are_deleted_while_running(data_dir):
    with Server(data_dir, env={"MPLCONFIGDIR": str(data_dir / "cache/matplotlib")}) as server:
        tab = opened(server)
        before = tab.get("export/maps.png").content
        for name in ("cache", "work", "uploads"):
            shutil.rmtree(data_dir / name)
        assert tab.get("export/maps.png").content == before
        assert tab.import_files(EXAMPLE) == ""
        assert len(shelf(tab, "sections")) == 2


def test_a_damaged_stored_section_is_never_shown(make_site, data_dir):
    with next(data_dir.glob("sections/*/intensity.bin")).open("r+b") as file:
        file.write(b"oops")
    assert "damaged" in Tab(make_site().app.server.test_client()).problem()


@pytest.mark.skipif(not program("redis-server"), reason="Redis is not installed.")
def test_redis_stops_and_comes_back(make_site, tmp_path):
    port, marker = free_port(), tmp_path / "unpickled"

    @contextlib.contextmanager
    def running():
        command = [
            program("redis-server"),
            "--port",
            str(port),
            "--bind",
            "127.0.0.1",
            "--save",
            "",
        ]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            try:
                wait_for(lambda: listening(port))
                with redis.Redis("127.0.0.1", port) as client:
                    yield client
            finally:
                process.kill()

    site = make_site(redis_url=f"redis://127.0.0.1:{port}")
    tab = Tab(site.app.server.test_client())
    with running() as client:
        before = pictures(tab.go())
        keys = client.keys()
        assert keys
        client.mset(dict.fromkeys(keys, b"!cos\nmkdir\n(V%s\ntR." % bytes(marker)))
        assert pictures(tab.go()) == before
        assert not marker.exists()
    assert pictures(tab.go()) == before
    with running() as client:
        wait_for(lambda: pictures(tab.go()) == before and client.keys())


def test_two_processes_share_a_data_directory(server):
    with Server(server.folder) as second:
        tabs = opened(server), opened(second)
        for number, tab in enumerate(tabs):
            save(tab, f"kept-{number}")
            tab.import_files(EXAMPLE)
        for tab in tabs:
            assert len(shelf(tab, "sections")) == 2
            assert saved(tab) == {"kept-0", "kept-1"}
        demo = shelf(tabs[0], "sections")[0]["id"]
        tabs[1].go(section=demo)
        assert tabs[0].act("delete", {"dialog-target": {"shelf": "sections", "ids": [demo]}}) == ""
        assert "deleted" in tabs[1].problem()


def test_work_beyond_memory_is_refused_on_the_page(make_site):
    assert "GB of memory" in Tab(make_site(memory=5).app.server.test_client()).problem()

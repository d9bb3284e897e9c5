"""A library and links from the first release."""

import json
import shutil
import sqlite3
from collections import Counter
from contextlib import closing

from tests.support.sections import ROOT
from tests.support.server import Server

FIXTURE = ROOT / "tests/fixtures/v1_annotated"


def test_old_links_and_saved_analyses_show_the_same_clusters(open_screen, tmp_path):
    folder = shutil.copytree(FIXTURE / "library", tmp_path / "library")
    with closing(sqlite3.connect(folder / "library.sqlite")) as database:
        links = dict(database.execute("SELECT name, address FROM analyses"))
    shown = json.loads((FIXTURE / "shown.json").read_text())["saved"]

    def sizes(screen):
        rows = screen.choose("tab", "Tissues").rows()
        return sorted(int(row[2]) for row in rows if row[1])

    with Server(folder) as server:
        screen = open_screen(server.url)
        for name, link in links.items():
            expected = sorted(Counter(filter(None, shown[name]["labels"])).values())
            screen.page.goto(f"{server.url}?{link}&page=explore")
            assert sizes(screen.settle()) == expected, name
            assert sizes(screen.click("Save").click(name)) == expected, name
            assert f"“{name}”" in screen.text("#banner")
        screen.page.close()

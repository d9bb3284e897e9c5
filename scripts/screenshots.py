"""Redraw docs/images from the synthetic demo: ``python -m scripts.screenshots``."""

import tempfile

from tests.support.browser import Screen, chromium
from tests.support.sections import ROOT
from tests.support.server import Server


def keep(screen: Screen, name: str) -> None:
    """Save the whole window, whose header says that the data are synthetic."""
    screen.page.mouse.move(0, 0)
    screen.page.evaluate("document.activeElement.blur()")
    screen.page.wait_for_timeout(500)
    screen.page.screenshot(path=ROOT / f"docs/images/{name}.png")


with tempfile.TemporaryDirectory() as folder, Server(folder) as server, chromium() as browser:
    screen = Screen(browser, server.url).settle()
    for number, name in enumerate(("Stroma", "Background", "Adipose"), 1):
        screen.name(f"Cluster {number}", name)
    keep(screen.choose("tab", "Tissues"), "explore")
    keep(screen.click("Compare two rows"), "pair")
    keep(screen.click("Close").click("Align the stain…"), "stain")
    keep(screen.click("Close").click("Ions"), "markers")
    keep(screen.click("Evidence").click("How many clusters?"), "methods")

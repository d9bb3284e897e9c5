"""A million pixels, and fifty sections."""

import imsdash
from benchmarks.measure import heading, peak_gb, process, row, seconds, timed
from tests.support.browser import Screen, chromium
from tests.support.server import IMSDASH, Server, Tab

ZOOM = """async () => {
    const start = performance.now();
    for (const direction of Array(5).fill(["in", "in", "out", "out"]).flat()) {
        document.querySelector(`#panes .leaflet-control-zoom-${direction}`).click();
        await new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)));
    }
    return (performance.now() - start) / 20_000;
}"""


def stored(folder, pixels, seed):
    imsdash.write(imsdash.demo(pixels, seed).section, path := folder / f"{pixels}-{seed}.imsdash")
    return path


def marked(tab):
    """Open the section and mark a cluster, which gives all three maps."""
    tab.go()
    assert tab.act_on_cluster(4, "mark") == ""
    tab.go()


def run(folder):
    heading(
        "Pixels",
        "Stored section to three maps",
        "Server's peak memory",
        "With the matrix",
        "Zoom step",
    )
    for pixels in (100_000, 1_000_000):
        with Server(data := folder / f"data{pixels}", stored(folder, pixels, 731)):
            pass
        with Server(data) as server, chromium() as browser:
            tab = Tab(root=server.url)
            time, peak = timed(lambda tab=tab: marked(tab))[0], peak_gb(server.process.pid)
            tab.ask("matrix")
            screen = Screen(browser, server.url).settle()
            memory = f"{peak:.1f} GB", f"{peak_gb(server.process.pid):.1f} GB"
            row(f"{pixels:,}", seconds(time), *memory, seconds(screen.page.evaluate(ZOOM)))

    heading("Sections of 100,000 pixels", "`imsdash cluster`", "For each", "Peak memory")
    paths = [stored(folder, 100_000, 740 + at) for at in range(50)]
    for count in (10, 25, 50):
        time, peak = process(*IMSDASH, "cluster", *paths[:count], "--out", folder / "labels.csv")
        row(count, seconds(time), seconds(time / count), f"{peak:.1f} GB")

"""Each feature through the browser, the command line and Python, at two sizes."""

from functools import partial

import imsdash
from benchmarks.measure import heading, process, row, seconds, timed
from benchmarks.scale import marked, stored
from imsdash import Recipe
from tests.support.browser import Screen, chromium
from tests.support.server import IMSDASH, Server, Tab

VISIT = """(address) => {
    const start = performance.now();
    dash_clientside.set_props("navigate", {data: {address}});
    return start;
}"""


def visit(screen, query):
    """Return the seconds from a change of address to the page's last answer."""
    start = screen.page.evaluate(VISIT, query)
    return (screen.settle().page.evaluate("watched.last") - start) / 1000


def features(section, out):
    """Yield a name, an address, a command and a call."""
    tumour, cluster = section.regions[0].pixels, ["cluster", "--out", out / "l.csv"]
    for name, settings in (
        ("Cluster", {"seed": 1}),
        ("Smooth", {"smooth": 2}),
        ("10 PCs", {"pca": 10}),
    ):
        ((key, value),) = settings.items()
        yield (
            name,
            f"{key}={value}",
            [*cluster, f"--{key}", value],
            partial(imsdash.segment, section, Recipe(**settings)),
        )
    markers = ["markers", "--labels", out / "l.csv", "--cluster", 4, "--out", out / "m.csv"]
    yield "Markers", "page=markers", markers, partial(imsdash.markers, section, tumour)
    yield "Quality", "page=quality", ["qc"], partial(imsdash.qc, section)
    for topic in ("k", "goodness", "steadiness", "pcs", "nmf"):
        query = "topic=components&factors=nmf&count=6" if topic == "nmf" else f"topic={topic}"
        command = ["evidence", "--topic", topic, "--cancer", out / "tumour.csv"]
        yield (
            f"Evidence: {topic}",
            f"page=methods&{query}",
            command,
            partial(imsdash.evidence, section, topic, cancer=tumour),
        )


def run(folder):
    table = {}
    for pixels in (14_000, 140_000):
        path = stored(folder, pixels, 761)
        section = imsdash.read(path)
        mask = section.regions[0].pixels.mask
        (folder / "tumour.csv").write_text(
            "x,y\n" + "".join(map("{},{}\n".format, section.x[mask], section.y[mask]))
        )
        imsdash.segment(section)
        with Server(folder / f"data{pixels}", path) as server, chromium() as browser:
            tab = Tab(root=server.url)
            marked(tab)
            screen = Screen(browser, server.url).settle()
            start = f"section={screen.query['section']}"
            for name, query, (command, *options), call in features(section, folder):
                page = visit(screen, f"{start}&{query}")
                times = page, process(*IMSDASH, command, path, *options)[0], timed(call)[0]
                table.setdefault(name, []).extend(map(seconds, times))
            report = process(
                *IMSDASH, "cluster", path, "--out", folder / "l.csv", "--report", folder / "r.html"
            )[0]
            table.setdefault("Report", []).extend(
                [seconds(timed(partial(tab.get, "export/report.html"))[0]), seconds(report), "–"]
            )
    heading(
        "Feature", "14,000: browser", "command", "Python", "140,000: browser", "command", "Python"
    )
    for name, cells in table.items():
        row(name, *cells)

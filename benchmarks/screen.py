"""From a click to painted maps in Chromium."""

import statistics
import threading

import waitress
from dash import Dash, Input, Output, dcc, html
from sklearn.cluster import KMeans

import imsdash
from benchmarks.measure import heading, row, seconds, timed
from tests.support.browser import Screen, chromium
from tests.support.sections import features
from tests.support.server import Server, Tab, free_port

# The clock stops two animation frames after everything watched has changed and been decoded.
CLICK = """async ([choice, watched]) => {
    const all = () => [...document.querySelectorAll(watched)];
    const state = () => all().map((node) => node.src ?? node.textContent);
    const before = state(), start = performance.now();
    const what = {subtree: true, childList: true, attributes: true, characterData: true};
    const changed = new Promise((resolve) => new MutationObserver((_, observer) => {
        if (state().every((shown, at) => shown !== before[at])) resolve(observer.disconnect());
    }).observe(document.body, what));
    document.querySelector(choice).click();
    await changed;
    await Promise.all(all().map((node) => node.decode?.()));
    await new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)));
    return (performance.now() - start) / 1000;
}"""

FIRST_MAP = """new MutationObserver((_, observer) => {
    if (!document.querySelector(".leaflet-image-layer[src^='data:image/png']")) return;
    observer.disconnect();
    requestAnimationFrame(() => requestAnimationFrame(() => window.firstMap = performance.now()));
}).observe(document, {subtree: true, childList: true, attributes: true})"""
_MAPS = "#panes .leaflet-image-layer"


def first_map(browser, url):
    """Time the first map in a window that has nothing in its cache."""
    page = browser.new_page(viewport={"width": 1920, "height": 1080})
    page.goto(f"{url}health")
    page.wait_for_timeout(1000)
    page.add_init_script(FIRST_MAP)
    page.goto(url)
    while not (milliseconds := page.evaluate("window.firstMap")):
        page.wait_for_timeout(500)
    page.close()
    return milliseconds / 1000


def click(screen, transform):
    time = screen.page.evaluate(CLICK, [f".for-transform input[value={transform}]", _MAPS])
    screen.settle().page.wait_for_timeout(200)
    return time


def empty_callback(browser):
    """Time a Dash app that has one control and echoes it."""
    app, port = Dash(__name__), free_port()
    app.layout = html.Div([dcc.RadioItems(["a", "b"], "a", id="in"), html.P(id="out")])
    app.callback(Output("out", "children"), Input("in", "value"))(lambda value: value)
    server = waitress.create_server(app.server, host="127.0.0.1", port=port)
    threading.Thread(target=server.run, daemon=True).start()
    page = Screen(browser, f"http://127.0.0.1:{port}/").page
    page.locator("#out", has_text="a").wait_for()
    times = [
        page.wait_for_timeout(200) or page.evaluate(CLICK, [f"#in input[value={choice}]", "#out"])
        for choice in "ba" * 10
    ]
    page.close()
    return statistics.median(times)


def run(folder):
    matrix = features(imsdash.demo().section)
    fit = timed(lambda: KMeans(4, n_init=10, random_state=0).fit(matrix), 5)[0]
    cold, cached, matrices, first, first_cached = [], [], [], [], []
    with chromium() as browser:
        for _ in range(5):
            with Server(folder) as server:
                tab = Tab(root=server.url)
                tab.go()
                matrices.append(timed(lambda tab=tab: tab.ask("matrix"))[0])
            with Server(folder) as server:
                first.append(first_map(browser, server.url))
                first_cached.append(first_map(browser, server.url))
            with Server(folder) as server:  # with the matrix emptied, nothing is computed ahead
                hidden = "|".join(
                    f"{data}, {distance}"
                    for data in ("raw", "PIC", "log", "log-PIC", "binary")
                    for distance in ("Euclidean", "cosine")
                )
                screen = Screen(browser, f"{server.url}?hidden={hidden}").settle()
                cold.append(click(screen, "binary"))
                screen.page.close()
                screen = Screen(browser, server.url).settle()
                for transform in ("none", "log"):
                    click(screen, transform)
                cached += [click(screen, transform) for transform in ("binary", "none", "log")]
                screen.page.close()
        empty = empty_callback(browser)
    heading("On the demo", "Median", "Yardstick", "Share of it")
    for name, times, (label, yardstick) in (
        ("Click to three painted maps, not cached", cold, ("one scikit-learn fit", fit)),
        ("The same, cached on the server", cached, ("an empty Dash callback", empty)),
        ("The default matrix, from cold", matrices, ("one scikit-learn fit", fit)),
    ):
        time = statistics.median(times)
        row(name, seconds(time), f"{label}, {seconds(yardstick)}", f"{time / yardstick:.2f}")
    row(
        "Opening the page to the first map, on a new server",
        seconds(statistics.median(first)),
        "",
        "",
    )
    row("The same, cached on the server", seconds(statistics.median(first_cached)), "", "")

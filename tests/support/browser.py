"""Chromium on a running server."""

import json
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlsplit

from playwright.sync_api import sync_playwright

from tests.support.server import program

# The page has settled when no request and no short timer has been open for a moment.
WATCH = """(() => {
    const plainFetch = window.fetch;
    window.watched = {open: 0, last: performance.now()};
    window.fetch = async (...request) => {
        if (/^(stamp|readout)/.test(request[0])) return plainFetch(...request);
        watched.open++;
        try { return await plainFetch(...request); }
        finally { watched.open--; watched.last = performance.now(); }
    };
    const [plainSet, plainClear] = [window.setTimeout, window.clearTimeout];
    watched.timers = new Set();
    window.setTimeout = (work, delay, ...more) => {
        const timer = plainSet(() => {
            if (watched.timers.delete(timer)) watched.busy = performance.now();
            work(...more);
        }, delay);
        if (!(delay > 450)) watched.timers.add(timer);
        return timer;
    };
    window.clearTimeout = (timer) => { watched.timers.delete(timer); plainClear(timer); };
})()"""
SETTLED = """() => !watched.open && performance.now() - watched.last > 80
    && !watched.timers.size && !(performance.now() - watched.busy < 40)
    && document.querySelector("#window[class] .page")
    && !document.querySelector(".working, .import.pending, .dash-graph--pending")
    && [...document.querySelectorAll(".dash-graph")].every((graph) => graph.querySelector("svg"))"""
PLACE = """([stage, x, y]) => {
    const picture = stage.querySelector(".picture").getBoundingClientRect();
    const {width, height, aspect} = JSON.parse(stage.dataset.geometry);
    return [
        picture.left + picture.width * (x + 0.5) / width,
        picture.top + picture.height * (y + 0.5) * aspect / height,
    ];
}"""


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        yield browser
        browser.close()


class Screen:
    """One window, which notes console errors and requests to any other origin."""

    def __init__(self, browser, url, size=(1920, 1080)):
        """`browser` may be a context, whose windows share their cached scripts."""
        self.page = browser.new_page()
        self.page.set_viewport_size({"width": size[0], "height": size[1]})
        self.page.set_default_timeout(30_000)
        self.page.add_init_script(WATCH)
        self.problems = []
        own = tuple(f"{kind}http://{urlsplit(url).netloc}/" for kind in ("", "blob:"))
        self.page.on(
            "console", lambda line: line.type == "error" and self.problems.append(line.text)
        )
        self.page.on("pageerror", lambda error: self.problems.append(str(error)))
        self.page.on(
            "request", lambda sent: sent.url.startswith(own) or self.problems.append(sent.url)
        )
        self.page.goto(url)

    def settle(self):
        self.page.evaluate("() => { watched.last = performance.now(); }")
        for _ in range(1200):
            self.page.wait_for_timeout(40)
            if self.page.evaluate(SETTLED):
                return self
        raise TimeoutError("The page did not settle.")

    def reload(self):
        self.page.reload()
        return self.settle()

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.page.url).query))

    @property
    def scope(self):
        """The dialog if one is open, and else the whole page."""
        dialog = self.page.get_by_role("dialog")
        return dialog if dialog.count() else self.page.locator("body")

    def button(self, name):
        return self.scope.get_by_role("button", name=name, exact=True).first

    def click(self, name):
        self.button(name).click()
        return self.settle()

    def control(self, setting, place=""):
        own = json.dumps(
            {"name": setting, "place": place, "type": "setting"}, separators=(",", ":")
        )
        return self.page.locator(f"[id='{own}']")

    def choose(self, setting, label, place=""):
        """Choose from a row of choices or from a list."""
        control = self.control(setting, place)
        if control.get_attribute("role") == "radiogroup":
            control.get_by_text(label).first.click()
            return self.settle()
        return self.pick(control, label)

    def pick(self, box, label):
        box.click()
        self.page.get_by_role("option", name=label).first.click()
        return self.settle()

    def chosen(self, setting, place=""):
        """Return what a control shows."""
        control = self.control(setting, place)
        if control.get_attribute("role") == "radiogroup":
            return control.locator("label[data-active]").inner_text()
        if control.get_by_role("slider").count():
            return int(control.get_by_role("slider").get_attribute("aria-valuenow"))
        return control.input_value()

    def slide(self, setting, value):
        steps = value - self.chosen(setting)
        self.control(setting).get_by_role("slider").focus()
        for _ in range(abs(steps)):
            self.page.keyboard.press("ArrowRight" if steps > 0 else "ArrowLeft")
        return self.settle()

    def type(self, label, text):
        box = self.scope.get_by_role("textbox", name=label, exact=True)
        box.fill(str(text))
        box.press("Enter")
        return self.settle()

    def press(self, keys):
        self.page.keyboard.press(keys)
        return self.settle()

    def row(self, text, within="main"):
        return self.page.locator(f"{within} .ag-row", has_text=text).first

    def rows(self, within=".tables"):
        """Return the cells of a grid's rows, from the top down."""
        return self.page.locator(f"{within} .ag-row").evaluate_all("""(rows) => rows
            .sort((first, second) => first.ariaRowIndex - second.ariaRowIndex)
            .map((row) => [...row.querySelectorAll(".ag-cell")].map((cell) => cell.textContent))""")

    def select(self, text, tab="Tissues"):
        """Select a tissue or a region by its row."""
        self.choose("tab", tab)
        self.row(text, ".tables").locator(".ag-cell").first.click()
        return self.settle()

    def start_upload(self, button, *paths):
        with self.page.expect_file_chooser() as chooser:
            self.button(button).click()
        chooser.value.set_files(paths)

    def upload(self, button, *paths):
        self.start_upload(button, *paths)
        return self.settle()

    def download(self, button):
        with self.page.expect_download() as download:
            self.button(button).click()
        return download.value.path().read_bytes()

    def maps(self, within="#panes"):
        script = "(images) => images.map((image) => image.src)"
        return self.page.locator(f"{within} .leaflet-image-layer").evaluate_all(script)

    def place(self, name, x, y):
        """Return where a pixel of a map lies in the window."""
        stage = self.page.locator(f"#{name}-stage").element_handle()
        return self.page.evaluate(PLACE, [stage, x, y])

    def click_at(self, name, x, y):
        self.page.mouse.click(*self.place(name, x, y))
        return self.settle()

    def drag(self, name, *points):
        first, *places = [self.place(name, *point) for point in points]
        self.page.mouse.move(*first)
        self.page.mouse.down()
        for place in places:
            self.page.mouse.move(*place, steps=4)
        self.page.mouse.up()
        return self.settle()

    def outline(self, left, top, right, bottom):
        """Draw around the pixels of a rectangle."""
        left, top, right, bottom = left - 0.5, top - 0.5, right + 0.5, bottom + 0.5
        return self.drag("left", (left, top), (right, top), (right, bottom), (left, bottom))

    def name(self, row, name):
        """Name the tissue in a row."""
        return self.select(row).type("Name", name)

    def tissues(self):
        """Return the names under Tissues."""
        return [row[0] for row in self.choose("tab", "Tissues").rows()]

    def colours(self):
        script = (
            "(keys) => keys.map((key) => [key.textContent, key.style.getPropertyValue('--colour')])"
        )
        return dict(self.page.locator("#left-key .patch").evaluate_all(script))

    def draw_region(self, *rectangle):
        self.click("Draw a region").outline(*rectangle)
        return self.click("Stop drawing")

    def save(self, name):
        return self.click("Save").type("Name of the analysis", name)

    def tick(self, *names):
        """Tick rows of the Library."""
        for name in names:
            self.row(name).get_by_role("checkbox").check()
        return self.settle()

    def text(self, selector="main"):
        return " ".join(self.page.locator(selector).first.inner_text().split())

    def messages(self):
        return " ".join(self.page.locator(".mantine-Notification-description").all_inner_texts())

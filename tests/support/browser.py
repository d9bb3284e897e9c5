"""Chromium on a running server."""

from contextlib import contextmanager
from urllib.parse import parse_qsl, urlsplit

from playwright.sync_api import sync_playwright

from tests.support.server import program

_SETTLED = """() => document.querySelector(".panel[data-shown]")
    && !document.querySelector("[data-busy], .panel[data-shown]:is([data-stale], [data-working])")
    && [...document.querySelectorAll("[data-plot]")]
        .every((each) => !each.clientWidth || each.firstChild)"""


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        yield browser
        browser.close()


class Screen:
    """One window, which notes console errors and requests to any other origin."""

    def __init__(self, browser, url, size=(1920, 1080)):
        self.page = browser.new_page(viewport={"width": size[0], "height": size[1]})
        self.page.set_default_timeout(30_000)
        self.problems, own = (
            [],
            tuple(f"{kind}http://{urlsplit(url).netloc}/" for kind in ("", "blob:")),
        )
        self.page.on(
            "console", lambda each: each.type == "error" and self.problems.append(each.text)
        )
        self.page.on("pageerror", lambda error: self.problems.append(str(error)))
        self.page.on(
            "request", lambda each: each.url.startswith(own) or self.problems.append(each.url)
        )
        self.page.goto(url)

    def settle(self):
        for _ in range(1200):
            self.page.wait_for_timeout(120)
            if self.page.evaluate(_SETTLED):
                return self
        raise TimeoutError("The page did not settle.")

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.page.url).query))

    def button(self, name, within="body"):
        scope = "dialog" if self.page.locator("dialog[open]").count() else within
        return self.page.locator(scope).get_by_role("button", name=name, exact=True).first

    def click(self, name, within="body"):
        self.button(name, within).click()
        self.settle()

    def choose(self, control, label):
        box = self.page.locator(f"#box-{control}")
        if box.locator(".dash-dropdown").count():
            box.locator(".dash-dropdown").click()
            box = self.page.locator(".dash-dropdown-content")
        box.locator("label").filter(has=self.page.get_by_text(label, exact=True)).last.click()
        self.settle()

    def type(self, selector, text):
        self.page.locator(selector).first.fill(str(text))
        self.page.keyboard.press("Enter")
        self.settle()

    def upload(self, button, *paths):
        with self.page.expect_file_chooser() as chooser:
            self.button(button).click()
        chooser.value.set_files(paths)
        self.settle()

    def download(self, button):
        with self.page.expect_download() as download:
            self.button(button).click()
        return download.value.path().read_bytes()

    def maps(self, panel="frame"):
        script = "(images) => images.map((each) => each.href.baseVal)"
        return self.page.locator(f"#panel-{panel} image").evaluate_all(script)

    def place(self, key, x, y):
        """Return where a point of a map lies in the window."""
        plot = self.page.locator(f"[data-key={key}] .drawn")
        box = plot.bounding_box()
        left, right, bottom, top = plot.evaluate(
            "(n) => [...n.layout.xaxis.range, ...n.layout.yaxis.range]"
        )
        return box["x"] + box["width"] * (x - left) / (right - left), box["y"] + box["height"] * (
            y - top
        ) / (bottom - top)

    def click_at(self, key, x, y):
        self.page.mouse.move(*self.place(key, x, y), steps=2)
        self.page.wait_for_timeout(350)  # or it would be a double click
        self.page.mouse.click(*self.place(key, x, y))
        self.settle()

    def drag(self, key, first, *points):
        self.page.mouse.move(*self.place(key, *first))
        places = [self.place(key, *each) for each in points]
        self.page.mouse.down()
        for place in places:
            self.page.mouse.move(*place, steps=4)
        self.page.mouse.up()
        self.settle()

    def text(self, selector="main"):
        return " ".join(self.page.locator(selector).first.inner_text().split())

"""The main journey in Firefox, which Playwright drives only in a build of its own."""

import shutil

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from tests.support.browser import PLACE, SETTLED, WATCH
from tests.support.library import write_bands
from tests.support.sections import ROOT
from tests.support.server import program


class Firefox:
    def __init__(self, driver):
        self.driver, self.problems = driver, []
        driver.script.add_javascript_error_handler(lambda error: self.problems.append(error.text))
        driver.script.pin(f"() => {WATCH}")

    def settle(self):
        self.driver.execute_script("watched.last = performance.now()")
        WebDriverWait(self.driver, 60, 0.05).until(
            lambda driver: driver.execute_script(f"return Boolean(({SETTLED})())")
        )
        return self

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def click(self, text):
        path = f"//*[self::button or self::label][normalize-space() = '{text}']"
        found = self.driver.find_elements(By.XPATH, path)
        next(element for element in found if element.is_displayed()).click()
        return self.settle()

    def type(self, selector, text):
        self.find(selector).send_keys(Keys.CONTROL, "a")
        self.find(selector).send_keys(text, Keys.ENTER)
        return self.settle()

    def trace(self, *points):
        """Press on the first map at a pixel, move through any others, and let go."""
        stage = self.find("#left-stage")
        first, *others = [
            [
                round(value)
                for value in self.driver.execute_script(
                    f"return ({PLACE})(arguments)", stage, *point
                )
            ]
            for point in points
        ]
        actions = ActionChains(self.driver, duration=30)
        pointer = actions.w3c_actions.pointer_action
        pointer.move_to_location(*first).pointer_down()
        for place in others:
            pointer.move_to_location(*place)
        pointer.pointer_up()
        actions.perform()
        return self.settle()

    def text(self, selector):
        return " ".join(self.find(selector).text.split())


@pytest.fixture
def firefox():
    binary = program("firefox-esr") or program("firefox")
    own_driver = shutil.which("geckodriver", path=ROOT / ".venv/geckodriver/bin")
    if not (binary and (geckodriver := program("geckodriver") or own_driver)):
        pytest.skip("Firefox and geckodriver are not both installed.")
    options = webdriver.FirefoxOptions()
    options.binary_location, options.enable_bidi = binary, True
    options.add_argument("--headless")
    with webdriver.Firefox(options, webdriver.FirefoxService(geckodriver)) as driver:
        driver.set_window_size(1600, 1000)
        yield Firefox(driver)


def test_import_name_mark_draw_save_and_present(firefox, lab):
    firefox.driver.get(f"{lab.server.url}?page=sections")
    drop = """const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([arguments[0]], "dropped.csv"));
        document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));"""
    table = lab.server.folder.parent / "firefox.csv"
    firefox.settle().driver.execute_script(drop, write_bands(table).read_text())
    firefox.settle().click("Looks right: open it").click("Euclidean")
    firefox.find(".for-k [role=slider]").send_keys(Keys.ARROW_LEFT)
    assert "log, Euclidean, k = 3" in firefox.settle().text("#panes")

    firefox.trace((2, 3)).type("#selection-name", "Muscle")
    firefox.trace((10, 3)).click("Mark as cancer")
    assert firefox.text("#left-key") == "Muscle Cluster 2 Cancer"
    assert "matches your mark (100%)" in firefox.text("#right-caption")
    firefox.click("Draw a region").trace((-0.3, -0.3), (2.4, -0.3), (2.4, 2.4), (-0.3, 2.4))
    assert "Region 1 9 Muscle 100%" in firefox.click("Stop drawing").text(".tables")
    assert "Current settings" in firefox.text(".matrix")

    assert "Cancer against the rest" in firefox.click("Ions").text(".markers")
    assert "Signal across the section" in firefox.click("Evidence").text("main")
    firefox.click("Explore").click("Save").type("#save-analysis-name", "First")
    firefox.driver.refresh()
    assert "(saved, 1 of 1)" in firefox.settle().click("Present").click("Next →").text("header")
    assert firefox.text("#left-key") == "Muscle Cluster 2 Cancer"
    assert firefox.problems == []

"""The dashboard in a browser tab, read as a user reads it."""

import contextlib
import json
import re

from selenium.common.exceptions import ElementClickInterceptedException
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from e2e.harness import wait_until

# Each is one script, so that a refresh cannot come between two of its reads.
_TEXTS = "return [...document.querySelectorAll(arguments[0])].map((e) => e.innerText.trim())"
_ROWS = """
    const texts = (cells) => [...cells].map((cell) => cell.innerText.trim());
    const titles = texts(document.querySelectorAll(`${arguments[0]} th`));
    return [...document.querySelectorAll(`${arguments[0]} tbody tr`)].map((row) => ({
      name: row.querySelector("strong").innerText,
      ...Object.fromEntries(texts(row.cells).map((text, index) => [titles[index], text])),
    }));
"""
_POINTS = """
    const chart = Chart.getChart(document.querySelector(`${arguments[0]} canvas`) ?? "");
    return Object.fromEntries((chart?.data.datasets ?? []).map((line, index) => [
      line.label,
      line.data.map(({ y }, at) => [chart.getDatasetMeta(index).data[at].x / chart.width, y]),
    ]));
"""
_FIGURES = """
    const figures = [...document.querySelectorAll("#summary dl > div")];
    return Object.fromEntries(figures.map(({ children }) => [...children].map((e) => e.innerText)));
"""
_FIND = """
    const [selector, text] = arguments;
    return [...document.querySelectorAll(selector)].find(
      (each) => each.innerText.includes(text) && each.checkVisibility() && !each.disabled);
"""
_IN_SIGHT = """
    const { top, bottom, height } = document.querySelector(arguments[0]).getBoundingClientRect();
    return height > 0 && top >= 0 && bottom <= innerHeight;
"""
_CALL = """
    const [module, name, values, done] = arguments;
    import(`./${module}`).then((exports) => done(exports[name](...values)));
"""


def acting_address(member, *flags):
    return re.search(r"https?://\S+", member.ok(*flags, "dashboard")).group()


class Page:
    def __init__(self, browser):
        self.browser = browser

    def open(self, url):
        self.browser.get(url)

    def show(self, member):
        self.open(member.json("cluster")["dashboard_url"])

    def command(self, member):
        """Opens the address that may act."""
        self.open(acting_address(member))

    def go(self, fragment):
        self.browser.execute_script("location.hash = arguments[0]", fragment)

    def resize(self, width, height):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)

    def texts(self, selector):
        return self.browser.execute_script(_TEXTS, selector)

    def text(self, selector):
        return "\n".join(self.texts(selector))

    def rows(self, panel):
        """A table's rows, as dicts of each column's text by its title, and the row's `name`."""
        return self.browser.execute_script(_ROWS, panel)

    def figures(self):
        """The job's headline figures, by name."""
        return self.browser.execute_script(_FIGURES)

    def points(self, chart="#topic"):
        """Each line by its label, as pairs of a share of the chart's width and a value."""
        return self.browser.execute_script(_POINTS, chart)

    def lines(self, chart="#topic"):
        """The values of each line, by its label."""
        return {label: [y for _, y in line] for label, line in self.points(chart).items()}

    def is_in_sight(self, selector):
        return self.browser.execute_script(_IN_SIGHT, selector)

    def focused(self):
        return self.browser.switch_to.active_element

    def click(self, selector, text=""):
        """Waits for the first such element that has the text and is enabled, and returns it."""

        def clicked():
            element = self.browser.execute_script(_FIND, selector, text)
            # A panel that arrives above it may move it from under the pointer.
            with contextlib.suppress(ElementClickInterceptedException):
                if element:
                    element.click()
                return element

        return self.wait_for(clicked)

    def type(self, input_id, text):
        self.browser.find_element(By.ID, input_id).send_keys(text)

    def choose(self, select_id, text):
        self.wait_for(lambda: text in self.texts(f"#{select_id} option"))
        Select(self.browser.find_element(By.ID, select_id)).select_by_visible_text(text)

    def call(self, module, function, *arguments):
        """Calls a function that one of the page's modules exports."""
        return self.browser.execute_async_script(_CALL, module, function, arguments)

    def wait_for(self, condition):
        return wait_until(condition, lambda: f"a change in the page:\n{self.text('body')}")

    def wait_for_text(self, selector, text):
        self.wait_for(lambda: text in self.text(selector))

    def wait_for_figure(self, name, value):
        self.wait_for(lambda: self.figures().get(name) == value)

    def requests(self):
        """The addresses that the browser's pages asked for since the last call."""
        events = [json.loads(e["message"])["message"] for e in self.browser.get_log("performance")]
        return [
            event["params"]["request"]["url"]
            for event in events
            if event["method"] == "Network.requestWillBeSent"
        ]

    def complaints(self):
        """The console's messages since the last call: errors, and what the policy blocked."""
        return [entry["message"] for entry in self.browser.get_log("browser")]

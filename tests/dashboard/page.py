"""The dashboard in a browser tab, read as a user reads it."""

import json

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
_LINES = """
    const chart = Chart.getChart(document.querySelector("canvas"));
    if (!chart?.canvas.checkVisibility()) return {};
    return Object.fromEntries(chart.data.datasets.map((s) => [s.label, s.data.map((p) => p.y)]));
"""
_CALL = """
    const [module, name, values, done] = arguments;
    import(`./${module}`).then((exports) => done(exports[name](...values)));
"""


class Page:
    def __init__(self, browser):
        self.browser = browser

    def open(self, url):
        self.browser.get(url)

    def show(self, member):
        self.open(member.json("cluster")["dashboard_url"])

    def texts(self, selector):
        return self.browser.execute_script(_TEXTS, selector)

    def text(self, selector):
        return "\n".join(self.texts(selector))

    def rows(self, panel):
        """A table's rows, as dicts of each column's text by its title, and the row's `name`."""
        return self.browser.execute_script(_ROWS, panel)

    def lines(self):
        """The values of each line of the chart, by its label."""
        return self.browser.execute_script(_LINES)

    def click(self, xpath):
        self.browser.find_element(By.XPATH, xpath).click()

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

"""One headless Chromium for the run, and a new tab for each test."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service

from cluster.conftest import kafka, members  # noqa: F401
from dashboard.page import Page

FLAGS = [
    "--headless",
    "--window-size=1400,1100",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture(scope="package")
def browser():
    driver = shutil.which("chromedriver")
    assert driver, "there is no chromedriver on PATH: install chromium and chromium-driver"
    options = webdriver.ChromeOptions()
    for flag in FLAGS:
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(service=Service(driver), options=options) as browser:
        yield browser


@pytest.fixture
def page(browser):
    first_tab = browser.current_window_handle
    browser.switch_to.new_window("tab")
    page = Page(browser)
    page.requests()
    page.complaints()
    yield page
    browser.close()
    browser.switch_to.window(first_tab)

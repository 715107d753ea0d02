"""How the page reaches the member, and what it says when it cannot."""

import pytest
from selenium.webdriver.common.keys import Keys

from e2e.network import make_secrets
from e2e.python_map import IDENTITY, handler, submit


@pytest.mark.parametrize(
    ("fragment", "message"),
    [("", "Enter the token"), ("#token=0123", "token is wrong"), ("#token=水", "token is wrong")],
)
def test_without_the_token_it_says_so_until_it_is_given(headrace, page, fragment, message):
    url = headrace.start("--name", "mill")["dashboard_url"]
    page.open(url.partition("#")[0] + fragment)
    page.wait_for_text("#notice", message)
    assert "mill" not in page.text("body")
    page.open(url)
    page.wait_for_text("#members", "mill")
    assert page.text("#notice") == ""


def test_with_a_token_file_the_page_asks_for_the_token(headrace, page):
    token = make_secrets(headrace.work / "secrets") / "token"
    url = headrace.start("--name", "mill", "--token-file", token)["dashboard_url"]
    assert "#" not in url
    page.open(url)
    page.wait_for_text("#notice", "Enter the token")
    page.type("token", "guess" + Keys.ENTER)
    page.wait_for_text("#notice", "token is wrong")

    # What is typed outlasts a refresh.
    page.type("token", token.read_text()[:9])
    page.requests()
    page.wait_for(page.requests)
    page.type("token", token.read_text()[9:].strip() + Keys.ENTER)
    page.wait_for_text("#members", "mill")
    assert page.text("#notice") == ""
    assert page.browser.current_url == url


def test_the_token_leaves_the_address_and_outlasts_a_reload(member, page):
    page.show(member)
    page.wait_for_text("#job", "No jobs yet")
    assert "token" not in page.browser.current_url
    page.browser.refresh()
    page.wait_for_text("#job", "No jobs yet")


def test_the_whole_address_may_be_pasted_as_the_token(member, page):
    url = member.json("cluster")["dashboard_url"]
    page.open(url.partition("#")[0])
    page.wait_for_text("#notice", "Enter the token")
    page.type("token", f"Dashboard: {url} " + Keys.ENTER)
    page.wait_for_text("#job", "No jobs yet")


def test_it_says_when_the_member_is_gone_and_comes_back_with_it(member, page):
    submit(member, handler(member, IDENTITY))
    page.command(member)
    page.wait_for_text("h1", "Running")
    member.stop()
    page.wait_for_text("#notice", "The member does not answer")
    page.click("#summary button", "Suspend")
    page.wait_for_text(".outcome", "did not answer the command to suspend")

    member.start()
    page.wait_for(lambda: page.text("#notice") == "")
    page.click("#summary button", "Suspend")
    page.wait_for_text("h1", "Suspended")


def test_over_tls_the_token_file_reads_and_the_other_address_acts(headrace, page):
    secrets = make_secrets(headrace.work / "secrets")
    tls = ("--tls-cert", secrets / "tls.crt", "--tls-key", secrets / "tls.key")
    url = headrace.start("--token-file", secrets / "token", *tls)["dashboard_url"]
    job = submit(headrace, handler(headrace, IDENTITY))
    assert url.startswith("https://")
    page.browser.execute_cdp_cmd("Security.setIgnoreCertificateErrors", {"ignore": True})
    page.open(f"{url}#token={(secrets / 'token').read_text().strip()}")
    page.wait_for_text("#summary", "Read-only")

    page.command(headrace)
    page.click("#summary button", "Suspend")
    headrace.wait_for_status(job, "SUSPENDED")
    assert page.browser.current_url.startswith(url)
    assert page.complaints() == []

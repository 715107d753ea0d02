"""What the page says when it cannot read the member."""

import pytest
from selenium.webdriver.common.keys import Keys

from e2e.network import make_secrets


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


def test_it_says_when_the_member_is_gone(member, page):
    page.show(member)
    page.wait_for_text("#job", "No jobs yet")
    member.stop()
    page.wait_for_text("#notice", "The member does not answer")

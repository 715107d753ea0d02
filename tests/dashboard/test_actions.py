"""The buttons that command a job, and who may use them."""

import functools
import http.server
import threading

import pytest
from selenium.webdriver.common.keys import Keys

from dashboard.page import acting_address
from e2e.harness import wait_until
from e2e.python_map import IDENTITY, handler, submit

OTHER_PAGE = """<!doctype html>
<form method="post" action="{command}"><button>Send</button></form>
<iframe src="{address}"></iframe>
"""
FETCH = """
    const [address, options, done] = arguments;
    fetch(address, { method: "POST", ...options })
      .then(({ type }) => done(type), () => done("error"));
"""


@pytest.fixture
def other_site(tmp_path):
    """The address of another loopback origin, which serves `tmp_path`."""
    files = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), files) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def process_of(member, job):
    return member.wait_for_status(job, "RUNNING")["parts"][0]["pid"]


def test_suspend_resume_and_restart_need_one_click(member, page):
    job = submit(member, handler(member, IDENTITY))
    page.command(member)
    page.click("#summary button", "Suspend")
    page.wait_for_text(".outcome", "Suspended the job")
    assert member.status(job)["status"] == "SUSPENDED"
    page.wait_for(lambda: page.texts("#summary button") == ["Resume", "Snapshot…", "Cancel…"])

    page.click("#summary button", "Resume")
    before = process_of(member, job)
    page.click("#summary button", "Restart")
    wait_until(lambda: process_of(member, job) != before, "a new process")
    assert page.complaints() == []


def test_a_snapshot_takes_a_name_and_a_refusal_is_shown(member, page):
    submit(member, handler(member, IDENTITY))
    page.command(member)
    for name, outcome in [("friday", "Saved the snapshot friday"), ("<b>", '"<b>" cannot name')]:
        page.click("#summary button", "Snapshot")
        page.focused().send_keys(name + Keys.ENTER)
        page.wait_for_text(".outcome", outcome)
    assert [each["name"] for each in member.json("list-snapshots")] == ["friday"]
    page.click(".outcome button")
    assert page.texts(".outcome") == []


def test_cancel_asks_first(member, page):
    job = submit(member, handler(member, IDENTITY), name="mill")
    page.command(member)
    for key in [Keys.ENTER, Keys.ESCAPE]:
        page.click("#summary button", "Cancel")
        assert "Cancel mill?" in page.text("dialog")
        page.focused().send_keys(key)
        page.wait_for(lambda: page.texts("dialog") == [])
    assert [request for request in page.requests() if "cancel" in request] == []

    page.click("#summary button", "Cancel")
    page.click("dialog button", "Cancel the job")
    page.wait_for_text("h1", "Cancelled")
    assert member.status(job)["status"] == "CANCELLED"
    assert page.texts("#summary button") == []


def test_the_read_only_token_has_no_buttons_and_is_told_how_to_get_them(member, page):
    source = "transform_list = lambda items: [str(int(item)) for item in items]"
    submit(member, handler(member, source), "--dead-letter", "topic:dead")
    member.publish("in", ["weir"])
    page.show(member)
    page.click(".group summary")
    page.wait_for_text(".letter", "weir")
    assert page.texts("#summary button, #dead-letters .buttons") == []
    assert "headrace dashboard gives an address that may act" in page.text("#summary")

    page.command(member)
    page.wait_for_text("#summary", "Suspend")
    assert "Read-only" not in page.text("#summary")


def test_another_site_cannot_make_the_browser_act(member, page, other_site, tmp_path):
    job = submit(member, handler(member, IDENTITY))
    address = acting_address(member)
    origin, _, token = address.partition("/#token=")
    command = f"{origin}/api/jobs/{job}/cancel"
    (tmp_path / "index.html").write_text(OTHER_PAGE.format(command=command, address=address))
    page.open(address)
    page.wait_for_text("#summary", "Cancel")

    # The tab holds the token, and the other site even knows it.
    page.open(other_site)
    page.browser.switch_to.frame(0)
    assert page.texts(".brand") == []
    page.browser.switch_to.default_content()
    fetch = functools.partial(page.browser.execute_async_script, FETCH, command)
    assert fetch({"headers": {"Authorization": f"Bearer {token}"}}) == "error"
    assert fetch({"mode": "no-cors", "credentials": "include"}) in ("opaque", "error")
    page.click("button", "Send")
    page.wait_for_text("body", "another origin")
    assert member.status(job)["status"] == "RUNNING"

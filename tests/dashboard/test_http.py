"""The dashboard's port without a browser."""

import functools
import json

import pytest

from dashboard.page import acting_address
from e2e.harness import wait_until
from e2e.network import Port
from e2e.python_map import IDENTITY, handler, numbers, submit

GUARDED = ["/metrics", "/api/cluster", "/api/jobs", "/api/topics"]
COMMANDS = ["suspend", "resume", "restart", "snapshot?name=s", "replay", "discard", "cancel"]


@pytest.fixture
def port(member):
    return Port(member)


@pytest.fixture
def post(member, port):
    """Sends a command with the token that may act."""
    token = acting_address(member).partition("#token=")[2]
    return functools.partial(port.request, "POST", Authorization=f"Bearer {token}")


def read(port, path):
    reply = port.get_with_token(path)
    assert reply.status == 200, reply.text
    return json.loads(reply.text)


def test_the_page_needs_no_token_and_may_load_only_from_its_origin(port):
    for path in ["/", "/main.js", "/chart.min.js", "/healthz"]:
        assert port.get(path).status == 200, path
    assert "default-src 'self'" in port.get("/").headers["Content-Security-Policy"]


def test_data_needs_the_whole_token(member, port):
    job = submit(member, handler(member, IDENTITY))
    member.publish("in", ["1"])
    (item,) = read(port, "/api/topics/in")["items"]
    of_job = [f"/api/{route}/{job}" for route in ("logs", "history", "dead-letters")]
    for path in [*GUARDED, *of_job, "/api/topics/in", f"/api/item/in?id={item['id']}"]:
        assert port.get_with_token(path).status == 200, path
        assert port.get(path).status == 401, path
        for token in ["", port.token[:-1], f"{port.token}0"]:
            assert port.get(path, Authorization=f"Bearer {token}").status == 401, path


def test_another_host_name_is_refused(port):
    number = port.address.partition(":")[2]
    assert port.get_with_token("/api/jobs", Host=f"localhost:{number}").status == 200
    for host in ["other.invalid", f"other.invalid:{number}", f"127.0.0.1.other.invalid:{number}"]:
        for path in ["/", *GUARDED]:
            assert port.get_with_token(path, Host=host).status == 403, (host, path)


def test_another_origin_is_refused(port):
    own = f"http://{port.address}"
    assert port.get_with_token("/api/jobs", Origin=own).status == 200
    for origin in ["http://other.invalid", "null", "http://127.0.0.1:1", f"{own}.other.invalid"]:
        for path in GUARDED:
            reply = port.get_with_token(path, Origin=origin)
            assert reply.status == 403, (origin, path)
            assert "Access-Control-Allow-Origin" not in reply.headers


def test_only_the_dashboards_files_are_served(member, port):
    secret = member.write("secret.txt", "not for the web")
    for step in ["/..", "/%2e%2e", "%2f.."]:
        reply = port.get(f"/{step * 12}{secret}")
        assert reply.status in (400, 404), step


def test_an_unknown_job_is_not_found(port, post):
    for route in ["logs", "history", "dead-letters"]:
        assert port.get_with_token(f"/api/{route}/nothing").status == 404, route
    for command in COMMANDS:
        assert post(f"/api/jobs/nothing/{command}").status == 404, command


def test_a_command_needs_a_post_from_the_page_with_the_token_that_may_act(member, port, post):
    job = submit(member, handler(member, IDENTITY))
    before = member.wait_for_status(job, "RUNNING")["parts"][0]["pid"]
    acting = post.keywords
    assert not read(port, "/api/cluster")["may_act"]
    assert json.loads(port.get("/api/cluster", **acting).text)["may_act"]
    for path in [f"/api/jobs/{job}/{command}" for command in COMMANDS]:
        assert port.request("POST", path).status == 401, path
        assert post(path, Authorization=acting["Authorization"][:-1]).status == 401, path
        assert post(path, Authorization=f"Bearer {port.token}").status == 403, path
        assert post(path, Host="other.invalid").status == 403, path
        for origin in ["http://other.invalid", "null", "http://127.0.0.1:1"]:
            assert post(path, Origin=origin).status == 403, (origin, path)
        assert port.get(path, **acting).status in (404, 405), path
        for method in ["PUT", "DELETE", "OPTIONS"]:
            assert port.request(method, path, **acting).status == 405, (method, path)
    status = member.status(job)
    assert (status["status"], status["parts"][0]["pid"]) == ("RUNNING", before)
    assert not member.json("list-snapshots")


def test_nothing_that_can_be_read_gives_away_the_token_that_may_act(member, port):
    token = acting_address(member).partition("#token=")[2]
    assert token != port.token
    for path in GUARDED:
        assert token not in port.get_with_token(path).text, path
    assert token not in (member.home / "member.log").read_text()


def test_a_refused_command_says_why(member, post):
    job = submit(member, handler(member, IDENTITY))
    assert json.loads(post(f"/api/jobs/{job}/snapshot?name=s").text)["name"] == "s"
    assert post(f"/api/jobs/{job}/snapshot?name=s").status == 409
    assert post(f"/api/jobs/{job}/snapshot?name=a%20b").status == 400
    assert post(f"/api/jobs/{job}/explode").status == 405
    assert json.loads(post(f"/api/jobs/{job}/suspend").text)["status"] == "SUSPENDED"
    assert json.loads(post(f"/api/jobs/{job}/cancel").text)["status"] == "CANCELLED"
    reply = post(f"/api/jobs/{job}/resume")
    assert reply.status == 409
    assert "it is CANCELLED" in reply.text


def test_dead_letters_can_be_chosen(member, port, post):
    source = "transform_list = lambda items: [str(1 // int(item)) for item in items]"
    job = submit(member, handler(member, source), "--dead-letter", "topic:dead")

    def listed(query=""):
        return read(port, f"/api/dead-letters/{job}?{query}")["letters"]

    for count, item in enumerate(["a", "0", "b"], 1):
        member.publish("in", [item])
        wait_until(lambda count=count: len(listed()) == count, "a dead letter")
    a, zero, b = listed()
    assert [letter["item"] for letter in (a, zero, b)] == ["a", "0", "b"]
    assert listed("exception=ValueError") == [a, b]
    assert listed(f"stage={a['stage']}&limit=1") == [b]
    assert listed(f"id={a['id']}&id={zero['id']}") == [a, zero]
    assert port.get_with_token(f"/api/dead-letters/{job}?limit=many").status == 400

    assert json.loads(post(f"/api/jobs/{job}/discard?exception=ValueError").text)["taken"] == 2
    member.ok("suspend", job)
    assert post(f"/api/jobs/{job}/replay").status == 409
    assert listed() == [zero]


def test_a_long_item_is_cut_and_can_be_read_whole(member, port):
    long = "x" * 100_000
    member.publish("in", ["short", long])
    short, cut = read(port, "/api/topics/in")["items"]
    assert "bytes" not in short
    assert cut["bytes"] == len(long)
    assert len(cut["value"]) < 5000
    assert 60_000 < len(read(port, "/api/topics/in?longest=65536")["items"][1]["value"]) < 70_000
    assert read(port, f"/api/item/in?id={cut['id']}") == {"value": long}
    assert port.get_with_token("/api/item/in?id=nonsense").status in (400, 404)


def test_a_topics_newest_items_may_begin_inside_a_batch(member, port):
    for count in (10, 700):
        member.publish("in", numbers(count))
        items = json.loads(port.get_with_token("/api/topics/in").text)["items"]
        assert [item["value"] for item in items] == numbers(count)[-500:]


def test_replies_cost_no_brotli_which_takes_seconds(port):
    reply = port.request("HEAD", "/chart.min.js", **{"Accept-Encoding": "gzip, br"})
    assert (reply.status, reply.headers["Content-Encoding"]) in [(200, None), (200, "gzip")]

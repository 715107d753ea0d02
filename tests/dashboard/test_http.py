"""The dashboard's port without a browser."""

import json

import pytest

from e2e.network import Port
from e2e.python_map import IDENTITY, handler, numbers, submit

GUARDED = ["/metrics", "/api/cluster", "/api/jobs", "/api/topics"]


@pytest.fixture
def port(member):
    return Port(member)


def test_the_page_needs_no_token_and_may_load_only_from_its_origin(port):
    for path in ["/", "/main.js", "/chart.min.js", "/healthz"]:
        assert port.get(path).status == 200, path
    assert "default-src 'self'" in port.get("/").headers["Content-Security-Policy"]


def test_data_needs_the_whole_token(member, port):
    job = submit(member, handler(member, IDENTITY))
    member.publish("in", ["1"])
    for path in [*GUARDED, f"/api/logs/{job}", "/api/topics/in"]:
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


def test_an_unknown_job_is_not_found(port):
    assert port.get_with_token("/api/logs/nothing").status == 404


def test_it_takes_no_commands(port):
    for method in ["POST", "PUT", "DELETE", "OPTIONS"]:
        assert port.request(method, "/api/jobs", Authorization=f"Bearer {port.token}").status == 405


def test_a_topics_newest_items_may_begin_inside_a_batch(member, port):
    for count in (10, 700):
        member.publish("in", numbers(count))
        items = json.loads(port.get_with_token("/api/topics/in").text)["items"]
        assert [item["value"] for item in items] == numbers(count)[-500:]


def test_replies_cost_no_brotli_which_takes_seconds(port):
    reply = port.request("HEAD", "/chart.min.js", **{"Accept-Encoding": "gzip, br"})
    assert (reply.status, reply.headers["Content-Encoding"]) in [(200, None), (200, "gzip")]

"""Finding a member, proving who calls, and losing the member."""

import pytest

from e2e.harness import PATIENCE, wait_until
from e2e.network import free_address, make_secrets


@pytest.fixture
def address():
    with free_address() as reserved:
        yield reserved


def run_a_job(client):
    return client.wait(client.submit("points", ["--count", 3]), timeout=PATIENCE).status


def test_no_member(package, headrace, address):
    with pytest.raises(package.UnavailableError, match=r"^No member is running .* headrace start"):
        package.Client(home=headrace.home)
    with pytest.raises(package.UnavailableError, match=f"^No member answers at {address}"):
        package.Client(address, token="any")
    with pytest.raises(ValueError, match="HOST:PORT"):
        package.Client("127.0.0.1", token="any")


def test_the_default_home_is_that_of_the_command_line(package, headrace, monkeypatch):
    data = str(headrace.root / "a %20 é?#")
    del headrace.environment["HEADRACE_HOME"]
    headrace.environment["XDG_DATA_HOME"] = data
    headrace.start()
    monkeypatch.delenv("HEADRACE_HOME", raising=False)
    monkeypatch.setenv("XDG_DATA_HOME", data)
    with package.Client() as client:
        client.publish("topic", ["a"])
    assert headrace.topic("topic") == ["a"]


def test_tcp_needs_the_token(package, headrace, address, monkeypatch):
    token = make_secrets(headrace.work / "secrets") / "token"
    headrace.start("--listen", address, "--token-file", token)
    with pytest.raises(package.Error, match="needs a token"):
        package.Client(address)
    with pytest.raises(package.Error, match="token"):
        package.Client(address, token="wrong")
    monkeypatch.setenv("HEADRACE_TOKEN", token.read_text())
    with package.Client(address) as client:
        assert run_a_job(client) == "COMPLETED"


def test_tls_needs_the_right_certificate(package, headrace, address):
    ours, other = make_secrets(headrace.work / "ours"), make_secrets(headrace.work / "other")
    tls = ["--tls-cert", ours / "tls.crt", "--tls-key", ours / "tls.key"]
    headrace.start("--listen", address, "--token-file", ours / "token", *tls)
    token = (ours / "token").read_text()
    with pytest.raises(package.UnavailableError, match="with TLS"):
        package.Client(address, token=token, tls_ca=other / "tls.crt")
    with pytest.raises(package.UnavailableError, match="without TLS"):
        package.Client(address, token=token)
    with package.Client(address, token=token, tls_ca=ours / "tls.crt") as client:
        assert run_a_job(client) == "COMPLETED"


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_a_client_outlives_its_member(package, client, member, end):
    client.map("table").put("key", "value")
    items = client.subscribe("topic", timeout=PATIENCE)
    getattr(member, end)()
    with pytest.raises(package.UnavailableError):
        next(items)
    with pytest.raises(package.UnavailableError):
        client.jobs()
    member.start()

    def value():
        try:
            return client.map("table").get("key")
        except package.UnavailableError:
            return None

    assert wait_until(value, "the client to connect again") == "value"

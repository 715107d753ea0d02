"""What docs/security.md promises. tests/dashboard/test_http.py has the guards of the HTTP port."""

import io
import os
import stat
import subprocess
import tarfile

import grpc
import psutil
import pytest

from e2e.network import (
    call,
    free_address,
    make_secrets,
    message,
    methods,
    socket_of,
    submit_bundle,
)
from e2e.python_map import IDENTITY, TOPICS, folder, handler, submit

MIB = 1 << 20


@pytest.fixture
def secrets(headrace):
    return make_secrets(headrace.work / "secrets")


@pytest.fixture
def token(secrets):
    return (secrets / "token").read_text().strip()


@pytest.fixture
def listen(headrace, secrets):
    """Starts a member that also takes commands over TCP, and returns its address."""

    def start(*flags):
        headrace.start("--listen", address, "--token-file", secrets / "token", *flags)
        return address

    with free_address() as address:
        yield start


def refusal(function, *arguments, **options):
    with pytest.raises(grpc.RpcError) as raised:
        function(*arguments, **options)
    return raised.value


# ---- Who may connect ----


@pytest.fixture
def open_home(headrace):
    """A member that was started with the loosest umask, in a home that anyone may enter."""
    mask = os.umask(0)
    try:
        headrace.root.chmod(0o755)
        headrace.home.mkdir(0o755)
        headrace.start()
    finally:
        os.umask(mask)
    return headrace.home


def test_all_in_a_home_is_its_owners_alone(open_home):
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in open_home.iterdir()}
    assert {"member.sock", "member.log", "store", "jobs"} <= modes.keys()
    assert {name: oct(mode) for name, mode in modes.items() if mode & 0o077} == {}


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_another_user_sees_the_socket_and_cannot_connect(open_home):
    script = "import os, socket; print(os.listdir()); socket.socket(1).connect('member.sock')"
    result = subprocess.run(
        ["/usr/bin/python3", "-Ic", script],
        cwd=open_home,
        user="nobody",
        group="nogroup",
        extra_groups=[],
        capture_output=True,
        text=True,
    )
    assert "member.sock" in result.stdout
    assert "PermissionError" in result.stderr


@pytest.mark.parametrize(("flags", "hosts"), [((), ["127.0.0.1"]), (("--dashboard", "off"), [])])
def test_only_the_dashboard_has_a_port_by_default(headrace, flags, hosts):
    headrace.start(*flags)
    headrace.workers(submit(headrace, handler(headrace, IDENTITY)))
    sockets = [each for process in headrace.processes() for each in process.net_connections()]
    assert [each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN] == hosts


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--listen 127.0.0.1:0", "needs --token-file"),
        ("--listen 127.0.0.1:0 --token-file short", "at least 16"),
        ("--listen 127.0.0.1:0 --token-file empty", "holds no token"),
        ("--listen 0.0.0.0:0 --token-file token", "needs TLS"),
        ("--listen [::]:0 --token-file token", "needs TLS"),
        ("--listen 0.0.0.0:0 --token-file token --tls-key tls.key", "go together"),
        ("--dashboard 0.0.0.0:0", "needs TLS and a token"),
        ("--dashboard 0.0.0.0:0 --token-file token", "needs TLS and a token"),
        ("--dashboard 0.0.0.0:0 --tls-cert tls.crt --tls-key tls.key", "needs TLS and a token"),
    ],
)
def test_an_unguarded_port_is_refused(member, flags, complaint):
    # The running member holds the home, so nothing would listen even if the check were broken.
    for name, text in {
        "token": "0123456789abcdef",
        "short": "0123456789abcde",
        "empty": "",
    }.items():
        member.write(name, text)
    assert complaint in member.fails("start", *flags.split())


def test_every_call_over_tcp_needs_the_whole_token(listen, token):
    address = listen()
    for method in methods("Member"):
        for shown in [None, "", token[:-1], f"{token}0"]:
            code = refusal(call, address, method, token=shown).code()
            assert code == grpc.StatusCode.UNAUTHENTICATED, (method, shown)
    assert b"embedded" in call(address, "/headrace.v1.Member/Describe", token=token)


def test_the_calls_of_job_processes_are_not_served_over_tcp(listen, token):
    address = listen()
    codes = {refusal(call, address, method, token=token).code() for method in methods("JobHost")}
    assert codes == {grpc.StatusCode.UNIMPLEMENTED}


def test_a_job_is_submitted_over_tls_with_the_token(make_headrace, headrace, listen, secrets):
    target = (
        "--target",
        listen("--tls-cert", secrets / "tls.crt", "--tls-key", secrets / "tls.key"),
    )
    token, trust = ("--token-file", secrets / "token"), ("--tls-ca", secrets / "tls.crt")
    remote = make_headrace()
    stranger = ("--tls-ca", make_secrets(remote.work / "other") / "tls.crt")
    assert "token is missing or wrong" in remote.fails(*target, *trust, "list-jobs")
    assert "TLS" in remote.fails(*target, *token, "list-jobs")
    assert "TLS" in remote.fails(*target, *token, *stranger, "list-jobs")

    remote.ok(*target, *token, *trust, "submit", "python-map", *TOPICS, *handler(remote, IDENTITY))
    remote.ok(*target, *token, *trust, "publish", "in", stdin="remote\n")
    assert headrace.wait_for_topic("out", 1) == ["remote"]
    assert headrace.json("cluster")["dashboard_url"].startswith("https://")


def test_the_token_is_not_printed_logged_or_handed_to_jobs(headrace, token):
    headrace.environment["HEADRACE_TOKEN"] = token
    started = headrace.call("start", "--detach")
    assert "Dashboard: http://" in started.stderr
    source = "import os\ntransform_list = lambda names: [os.getenv(n, 'unset') for n in names]"
    submit(headrace, handler(headrace, source))
    headrace.publish("in", ["TMPDIR", "HEADRACE_TOKEN"])
    assert headrace.wait_for_topic("out", 2) == [str(headrace.tmp), "unset"]
    log = (headrace.home / "member.log").read_text()
    assert token not in started.stderr + log + headrace.ok("cluster")


# ---- Bundles ----


def entry(name, kind=tarfile.REGTYPE, link="", size=0):
    """One header of a tar archive."""
    header = tarfile.TarInfo(str(name))
    header.type, header.linkname, header.size = kind, str(link), size
    return header.tobuf(tarfile.GNU_FORMAT)


def file(name):
    return entry(name, size=3) + b"new".ljust(tarfile.BLOCKSIZE, b"\0")


def test_a_bundle_cannot_write_outside_its_folder(member):
    kept = member.write("kept", "old")
    # A job's folder is home/jobs/ID, so all of these stay inside this test's own folder.
    bundles = {
        "parent": file("../escaped"),
        "inner-parent": file("stages/../../../escaped"),
        "absolute": file(member.work / "escaped"),
        "symbolic-link": entry("out", tarfile.SYMTYPE, member.work) + file("out/escaped"),
        "link-to-a-file": entry("out", tarfile.SYMTYPE, kept) + file("out"),
        "hard-link": entry("out", tarfile.LNKTYPE, kept) + file("out"),
        "pipe": entry("out", tarfile.FIFOTYPE),
    }
    for name, entries in bundles.items():
        job = submit_bundle(member, file("bin/job") + entries + bytes(1024), name=name)
        assert "not a plain file or folder" in member.wait_for_status(job, "FAILED")["error"], name
    assert list(member.root.rglob("escaped")) == []
    assert kept.read_text() == "old"


def test_a_broken_bundle_fails_its_job_and_says_why(member):
    zipped = io.BytesIO()
    with tarfile.open(fileobj=zipped, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("bin/job"))
    bundles = {
        "huge": (entry("bin/job", size=3 << 30), "at most 2 GiB"),
        "short": (entry("bin/job", size=MIB), "bad bundle"),
        "jobless": (file("other") + bytes(1024), "no bin/job"),
        "compressed": (zipped.getvalue(), "bad bundle"),
    }
    for name, (tar, complaint) in bundles.items():
        job = submit_bundle(member, tar, name=name)
        assert complaint in member.wait_for_status(job, "FAILED")["error"], name


# ---- Limits ----


@pytest.mark.parametrize("name", ["", "x" * 129, "../up", "a/b", ".hidden", "a b", "é", "a\nb"])
def test_a_bad_name_is_refused_with_the_rule(member, name):
    job = member.submit("-n", "x" * 128, "points", "--rate", 1)
    for command in [
        ("publish", name),
        ("map", "put", name, "k", "v"),
        ("save-snapshot", job, name),
    ]:
        assert "1 to 128 ASCII" in member.fails(*command), command
    if name:
        assert "1 to 128 ASCII" in member.fails("submit", "-n", name, "points")
    assert member.json("topic", "list") == member.json("list-snapshots") == []


def test_an_item_past_the_limit_is_refused(member):
    item = b"x" * (80 * MIB + 16)
    assert "at most 80 MiB" in member.fails("publish", "large", stdin=b"small\n" + item)
    request = message("PublishRequest", topic="large", items=[b"lost", item]).SerializeToString()
    refused = refusal(call, socket_of(member), "/headrace.v1.Member/Publish", request)
    assert "at most 80 MiB" in refused.details()
    assert member.topic("large") == ["small"]


def test_a_request_past_the_limit_is_refused_over_tcp(headrace, listen, token):
    request = message("PublishRequest", topic="large", items=[b"x" * MIB] * 97).SerializeToString()
    refused = refusal(call, listen(), "/headrace.v1.Member/Publish", request, token)
    assert refused.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
    assert headrace.topic("large") == []


def test_a_submission_past_the_limits_is_refused(member):
    stage = folder(member, {"weights": ""})
    os.truncate(member.work / "stage/weights", 3 << 30)
    assert "at most 2 GiB" in member.fails("submit", "python-map", *TOPICS, *stage)
    for spec in [{"slots": 1025}, {"arguments": [b"x" * (4 * MIB)]}]:
        refused = refusal(submit_bundle, member, file("bin/job"), name="large", **spec)
        assert "at most 1024 slots, and 4 MiB" in refused.details()
    assert member.json("list-jobs", "-a") == []

"""Runs each test under a cap on memory, and reports the highest peaks."""

import contextlib
import resource
import secrets
import socket
import threading

import psutil
import pytest

from cluster.conftest import kafka, members  # noqa: F401
from ends.conftest import postgres, shared_postgres  # noqa: F401
from limits.edges import refused
from pipelines.conftest import work  # noqa: F401

CAP = 2_500_000_000
# Inherited by all that a test starts.
MARK = "HEADRACE_TEST_CAPPED"


def _marked(mark):
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if process.environ().get(MARK) == mark:
                yield process


def _resident_bytes(processes):
    total = 0
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total


@pytest.fixture(autouse=True)
def memory_cap(monkeypatch, record_property):
    """The kernel caps the data of each process. What they hold together is sampled."""
    mark = secrets.token_hex()
    monkeypatch.setenv(MARK, mark)
    peak, ended = 0, threading.Event()

    def watch():
        nonlocal peak
        while not ended.is_set():
            processes = list(_marked(mark))
            for _ in range(4):
                peak = max(peak, _resident_bytes(processes))
                ended.wait(0.02)

    usual = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (CAP, usual[1]))
    watcher = threading.Thread(target=watch)
    watcher.start()
    yield
    ended.set()
    watcher.join()
    resource.setrlimit(resource.RLIMIT_DATA, usual)
    record_property("peak", peak)
    assert peak < CAP


@pytest.fixture
def outcome(request):
    """See `edges`."""
    return contextlib.nullcontext() if request.param is None else refused(request.param)


@pytest.fixture
def silent():
    """The address of a server that takes connections, and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"127.0.0.1:{server.getsockname()[1]}"


def pytest_terminal_summary(terminalreporter):
    peaks = {
        report.nodeid: value
        for report in terminalreporter.getreports("") + terminalreporter.getreports("error")
        for name, value in getattr(report, "user_properties", [])
        if name == "peak"
    }
    terminalreporter.section("highest peaks of memory")
    for test in sorted(peaks, key=peaks.get, reverse=True)[:15]:
        terminalreporter.line(f"{peaks[test] // 10**6:5} MB  {test}")

"""A stage's virtual environment, requirements.txt, init.sh and cleanup.sh."""

import functools
import http.server
import io
import os
import signal
import threading
import zipfile

import pytest

from e2e.harness import INSTALL_SECONDS, TEST_JOBS, wait_until
from e2e.python_map import IDENTITY, TOPICS, folder, run, submit

SHOW_VERSION = "import tiny\ntransform_list = lambda items: [i + tiny.VERSION for i in items]"
# The same for every test, so that they share one environment.
INIT = 'eval "$TEST_INIT"\n'


def wheel(version):
    """The file name and content of a package `tiny`."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("tiny.py", f"VERSION = '{version}'")
        info = f"tiny-{version}.dist-info"
        archive.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: tiny\nVersion: {version}"
        )
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr(f"{info}/RECORD", "")
    return f"tiny-{version}-py3-none-any.whl", content.getvalue()


@pytest.fixture
def requests(headrace):
    """Gives the command line an empty cache and a local package index, and lists its requests."""
    paths = []

    class Index(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            paths.append(self.path)

    name, content = wheel("1")
    headrace.write(f"index/tiny/{name}", content)
    serve = functools.partial(Index, directory=headrace.work / "index")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), serve) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        headrace.environment["PIP_INDEX_URL"] = f"http://127.0.0.1:{server.server_port}"
        headrace.environment["XDG_CACHE_HOME"] = str(headrace.root / "cache")
        yield paths
        server.shutdown()


def with_scripts(headrace, init=":", source=IDENTITY):
    """A stage whose cleanup.sh adds a line to the file `cleaned`."""
    headrace.environment["TEST_INIT"] = init
    cleanup = f'[[ -f stage.py ]] && echo cleaned >> "{headrace.work}/cleaned"'
    return folder(headrace, {"init.sh": INIT, "cleanup.sh": cleanup, "stage.py": source})


def cleanups(headrace):
    path = headrace.work / "cleaned"
    return path.read_text().count("\n") if path.exists() else 0


def test_a_stage_without_requirements_sees_system_packages_and_needs_no_index(headrace, requests):
    source = "import numpy\ntransform_list = lambda items: [numpy.__name__]"
    assert run(headrace, folder(headrace, {"stage.py": source}), ["a"]).lines == ["numpy"]
    assert requests == []


def test_an_environment_is_built_once_for_concurrent_and_later_jobs(headrace, requests):
    files = {
        "requirements.txt": "tiny==1",
        "init.sh": "python -c 'import tiny, numpy'",
        "stage.py": SHOW_VERSION,
    }
    headrace.write("in.txt", "v\n")
    jobs = [
        headrace.spawn(
            *("run", "python-map", "--from", "file:in.txt", "--to", "topic:out", "--workers", 1),
            *folder(headrace, files, name),
        )
        for name in "abc"
    ]
    for job in jobs:
        assert job.wait(INSTALL_SECONDS) == 0, job.stderr
        assert "Value 'v1'" in job.stdout
    assert sum(path.endswith(".whl") for path in requests) == 1

    requests.clear()
    edited = folder(headrace, {**files, "stage.py": SHOW_VERSION + "\n# edited"})
    assert run(headrace, edited, ["v"]).lines == ["v1"]
    assert requests == []


def test_two_stages_use_conflicting_versions(headrace):
    for name, version in [("first", "1"), ("second", "2")]:
        file, content = wheel(version)
        files = {file: content, "requirements.txt": f"./{file}", "stage.py": SHOW_VERSION}
        folder(headrace, files, name)
    headrace.write("in.txt", "v\n")
    ends = ("--from", "file:in.txt", "--to", "file:out.txt")
    stages = ("--first", "first", "--second", "second")
    headrace.ok("run", TEST_JOBS / "two_stages", *ends, *stages, timeout=INSTALL_SECONDS)
    assert (headrace.work / "out.txt").read_text() == "v12\n"


def test_a_failed_pip_shows_its_output_and_is_not_cached(headrace, requests):
    files = {
        "requirements.txt": "tiny==2",
        "cleanup.sh": f'echo >> "{headrace.work}/cleaned"',
        "stage.py": SHOW_VERSION,
    }
    stage = folder(headrace, files)
    error = run(headrace, stage, ["v"]).error
    assert "pip install -r requirements.txt failed" in error
    assert "No matching distribution found for tiny==2" in error
    assert cleanups(headrace) == 1

    name, content = wheel("2")
    headrace.write(f"index/tiny/{name}", content)
    assert run(headrace, stage, ["v"]).lines == ["v2"]


def test_init_runs_once_under_bash_in_the_active_environment(headrace):
    init = '[[ $(command -v pip) == "$VIRTUAL_ENV"/* ]] && echo "$VIRTUAL_ENV" >> prefix'
    source = """
        import sys
        assert open("prefix").read() == sys.prefix + "\\n"
        transform_list = list
    """
    assert run(headrace, with_scripts(headrace, init, source), ["a"], workers=3).lines == ["a"]
    assert cleanups(headrace) == 1


def test_a_failed_init_shows_its_last_lines_and_cleanup_runs(headrace):
    stage = with_scripts(headrace, "seq 1000; echo no model >&2; exit 3")
    headrace.start()
    error = headrace.fails("submit", "python-map", *TOPICS, *stage)
    assert error.startswith("init.sh failed with status 3")
    assert "1000\nno model" in error
    assert len(error.splitlines()) < 20
    wait_until(lambda: cleanups(headrace) == 1, "cleanup.sh")


@pytest.mark.parametrize("source", ["import absent", "transform_list = int"])
def test_cleanup_runs_after_a_failure(headrace, source):
    assert "Error" in run(headrace, with_scripts(headrace, source=source), ["a"]).error
    assert cleanups(headrace) == 1


WAYS_OUT = {
    "cancel": lambda member: member.ok("cancel", "job"),
    "stop": lambda member: member.stop(),
    "SIGTERM": lambda member: member.kill(signal.SIGTERM),
    "member killed": lambda member: member.kill(),
    "job killed": lambda member: os.kill(member.status("job")["parts"][0]["pid"], signal.SIGKILL),
}


@pytest.mark.parametrize("way", WAYS_OUT)
def test_cleanup_runs_on_every_way_out(headrace, way):
    stage = with_scripts(headrace)
    headrace.start()
    submit(headrace, stage)
    headrace.workers("job")
    assert cleanups(headrace) == 0
    WAYS_OUT[way](headrace)
    wait_until(lambda: cleanups(headrace) == 1, "cleanup.sh")


def test_ctrl_c_ends_a_hung_init_and_cleanup_runs(headrace):
    stage = with_scripts(headrace, "echo downloading; sleep 600")
    job = headrace.spawn("run", "python-map", *TOPICS, *stage)
    job.wait_for_output("downloading")
    job.interrupt()
    assert cleanups(headrace) == 1
    headrace.wait_for_no_processes(10)
    assert list(headrace.tmp.iterdir()) == []


def test_a_failed_cleanup_is_reported_but_the_job_completes(headrace):
    outcome = run(headrace, folder(headrace, {"cleanup.sh": "echo busy; exit 4"}), ["a"])
    assert outcome.lines == ["a"]
    assert "cleanup.sh failed with status 4" in outcome.stderr

"""The limits of names, flags and what is submitted."""

import os

import pytest

import headrace as hr
from e2e.harness import wait_until
from e2e.network import free_address
from e2e.python_map import ENDS, IDENTITY, folder, handler
from limits.edges import GIB, KIB, MIB, attempt, edges, refused

NAMES = edges([1, 128], [129, 100_000], "1 to 128 ASCII")


def mapped(headrace, *flags, options=(), command=("run",), item="a"):
    """What python-map makes of one item."""
    headrace.write("in.txt", f"{item}\n")
    attempt(headrace, *command, *options, "python-map", *ENDS, *flags)
    return (headrace.work / "out.txt").read_text().strip()


@pytest.mark.parametrize("n", [1, 128])
def test_names_of_a_topic_a_map_a_job_and_a_snapshot(member, n):
    """test_security.py has those that are refused."""
    name = "x" * n
    member.publish(name, ["item"])
    member.ok("map", "put", name, "key", "value")
    member.submit("-n", name, "points", "--rate", 1)
    member.ok("save-snapshot", "-C", name, name)
    member.stop()
    member.start()
    assert member.topic(name) == ["item"]
    assert member.ok("map", "get", name, "key") == "value\n"
    assert member.status(member.submit("-s", name, "-n", name, "points"))["name"] == name


@NAMES
def test_name_of_a_member(headrace, n, outcome):
    with outcome:
        attempt(headrace, "start", "--detach", "--name", "x" * n)
        assert "x" * n in headrace.ok("cluster", "--json")


@NAMES
def test_name_of_a_project(headrace, n, outcome):
    with outcome:
        attempt(headrace, "new", "x" * n)
        assert (headrace.work / ("x" * n) / "CMakeLists.txt").exists()


@edges([16, 1000], [15, 1], "16")
def test_token(headrace, n, outcome):
    token = ("--token-file", headrace.write("token", "t" * n))
    with outcome, free_address() as address:
        attempt(headrace, "start", "--detach", "--listen", address, *token)
        assert headrace.json("list-jobs", "--target", address, *token) == []


OPTIONS = {
    "--slots": ([1, 1024], [0, 1025, 2**64], "1 to 1024"),
    "--commit-interval": ([1, 3_600_000], [0, 3_600_001, 2**64], "1 to 3600000"),
}


@pytest.mark.parametrize("option", OPTIONS)
def test_options_of_a_job(headrace, option):
    within, beyond, cause = OPTIONS[option]
    source = "def transform_list(key, state, items):\n    return state, [key]"
    stage = (*handler(headrace, source), "--key-separator", ",", "--workers", 1)
    for n in within:
        assert mapped(headrace, *stage, options=(option, n), item=f"{n},") == str(n)
    for n in beyond:
        with refused(f"{option}.*{cause}"):
            mapped(headrace, *stage, options=(option, n))


FLAGS = {
    "--retries": ([0, 100], [-1, 101, 2**64], "--retries.*100"),
    "--concurrency": ([1, 100_000], [0, 100_001, 2**64], "concurrency.*100000"),
    "--max-item-bytes": ([1, GIB], [GIB + 1, 2**64], f"--max-item-bytes.*{GIB}"),
    "--max-batch": ([1, 2**20], [0], "max.batch"),
    "--workers": ([1], [1025, 2**64], "--workers.*1024"),
}


@pytest.mark.parametrize("flag", FLAGS)
def test_flags_of_python_map(headrace, flag):
    within, beyond, cause = FLAGS[flag]
    stage = handler(headrace, f"async {IDENTITY}")
    for n in within:
        assert mapped(headrace, *stage, flag, n) == "a"
    for n in beyond:
        with refused(cause):
            mapped(headrace, *stage, flag, n)


@edges([4 * MIB - 64 * KIB], [4 * MIB + 1, 64 * MIB], "4 MiB")
def test_arguments_and_graph(member, work, n, outcome):
    """A stage's name is in the graph."""
    pipeline = hr.Pipeline("Large")
    pipeline.read_from(["a"]).map(str.upper).set_name("x" * n).write_to("topic:out")
    with outcome:
        pipeline.submit()
        assert member.wait_for_topic("out", 1) == ["A"]


@edges([MIB], [MIB + 1, 4 * GIB], "1 MiB")
def test_env_file(headrace, n, outcome):
    source = "import os\ntransform_list = lambda items: [os.environ['LAST']]"
    path = headrace.write("env", "#" * (min(n, MIB + 1) - 10) + "\nLAST=yes\n")
    os.truncate(path, n)
    with outcome:
        assert mapped(headrace, *handler(headrace, source), "--env-file", path) == "yes"


@edges([64 * KIB], [64 * KIB + 1, 4 * GIB], "64 KiB")
def test_secret(member, n, outcome):
    source = "import os\ntransform_list = lambda items: [str(len(os.environ['KEY']))]"
    path = member.write(member.home / "secrets/KEY", "s" * 64 * KIB)
    os.truncate(path, n)
    path.chmod(0o600)
    with outcome:
        flags = (*handler(member, source), "--secret", "KEY")
        assert mapped(member, *flags, command=("submit", "--wait")) == str(n)


@edges([64 * KIB], [64 * KIB + 1, 4 * GIB], "64 KiB")
def test_headraceignore(member, n, outcome):
    source = "import os\ntransform_list = lambda items: [str(os.path.exists('private'))]"
    rules = "#" * (64 * KIB - 9) + "\nprivate\n"
    stage = folder(member, {"stage.py": source, "private": "", ".headraceignore": rules})
    os.truncate(member.work / "stage/.headraceignore", n)
    with outcome:
        assert mapped(member, *stage, command=("submit", "--wait")) == "False"


# The job's executable counts too.
@edges([2 * GIB - 64 * MIB], [2 * GIB + 1, 100 * GIB], "2 GiB")
def test_bytes_of_a_bundle(member, n, outcome):
    source = "import os\ntransform_list = lambda items: [str(os.path.getsize('weights'))]"
    stage = folder(member, {"stage.py": source, "weights": ""})
    os.truncate(member.work / "stage/weights", n)
    with outcome:
        assert mapped(member, *stage, command=("submit", "--wait")) == str(n)


@pytest.mark.timeout(900)
def test_files_of_a_bundle(member):
    source = "import os\ntransform_list = lambda items: [str(len(os.listdir('data')))]"
    stage = folder(member, {"stage.py": source, "data/0": ""})
    data = member.work / "stage/data"
    within = 200_000 - 10  # The job's own files and folders count too.
    for number in range(within):
        (data / str(number)).touch()
    assert mapped(member, *stage, command=("submit", "--wait")) == str(within)
    for number in range(within, 200_001):
        (data / str(number)).touch()
    with refused("200,?000 files"):
        mapped(member, *stage, command=("submit", "--wait"))


@edges([3], [4], "(?s)SIGABRT.*could not start")
def test_crashes_while_a_worker_imports(headrace, n, outcome):
    starts = headrace.write("starts", "")
    source = f"""
        import os
        with open({str(starts)!r}, "a") as file:
            file.write("x")
        if os.path.getsize(file.name) <= {n}:
            os.abort()
        transform_list = list
    """
    with outcome:
        assert mapped(headrace, *handler(headrace, source), "--workers", 1) == "a"
    assert len(starts.read_text()) == 4


def test_an_import_may_take_longer_than_a_short_timeout(headrace):
    stage = handler(headrace, "import time\ntime.sleep(4)\ntransform_list = list")
    assert mapped(headrace, *stage, "--timeout", 2, "--workers", 1) == "a"


def test_time_for_cleanup(member):
    early, late = member.work / "early", member.work / "late"
    stage = folder(member, {"cleanup.sh": f"sleep 55; touch {early}; sleep 15; touch {late}"})
    assert mapped(member, *stage, "--workers", 1, command=("submit", "--wait")) == "a"
    wait_until(lambda: not member.descendants(), "the script to be ended", timeout=90)
    assert (early.exists(), late.exists()) == (True, False)
    assert "60 s" in member.ok("logs", "PythonMap")

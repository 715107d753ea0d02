"""The manual's C++ is taken from compiled files, and what snippets.cc holds does as it says."""

import json
import shutil
import subprocess

from e2e.harness import PATIENCE, REPOSITORY, TEST_JOBS, json_lines, wait_until
from manual.pages import PAGES, blocks

SNIPPETS = TEST_JOBS / "snippets"


def unindented(text):
    return "".join(f"\n{line.strip()}" for line in text.splitlines()) + "\n"


def published(headrace, snippet):
    records = json_lines(headrace.ok("run", "--json", SNIPPETS, snippet))
    return [(record["topic"], record["value"]) for record in records]


def test_every_cpp_block_is_an_excerpt_of_a_source_file():
    sources = [
        unindented(path.read_text())
        for folder in ("engine", "jobs", "examples", "tests")
        for path in (REPOSITORY / folder).rglob("*")
        if path.suffix in (".cc", ".h")
    ]
    shown = [(page, text) for page in PAGES for language, text in blocks(page) if language == "cpp"]
    assert shown
    strays = [
        (page, text)
        for page, text in shown
        if not any(unindented(text) in source for source in sources)
    ]
    assert strays == []


def test_the_pipeline_that_estimates_pi(member):
    shutil.copytree(REPOSITORY / "jobs/pi2/python", member.work / "python")
    member.publish("points", ["1,1", "0,0", "0.5,0.5", "0.6,0.6"])
    job = member.submit(SNIPPETS, "pi")
    wait_until(lambda: member.status(job)["stages"][0]["items_out"] == 4, "the points to be read")
    member.ok("drain", job)
    assert member.topic("pi")[-1] == 3


def test_own_aggregate_and_timer(headrace):
    readings = [("12:00:00", 31), ("12:00:30", 35), ("12:00:50", 20), ("12:01:10", 18)]
    lines = [
        json.dumps({"sensor": "roof", "time": f"2026-07-01 {time}", "celsius": celsius})
        for time, celsius in readings
    ]
    headrace.write("readings.jsonl", "\n".join(lines))
    assert sorted(published(headrace, "sensors")) == [
        ("alerts", "roof fell silent after 4"),
        *(("counts", count) for count in (1, 2, 3, 4)),
        ("summaries", ["roof", [18, 0]]),
        ("summaries", ["roof", [35, 2]]),
    ]


def test_a_handler_file(headrace):
    (commands,) = [text for _, text in blocks("docs/handlers.md") if "cat > shout.py" in text]
    headrace.write("shout.py", commands.partition("<<'END'\n")[2].partition("END\n")[0])
    assert published(headrace, "shout") == [("out", "HELLO")]


def test_codec(headrace):
    assert published(headrace, "codec") == [("prices", 250)]


def test_own_source_and_sink(headrace):
    result = headrace.call("run", SNIPPETS, "connectors")
    assert (result.returncode, result.stderr) == (0, "3\n2\n1\n")


def test_two_phase_sink(headrace):
    headrace.ok("run", SNIPPETS, "two-phase")
    parts = sorted((headrace.work / "parts").iterdir())
    assert "".join(part.read_text() for part in parts) == "1\n2\n3\n"


def test_map_reduce():
    assert subprocess.check_output([SNIPPETS, "map-reduce"], timeout=PATIENCE) == b"10\n"

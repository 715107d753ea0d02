"""docs/rollout.md, run from the page itself."""

import re
import subprocess
import threading
from itertools import count, pairwise

from e2e.harness import wait_until
from e2e.shell import shell
from manual.pages import blocks

BLOCKS = blocks("docs/rollout.md")
# What depends on the clock or the machine.
MEASURED = re.compile(r"^[\d:. TZ-]{12,}?(?=  )|(?<=^items/s).*|[\d.]+ [mu]?s\b", re.MULTILINE)


def words(text):
    return MEASURED.sub("#", text).split()


def test_the_commands_print_what_the_page_says(headrace):
    for (language, script), (following, shown) in pairwise([*BLOCKS, ("", "")]):
        if language == "sh":
            assert words(shell(headrace, script)) == words(shown if following == "text" else "")
    assert [job["name"] for job in headrace.json("list-jobs")] == ["v3"]


def test_live_traffic_is_answered_once_and_in_order_throughout(headrace):
    first, *rest = (script for language, script in BLOCKS if language == "sh")
    shell(headrace, first)
    publisher = headrace.spawn("publish", "trips", stdin=subprocess.PIPE)
    done = threading.Event()

    def travel():
        with publisher.process.stdin as pipe:
            for km in count(100):
                pipe.write(b"%d\n" % km)
                pipe.flush()
                if done.wait(0.01):
                    return

    traffic = threading.Thread(target=travel)
    traffic.start()
    try:
        for script in rest:
            shell(headrace, script)
    finally:
        done.set()
        traffic.join()
    assert publisher.wait() == 0

    trips = [float(km) for km in headrace.topic("trips")]

    def answers(job):
        return [int(each["value"]) for each in headrace.records("minutes") if each["job"] == job]

    wait_until(lambda: len(answers("v3")) == len(trips), "the last job to catch up")
    v1, v2 = answers("v1"), answers("v2")
    assert len(v1) > 3
    assert v2
    assert v1 == [round(2 * km) for km in trips[: len(v1)]]
    assert v2 == [round(5 + 1.5 * km) for km in trips[len(v1) :][: len(v2)]]
    assert answers("v3") == [round(2 * km) for km in trips]

"""`headrace demo`."""

import math
import re

from e2e.harness import wait_until


def test_the_demo_shows_both_estimates_and_ctrl_c_leaves_nothing(headrace):
    headrace.environment["PIP_NO_INDEX"] = "1"
    demo = headrace.spawn("demo")

    def estimates():
        assert demo.process.poll() is None, demo.stderr
        found = dict(re.findall(r"^Topic 'pi' : Job '(\w+)' : Value '(.+)'\n", demo.stdout, re.M))
        return found if len(found) == 2 else None

    found = wait_until(estimates, "an estimate from each job")
    assert set(found) == {"Pi1Job", "Pi2Job"}
    # A first window may hold only a few points.
    wait_until(lambda: all(abs(float(pi) - math.pi) < 0.1 for pi in estimates().values()))

    assert demo.interrupt() == 0
    assert headrace.processes() == []
    assert list(headrace.tmp.iterdir()) == []
    assert list(headrace.work.iterdir()) == []
    assert not headrace.home.exists()


def test_ctrl_c_while_the_demo_starts_leaves_nothing(headrace):
    demo = headrace.spawn("demo")
    wait_until(lambda: any(headrace.tmp.iterdir()), "the demo's folder")
    demo.interrupt()
    assert headrace.processes() == []
    assert list(headrace.tmp.iterdir()) == []

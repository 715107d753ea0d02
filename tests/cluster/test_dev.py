"""`./dev cluster`, as a newcomer runs it."""

import math
import os

from e2e.harness import BUILD, REPOSITORY, Background, json_lines, wait_until


def test_pi1_and_pi2_run_across_three_members(headrace):
    # Kafka's jars are in the user's own cache.
    environment = {**headrace.environment, "HEADRACE_BUILD": str(BUILD)}
    environment["XDG_CACHE_HOME"] = os.environ.get("XDG_CACHE_HOME", "")
    command = [REPOSITORY / "dev", "cluster", "--json"]
    dev = Background(command, headrace.root / "dev", env=environment)

    def estimates():
        assert dev.process.poll() is None, dev.stderr
        lines = [line for line in dev.stdout.splitlines(keepends=True) if line.endswith("}\n")]
        last = {record["job"]: record["value"] for record in json_lines("".join(lines))}
        return last if len(last) == 2 else None

    last = wait_until(estimates, lambda: f"both estimates:\n{dev.stderr}", timeout=200)
    assert all(math.isclose(last[job], math.pi, abs_tol=0.3) for job in ("Pi1Job", "Pi2Job"))
    rows = [line for line in dev.stdout.splitlines() if "Pi1Job [" in line and "Pi2Job [" in line]
    assert [row.split()[0] for row in rows] == ["one", "three", "two"]
    dev.interrupt()
    headrace.wait_for_no_processes()
    assert list(headrace.tmp.iterdir()) == []

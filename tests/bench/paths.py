"""Where the benchmark finds the project and keeps what it installs."""

from pathlib import Path

BENCH = Path(__file__).resolve().parent
ROOT = BENCH.parents[1]
HANDLERS = BENCH / "handlers"
PI_HANDLERS = ROOT / "jobs/pi/python"

HEADRACE = ROOT / "build/bin/headrace"
BENCH_JOBS = ROOT / "build/bench-jobs"
CACHE = ROOT / "build/bench"

# Every contender gets the interpreter that Headrace embeds: builds of one CPython release differ
# in speed by more than some of the contenders do.
PYTHON = Path("/usr/bin/python3")

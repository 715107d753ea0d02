"""Runs the benchmarks. From the project's root: PYTHONPATH=tests /usr/bin/python3 -m bench

A missed target is reported. A crash, a wrong answer or an unbuilt Headrace also fails the command.
"""

import argparse
import dataclasses
import json
import os
import platform
import re
import sys
from pathlib import Path

from bench import chart, paths, report
from bench.benchmarks import journal, latency, pi2, pi3, scaling, score, sliding_count, startup
from bench.contest import Settings
from bench.results import Role, Table

BENCHMARKS = {
    module.__name__.rpartition(".")[2]: module
    for module in (pi2, pi3, journal, score, sliding_count, latency, startup, scaling)
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description="Measures Headrace's speed.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument("--peers", action="store_true", help="also install and run other engines")
    parser.add_argument("--quick", action="store_true", help="smaller inputs, and no repeats")
    parser.add_argument("--repeats", type=int, metavar="N", help="default: 3, and 2 for peers")
    parser.add_argument("--json", type=Path, metavar="FILE", default=paths.CACHE / "results.json")
    parser.add_argument("--chart", type=Path, metavar="FILE", default=paths.CACHE / "results.svg")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in BENCHMARKS]:
        parser.error(f"no benchmark named {unknown[0]}; choose from {', '.join(BENCHMARKS)}")
    if arguments.repeats is not None and arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    return arguments


def machine() -> dict[str, str | int]:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {
        "cpu": model[1] if model else platform.machine(),
        "cores": len(os.sched_getaffinity(0)),
        "kernel": platform.release(),
        "python": platform.python_version(),
    }


def write(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    print(f"Wrote {file}", file=sys.stderr)


def main() -> int:
    arguments = parse_arguments()
    settings = Settings(arguments.peers, arguments.quick, arguments.repeats)
    tables: dict[str, Table] = {}
    for name in arguments.names or BENCHMARKS:
        print(f"Running {name}", file=sys.stderr)
        tables[name] = BENCHMARKS[name].run(settings)
        print(report.markdown(tables[name]), end="\n\n", flush=True)

    results = {"machine": machine(), "settings": settings, "benchmarks": tables}
    write(arguments.json, json.dumps(results, indent=2, default=dataclasses.asdict) + "\n")
    write(arguments.chart, chart.svg(tables.values()))
    rows = [row for table in tables.values() for row in table.rows]
    return int(any(row.failure or (row.unavailable and row.role != Role.PEER) for row in rows))


if __name__ == "__main__":
    sys.exit(main())

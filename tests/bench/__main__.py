"""Runs the benchmarks. docs/performance.md describes them.

A missed target is reported. A crash, a wrong answer or an unbuilt Headrace also fails the command.
"""

import argparse
import importlib
import sys
import time
from pathlib import Path

from bench import chart, paths, report, results_file
from bench.contest import Settings
from bench.results import Role, Table

# Modules in benchmarks/, in the order of the report.
ONE_MACHINE = [
    *("pi2", "pi3", "journal", "score", "sliding_count", "latency", "startup", "chess"),
    *("handler_share", "scaling", "stall", "guarantee", "slow_handler", "commit", "window_size"),
]
ON_KAFKA = ["cluster_store", "cluster_scaling", "cluster_pause"]
BENCHMARKS = ONE_MACHINE + ON_KAFKA


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description="Measures Headrace's speed.")
    option = parser.add_argument
    names = f"default: {', '.join(ONE_MACHINE)}; only by name: {', '.join(ON_KAFKA)}"
    option("names", nargs="*", metavar="NAME", help=names)
    option("--peers", action="store_true", help="also install and run other engines")
    option("--pgn", type=Path, metavar="FILE", help="the games for chess, which needs them")
    option("--quick", action="store_true", help="smaller inputs, and no repeats")
    option("--repeats", type=int, metavar="N", help="default: 3")
    option("--scale", type=float, metavar="X", default=1, help="multiplies the size of each input")
    for name, suffix in (("--json", "json"), ("--chart", "svg")):
        default = paths.CACHE / f"results.{suffix}"
        help_text = f"default: {default.relative_to(paths.ROOT)}"
        option(name, type=Path, metavar="FILE", default=default, help=help_text)
    option("--merge", action="store_true", help="keep the JSON's other benchmarks and peers")
    option("--report", action="store_true", help="run nothing: print and chart the JSON")

    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in BENCHMARKS]:
        parser.error(f"no benchmark named {unknown[0]}; choose from {', '.join(BENCHMARKS)}")
    if arguments.repeats is not None and arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    if not arguments.scale > 0:
        parser.error("--scale must be more than 0")
    if arguments.report:
        if not arguments.json.is_file():
            parser.error(f"there is no {arguments.json}: run a benchmark first, or give --json")
    elif "chess" in arguments.names and not arguments.pgn:
        parser.error("chess needs --pgn FILE")
    if arguments.pgn and not arguments.pgn.is_file():
        parser.error(f"there is no file {arguments.pgn}")
    return arguments


def write_chart(file: Path, tables: dict[str, Table]) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(chart.svg(tables[name] for name in BENCHMARKS if name in tables))


def print_report(arguments: argparse.Namespace) -> int:
    tables = results_file.ResultsFile(arguments.json, keep=True).tables()
    tables = {name: tables[name] for name in arguments.names or BENCHMARKS if name in tables}
    print(*map(report.markdown, tables.values()), sep="\n\n")
    write_chart(arguments.chart, tables)
    return 0


def run(arguments: argparse.Namespace) -> int:
    settings = Settings(
        arguments.peers, arguments.quick, arguments.repeats, arguments.scale, arguments.pgn
    )
    results = results_file.ResultsFile(arguments.json, keep=arguments.merge)
    failed = False
    for name in arguments.names or ONE_MACHINE:
        if name == "chess" and not settings.pgn:
            print("Leaving out chess, which needs --pgn FILE", file=sys.stderr)
            continue
        print(f"Running {name}", file=sys.stderr)
        started = time.monotonic()
        table = importlib.import_module(f"bench.benchmarks.{name}").run(settings)
        print(f"{name} took {time.monotonic() - started:.0f} s", file=sys.stderr)
        failed |= any(r.failure or (r.unavailable and r.role != Role.PEER) for r in table.rows)
        if earlier := results.tables().get(name):
            table.keep_peers_of(earlier)
        print(report.markdown(table), end="\n\n", flush=True)
        results.store(name, table, settings)
        write_chart(arguments.chart, results.tables())
    print(f"Wrote {arguments.json} and {arguments.chart}", file=sys.stderr)
    return int(failed)


if __name__ == "__main__":
    given = parse_arguments()
    sys.exit(print_report(given) if given.report else run(given))

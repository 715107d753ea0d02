"""chess-heatmap with GIFs, start-up included. All contenders must write the same bytes."""

import dataclasses
import functools
import hashlib
import json
import re
from collections.abc import Callable
from pathlib import Path

from bench import WORKERS, chess_games, contest, headrace, measure, paths
from bench.contest import Contender, Settings
from bench.headrace import Build
from bench.limits import runner as limits
from bench.measure import Command, RunError
from bench.peers.dask import runner as dask
from bench.results import PEAK_MEMORY, PER_SECOND, SECONDS, Figures, Role, Table, Target

LOOP = "Plain loop"
TENTH = "Headrace, a tenth"
CPU_PER_PLY = "CPU ms/ply"

TARGETS = [
    Target(PER_SECOND, LOOP, at_least=1.8),
    Target(PER_SECOND, dask.NAME, at_least=1),
    Target(CPU_PER_PLY, at_most=330 / 250),
    Target(PEAK_MEMORY, TENTH, at_most=1.1),
]


def on_headrace(build: Build, pgn: Path) -> Command:
    headrace.install_requirements(build, paths.CHESS_HANDLERS, "heatmap", "process")
    return build.run("chess-heatmap", "--out", chess_games.OUT, "--workers", WORKERS, pgn)


def without_comment(gif: bytes) -> bytes:
    """It names the file, just before the first frame. Release 0.1 writes none."""
    return re.sub(rb"!\xfe[^\0]+\0(?=!\xf9\x04)", b"", gif[:2048], count=1) + gif[2048:]


def outcome(folder: Path) -> str:
    """Returns the games, the plies, and a digest of the summary and of every GIF, as JSON."""
    summary = (folder / chess_games.OUT / "summary.jsonl").read_bytes()
    games = [json.loads(line) for line in summary.splitlines()]
    digest = hashlib.sha256(summary)
    for game in games:
        if "error" in game:
            raise RunError(f"game {game['game']} is bad, so choose another file: {game['error']}")
        digest.update(without_comment((folder / chess_games.OUT / game["gif"]).read_bytes()))
    return json.dumps([len(games), sum(game["plies"] for game in games), digest.hexdigest()])


def run(settings: Settings) -> Table:
    games = chess_games.read(settings.pgn)
    outcomes: dict[int, str] = {}

    def trial(command: Callable[[Path], Command], count: int) -> Figures:
        pgn = paths.CACHE / "games.pgn"
        pgn.parent.mkdir(parents=True, exist_ok=True)
        pgn.write_bytes(b"".join(games[n % len(games)] for n in range(count)))
        one = measure.run(dataclasses.replace(command(pgn), result_from_files=outcome))
        done, plies, _ = json.loads(written := one.results[-1])
        if written != outcomes.setdefault(count, written) or done != count:
            raise RunError(f"for {count} games it wrote {written}, and the first {outcomes[count]}")
        return {
            SECONDS: one.wall_seconds,
            PER_SECOND: count / one.wall_seconds,
            CPU_PER_PLY: 1000 * one.cpu_seconds / plies,
            PEAK_MEMORY: one.peak_bytes / 2**20,
        }

    def ours(build: Build) -> list[Contender]:
        on_build = functools.partial(trial, functools.partial(on_headrace, build))
        sizes = {headrace.NAME: len(games), TENTH: len(games) // 10 or 1}
        return [Contender(name, on_build, count) for name, count in sizes.items()]

    others = [
        Contender(LOOP, functools.partial(trial, limits.chess), len(games), Role.LIMIT),
        Contender(dask.NAME, functools.partial(trial, dask.chess), len(games), Role.PEER),
    ]
    table = Table("Chess heatmaps: an item is a game", PER_SECOND, TARGETS)
    return contest.hold(table, settings, ours, others)

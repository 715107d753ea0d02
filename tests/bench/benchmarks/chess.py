"""chess-heatmap with GIFs, start-up included. All contenders must write the same bytes."""

import dataclasses
import hashlib
import json
from collections.abc import Callable
from pathlib import Path

from bench import WORKERS, chess_games, contest, headrace, measure, paths
from bench.contest import Contender, Settings
from bench.limits import runner as limits
from bench.measure import Command, RunError
from bench.peers.dask import runner as dask
from bench.results import PEAK_MEMORY, PER_SECOND, SECONDS, Role, Table, Target

LOOP = "Plain loop"
TENTH = "Headrace, a tenth"
CPU_PER_PLY = "CPU ms/ply"

TARGETS = [
    Target(PER_SECOND, LOOP, at_least=1.8),
    Target(PER_SECOND, dask.NAME, at_least=1),
    Target(CPU_PER_PLY, at_most=330 / 250),
    Target(PEAK_MEMORY, TENTH, at_most=1.1),
]


def on_headrace(pgn: Path) -> Command:
    headrace.install_requirements(paths.CHESS_HANDLERS, "heatmap", "process")
    return headrace.run("chess-heatmap", "--out", chess_games.OUT, "--workers", WORKERS, pgn)


def outcome(folder: Path) -> str:
    """Returns the games, the plies, and a digest of the summary and of every GIF, as JSON."""
    summary = (folder / chess_games.OUT / "summary.jsonl").read_bytes()
    games = [json.loads(line) for line in summary.splitlines()]
    digest = hashlib.sha256(summary)
    for game in games:
        if "error" in game:
            raise RunError(f"game {game['game']} is bad, so choose another file: {game['error']}")
        digest.update((folder / chess_games.OUT / game["gif"]).read_bytes())
    return json.dumps([len(games), sum(game["plies"] for game in games), digest.hexdigest()])


def run(settings: Settings) -> Table:
    games = chess_games.read(settings.pgn)
    outcomes: dict[int, str] = {}

    def contender(name: str, role: Role, start: Callable[[Path], Command], count: int) -> Contender:
        def command(count: int) -> Command:
            pgn = paths.CACHE / "games.pgn"
            pgn.parent.mkdir(parents=True, exist_ok=True)
            pgn.write_bytes(b"".join(games[n % len(games)] for n in range(count)))
            return dataclasses.replace(start(pgn), result_from_files=outcome)

        return Contender(name, role, command, count, once=role != Role.HEADRACE)

    def trial(contender: Contender, count: int) -> contest.Figures:
        one = measure.run(contender.command(count))
        done, plies, _ = json.loads(written := one.results[-1])
        if written != outcomes.setdefault(count, written) or done != count:
            raise RunError(f"for {count} games it wrote {written}, and the first {outcomes[count]}")
        return {
            SECONDS: one.wall_seconds,
            PER_SECOND: count / one.wall_seconds,
            CPU_PER_PLY: 1000 * one.cpu_seconds / plies,
            PEAK_MEMORY: one.peak_bytes / 2**20,
        }

    contenders = [
        contender(headrace.NAME, Role.HEADRACE, on_headrace, len(games)),
        contender(TENTH, Role.HEADRACE, on_headrace, len(games) // 10 or 1),
        contender(LOOP, Role.LIMIT, limits.chess, len(games)),
        contender(dask.NAME, Role.PEER, dask.chess, len(games)),
    ]
    rows = contest.repeated(contenders, settings, trial)
    return Table.of("Chess heatmaps: an item is a game", PER_SECOND, rows, TARGETS)

"""The stage's entry point. docs/chess.md describes its items and results."""

import hashlib
import json
from contextlib import nullcontext
from dataclasses import dataclass, field

from heatmap.animation import record
from heatmap.gallery import bad_game_card, game_card
from heatmap.options import Options
from heatmap.pgn import BadGameError, Game, read_game
from heatmap.replay import replay
from heatmap.text import decode, one_line
from heatmap.titles import Titles


@dataclass
class _Outcome:
    plies: int = 0
    sha256: str = ""
    counts: list[str] = field(default_factory=list)  # JSON per ply: far smaller than objects.


def process(items: list[bytes]) -> list[bytes]:
    """Returns a result per game. A bad game is a result; a failure to write is an exception."""
    options = Options.from_environment()
    return [_json(_report(item, options)).encode(errors="replace") for item in items]


def _report(item: bytes, options: Options) -> dict[str, str]:
    first_line, _, raw = item.partition(b"\n")
    header = json.loads(decode(first_line))
    identity = {"file": header["file"], "game": header["game"]}
    source = f"{one_line(header['file'], 255)}, game {header['game']}"
    game = read_game(raw)
    titles = Titles.of(game)
    gif = titles.gif_path(header["index"]) if options.gif else None
    try:
        if "error" in header:
            raise BadGameError(one_line(header["error"], 500))
        outcome = _play(game, titles, gif, options)
    except BadGameError as error:
        return {
            "summary": _json(identity | {"error": str(error)}),
            "card": bad_game_card(titles, source, str(error), header["index"]),
            "problem": f"{source}: {error}",
        }
    summary = identity | {"plies": outcome.plies, "sha256": outcome.sha256}
    report = {
        "summary": _json(summary | {"gif": gif} if gif else summary),
        "card": game_card(titles, source, outcome.plies, gif),
    }
    if options.counts:
        members = _json(identity).removesuffix("}")
        report["counts"] = f'{members},"counts":[{",".join(outcome.counts)}]}}'
    return report


def _play(game: Game, titles: Titles, gif: str | None, options: Options) -> _Outcome:
    outcome = _Outcome()
    digest = hashlib.sha256()
    with record(gif, titles, options) if gif else nullcontext() as add_frame:
        for ply, position in enumerate(replay(game)):
            if add_frame:
                add_frame(position)
            if ply == 0:
                continue
            outcome.plies = ply
            digest.update(position.white + position.black)
            if options.counts:
                control = {"white": list(position.white), "black": list(position.black)}
                outcome.counts.append(_json({"ply": ply, "san": position.san} | control))
    outcome.sha256 = digest.hexdigest()
    return outcome


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))

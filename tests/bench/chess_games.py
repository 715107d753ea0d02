"""What the chess job does around its handler, for the contenders that have only the handler."""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path

OUT = Path("out")


def read(pgn: Path) -> list[bytes]:
    """Cuts a tidy file, in which each game starts with its Event tag, into games."""
    return [game for game in re.split(rb"(?m)^(?=\[Event )", pgn.read_bytes()) if game.strip()]


def items(pgn: Path) -> list[bytes]:
    """Returns the handler's input, and sets its options for this process and those it starts."""
    OUT.mkdir()
    os.environ["HEATMAP_OPTIONS"] = json.dumps({"out": str(OUT.resolve())})
    return [
        json.dumps({"file": pgn.name, "game": index + 1, "index": index}).encode() + b"\n" + game
        for index, game in enumerate(read(pgn))
    ]


def write_summary(results: Iterable[bytes]) -> None:
    with (OUT / "summary.jsonl").open("w", encoding="utf-8") as summary:
        summary.writelines(json.loads(result)["summary"] + "\n" for result in results)

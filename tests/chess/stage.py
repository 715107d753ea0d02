"""Drives the Python stage as the engine does."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import heatmap
import pytest
from reference_splitter import split

CHECKOUT = Path(__file__).resolve().parents[2]
SAMPLES = CHECKOUT / "jobs/chess_heatmap/samples"
SHARED = CHECKOUT.parent / "shared/chess/pgn"
BYRNE_FISCHER = (SAMPLES / "byrne-fischer-1956.pgn").read_bytes()


def item(game: bytes, /, **header: object) -> bytes:
    return json.dumps({"file": "test.pgn", "game": 1, "index": 0} | header).encode() + b"\n" + game


@dataclass
class Stage:
    out: Path
    monkeypatch: pytest.MonkeyPatch

    def process(self, items: list[bytes], **options: object) -> list[dict[str, str]]:
        self.monkeypatch.setenv("HEATMAP_OPTIONS", json.dumps({"out": str(self.out)} | options))
        return [json.loads(result) for result in heatmap.process(items)]

    def summaries(self, pgn: bytes, **options: object) -> list[dict[str, Any]]:
        items = [
            item(pgn[start:end], game=index + 1, index=index)
            for index, (start, end) in enumerate(split(pgn))
        ]
        return [json.loads(result["summary"]) for result in self.process(items, **options)]

    def gif(self, pgn: bytes, **options: object) -> Path:
        (summary,) = self.summaries(pgn, **options)
        return self.out / str(summary["gif"])

    def files(self) -> list[Path]:
        return sorted(path for path in self.out.rglob("*") if path.is_file())

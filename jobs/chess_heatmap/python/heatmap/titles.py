"""What a game is called, in its picture, in the gallery and on disk."""

import unicodedata
from dataclasses import dataclass
from typing import Self

from heatmap.pgn import Game

_MAX_NAME_BYTES = 60


@dataclass(frozen=True)
class Titles:
    white: str
    black: str
    details: str  # The event, the date and the result, as far as they are known.

    @classmethod
    def of(cls, game: Game) -> Self:
        details = (game.tag("event"), game.tag("date").rstrip("?."), game.tag("result"))
        return cls(
            game.tag("white") or "White",
            game.tag("black") or "Black",
            " · ".join(filter(None, details)),
        )

    def gif_path(self, index: int) -> str:
        """Relative to the output folder. The game's index in the run makes it unique."""
        white, black = _file_word(self.white) or "White", _file_word(self.black) or "Black"
        return f"gifs/{index + 1:05}-{white}-vs-{black}.gif"


def _file_word(name: str) -> str:
    """Keeps the letters, accents and digits of any script, and joins their runs with hyphens."""
    runs = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in name).split()
    return "-".join(runs).encode()[:_MAX_NAME_BYTES].decode(errors="ignore").rstrip("-")

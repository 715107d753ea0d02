"""Counts how many pieces of each colour control each square.

Control is defined by lifting a square's attackers off the board until no new one appears. Only
a piece that attacks along a line can be lifted from it, so the same count comes from walking
each slider's lines once: through friends that slide the same way, and one square past a
friendly pawn that captures that way.
"""

from collections.abc import Sequence
from typing import NamedTuple

_Step = tuple[int, int]  # Files and ranks.

_STRAIGHT = [(1, 0), (-1, 0), (0, 1), (0, -1)]
_DIAGONAL = [(1, 1), (-1, 1), (1, -1), (-1, -1)]
_KNIGHT = [(f, r) for f in (-2, -1, 1, 2) for r in (-2, -1, 1, 2) if abs(f) != abs(r)]
_PAWN = {"P": _DIAGONAL[:2], "p": _DIAGONAL[2:]}
_STEPS = {"N": _KNIGHT, "B": _DIAGONAL, "R": _STRAIGHT} | dict.fromkeys("QK", _STRAIGHT + _DIAGONAL)


class _Line(NamedTuple):
    squares: list[int]
    sliders: str  # The friends that it passes through.
    pawn: str  # The friend that it passes by one square, if any.


def _line(piece: str, square: int, step: _Step) -> _Line:
    squares = []
    for distance in range(1, 8 if piece in "BRQbrq" else 2):
        file, rank = square % 8 + step[0] * distance, square // 8 + step[1] * distance
        if 0 <= file < 8 and 0 <= rank < 8:
            squares.append(rank * 8 + file)
    own = str.upper if piece.isupper() else str.lower
    pawn = own("P") if step in _PAWN[own("P")] else ""
    return _Line(squares, own("BQ" if step in _DIAGONAL else "RQ"), pawn)


_LINES = {
    piece: [
        [_line(piece, square, step) for step in _PAWN.get(piece) or _STEPS[piece.upper()]]
        for square in range(64)
    ]
    for piece in "PNBRQKpnbrqk"
}


def count_control(pieces: Sequence[str]) -> tuple[bytes, bytes]:
    """Takes 64 FEN letters, "" for an empty square. Returns White's counts and Black's."""
    white, black = bytearray(64), bytearray(64)
    for origin, piece in enumerate(pieces):
        if not piece:
            continue
        counts = white if piece.isupper() else black
        for squares, sliders, pawn in _LINES[piece][origin]:
            past_pawn = False
            for square in squares:
                counts[square] += 1
                if past_pawn:
                    break
                if (blocker := pieces[square]) and blocker not in sliders:
                    if blocker != pawn:
                        break
                    past_pawn = True
    return bytes(white), bytes(black)

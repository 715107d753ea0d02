"""Compares the line-walking count with the definition of control, followed literally."""

import hashlib
import io
import random

import chess
import chess.pgn
from heatmap.control import count_control
from stage import BYRNE_FISCHER, Stage


def by_lifting(board: chess.BaseBoard, colour: chess.Color) -> bytes:
    counts = []
    for square in chess.SQUARES:
        remaining = board.copy()
        counted: set[int] = set()
        while attackers := set(remaining.attackers(colour, square)) - counted:
            counted |= attackers
            for attacker in attackers:
                if remaining.piece_type_at(attacker) != chess.KING:
                    remaining.remove_piece_at(attacker)
        counts.append(len(counted))
    return bytes(counts)


def test_random_crowded_boards() -> None:
    rng = random.Random(1)
    for _ in range(200):
        pieces = rng.choices([*"PPNBBRRQQKppnbbrrqqk", *[""] * rng.randrange(40)], k=64)
        board = chess.BaseBoard.empty()
        board.set_piece_map({s: chess.Piece.from_symbol(p) for s, p in enumerate(pieces) if p})
        expected = by_lifting(board, chess.WHITE), by_lifting(board, chess.BLACK)
        assert count_control(pieces) == expected


def test_digest_of_a_whole_game(stage: Stage) -> None:
    game = chess.pgn.read_game(io.StringIO(BYRNE_FISCHER.decode()))
    assert game
    digest = hashlib.sha256()
    for node in game.mainline():
        digest.update(by_lifting(node.board(), chess.WHITE) + by_lifting(node.board(), chess.BLACK))
    assert stage.summaries(BYRNE_FISCHER, gif=False) == [
        {"file": "test.pgn", "game": 1, "plies": 82, "sha256": digest.hexdigest()}
    ]

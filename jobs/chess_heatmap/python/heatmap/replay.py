"""Plays a game's main line by the rules of chess."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import chess

from heatmap.control import count_control
from heatmap.pgn import NULL_MOVE, BadGameError, Game, main_line

_STANDARD = {"", "standard", "normal", "chess", "classical", "fromposition"}
_CHESS960 = {"chess960", "fischerandom", "fischerrandom"}

# Stale castling rights and surplus pieces are common in composed positions, and harmless.
_FEN_FAULTS = {
    chess.STATUS_MISSING_KING: "a king is missing",
    chess.STATUS_TOO_MANY_KINGS: "too many kings",
    chess.STATUS_PAWNS_ON_BACKRANK: "a pawn is on a back rank",
    chess.STATUS_OPPOSITE_CHECK: "the side that has just moved is in check",
}


@dataclass(frozen=True)
class Position:
    """`pieces`, `white` and `black` have an entry per square, from a1, b1 to h8."""

    pieces: list[str]  # FEN letters; "" on an empty square.
    white: bytes
    black: bytes
    move_number: str = ""  # Of the move that led here, as "17." or "17…".
    san: str = ""
    moved: tuple[int, ...] = ()  # The squares that move left and reached.


def replay(game: Game) -> Iterator[Position]:
    """Yields the start and then the position after each ply. Raises BadGameError."""
    board = _starting_board(game)
    yield _position(board)
    try:
        for word in main_line(game.movetext):
            move = _parse_move(board, word)
            number, moved = _move_number(board), _moved_squares(board, move)
            san = board.san_and_push(move)
            board.clear_stack()  # Keeps memory flat however long the game is.
            yield _position(board, number, san, moved)
    except BadGameError as error:
        side = chess.COLOR_NAMES[board.turn].title()
        raise BadGameError(f"{error} at {side}'s move {board.fullmove_number}") from None


def _starting_board(game: Game) -> chess.Board:
    variant = re.sub(r"[ -]", "", game.tag("variant").lower())
    if variant not in _STANDARD | _CHESS960:
        raise BadGameError(f"unsupported variant {game.tag('variant')}")
    fen = game.tags.get("fen") or chess.STARTING_FEN
    try:
        board = chess.Board(fen, chess960=variant in _CHESS960)
    except ValueError as error:
        raise BadGameError(f"bad FEN ({error})") from None
    board.chess960 = board.chess960 or board.has_chess960_castling_rights()
    status = board.status()
    for fault, reason in _FEN_FAULTS.items():
        if status & fault:
            raise BadGameError(f"bad FEN ({reason}: {fen!r})")
    return board


def _parse_move(board: chess.Board, word: str) -> chess.Move:
    if word == NULL_MOVE and board.is_check():
        raise BadGameError("null move in check")
    # python-chess takes e1g1 for castling, but not Ke1-g1.
    from_king = word[0] == "K" and word[1:3] == chess.SQUARE_NAMES[board.king(board.turn) or 0]
    try:
        return board.parse_san(word[1:] if from_king and len(word) > 4 else word)
    except chess.AmbiguousMoveError:
        raise BadGameError(f"ambiguous move {word}") from None
    except ValueError:
        raise BadGameError(f"illegal move {word}") from None


def _move_number(board: chess.Board) -> str:
    return f"{board.fullmove_number}{'.' if board.turn == chess.WHITE else '…'}"


def _moved_squares(board: chess.Board, move: chess.Move) -> tuple[int, ...]:
    if not move:
        return ()
    if board.is_castling(move):  # Chess960 encodes it as the king taking its own rook.
        file = 6 if board.is_kingside_castling(move) else 2
        return move.from_square, chess.square(file, chess.square_rank(move.from_square))
    return move.from_square, move.to_square


def _position(
    board: chess.Board, move_number: str = "", san: str = "", moved: tuple[int, ...] = ()
) -> Position:
    pieces = [""] * 64
    masks = (board.pawns, board.knights, board.bishops, board.rooks, board.queens, board.kings)
    for letters, colour in (("PNBRQK", chess.WHITE), ("pnbrqk", chess.BLACK)):
        for letter, mask in zip(letters, masks, strict=True):
            for square in chess.scan_reversed(mask & board.occupied_co[colour]):
                pieces[square] = letter
    white, black = count_control(pieces)
    return Position(pieces, white, black, move_number, san, moved)

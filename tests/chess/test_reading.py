import random

import pytest
from heatmap.pgn import read_game
from stage import SAMPLES, Stage

PROMOTION = '[FEN "8/P6k/8/8/8/8/8/K7 w - - 0 1"]'
CASTLING = '[FEN "r3k2r/8/8/8/8/8/8/R3K2R w KQkq - 0 1"]'
SHUFFLED = '[FEN "1k6/8/8/8/8/8/8/RK6 w {} - 0 1"]'


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("1.e2-e4 1...e7e5 2.Ng1-f3!? $14 Nb8c6 +/- 3 Bb5+- = *", "1. e4 e5 Nf3 Nc6 Bb5"),
        ("1. e4{a (}e5(1... x (y) {)})Nf3$1 ; Nc6\r% Nc6\rd6", "1. e4 e5 Nf3 d6"),
        ("1. e4 a6 e5 d5 exd6ep b5 h3 b4 c4 bxc3 e.p.", "1. e4 a6 e5 d5 exd6 b5 h3 b4 c4 bxc3"),
        (f"{CASTLING} Ke1-g1 Ke8-d7", f"{CASTLING} O-O Kd7"),
        ("1. e4 Z0 2. d4", "1. e4 -- d4"),
        ("1. f3 e5 2. g4 Qh4#0-1", "1. f3 e5 g4 Qh4"),
        (f"{PROMOTION} a8N", f"{PROMOTION} a8=N"),
        (f"{PROMOTION} a7a8r", f"{PROMOTION} a8=R"),
        (f"{CASTLING} 1.0-0 e8c8", f"{CASTLING} O-O O-O-O"),
        (
            SHUFFLED.format("A") + "O-O-O",
            '[Variant "Fischer-Random"]' + SHUFFLED.format("Q") + "b1a1",
        ),
        ('[Variant "From Position"] 1. e4', "1. e4"),
    ],
)
def test_spellings_of_one_game_agree(stage: Stage, written: str, plain: str) -> None:
    (summary,) = stage.summaries(written.encode(), gif=False)
    assert summary["plies"] > 0
    assert [summary] == stage.summaries(plain.encode(), gif=False)


@pytest.mark.parametrize(
    ("pgn", "error"),
    [
        ("1. e4 e5 2. nf3", "unreadable move nf3 at White's move 2"),
        ("1. e4 e5 )", "unreadable move ) at White's move 2"),
        ("1. e4 e4", "illegal move e4 at Black's move 1"),
        ("1. d4 a6 2. Nf3 a5 3. Nd2", "ambiguous move Nd2 at White's move 3"),
        ("1. e4 f5 2. Qh5+ --", "null move in check at Black's move 2"),
        (f"{PROMOTION} a7a8", "illegal move a7a8"),
        ("1. e4 {oops *", "unclosed comment"),
        ("1. e4 (1. d4 *", "unclosed variation"),
        ('[White "Fisch', "unreadable tag"),
        ("1.\u00a0e4", "unreadable move 1. e4 (not ASCII)"),
        ("1. e4 0000", "unreadable move 0000"),
        ('[FEN "8/8 w"] *', "bad FEN"),
        ('[FEN "8/8/8/8/8/8/8/K7 w - - 0 1"] *', "bad FEN (a king is missing"),
        ('[Variant "Atomic"] 1. e4', "unsupported variant Atomic"),
    ],
)
def test_a_bad_game_spoils_only_itself(stage: Stage, pgn: str, error: str) -> None:
    bad, good = stage.summaries(f'[Event "a"]\n{pgn}\n\n[Event "b"]\n1. d4 *'.encode())
    assert set(bad) == {"file", "game", "error"}
    assert bad["error"].startswith(error)
    assert good["plies"] == 1
    assert stage.files() == [stage.out / good["gif"]]


@pytest.mark.parametrize(
    ("tag", "value"),
    [
        ('[White "Nüss"]'.encode(), "Nüss"),
        ('[White "Nüss"]'.encode("latin-1"), "Nüss"),
        (rb'[White "a \"b\" \\ c"]', 'a "b" \\ c'),
        (b'[White "a "b" [c]"][Black "d"]', 'a "b" [c]'),
        (b'[ White  "a\r\nb" ]', "a b"),
        (b'[White "a\n[Black "b"]', "a"),
    ],
)
def test_tag_values(tag: bytes, value: str) -> None:
    game = read_game(tag + b"1. e4")
    assert (game.tag("white"), game.movetext) == (value, b"1. e4")


def test_damaged_files_give_results_and_never_exceptions(stage: Stage) -> None:
    rng = random.Random(1)
    outcomes = set()
    for _ in range(300):
        damaged = bytearray((SAMPLES / "lessons.pgn").read_bytes())
        for _ in range(6):
            damaged[rng.randrange(len(damaged))] = rng.choice(b'{}()[]";%$*\r\n\0\xff18ekKQ- ')
        for summary in stage.summaries(bytes(damaged), gif=False):
            outcomes.add(tuple(summary)[2:])
    assert outcomes == {("error",), ("plies", "sha256")}

import pytest
from reference_splitter import BOM, split

A = b'[Event "a"]\n\n1. e4 e5 1-0'
B = b'[Event "b"]\n\n1. d4 {a note} d5 *'
UNFINISHED = b'[Event "c"]\n\n1. c4'

# Each case is a file, as pieces; those in a list are games, and the others lie between games.
CASES: dict[str, list[bytes | list[bytes]]] = {
    "empty": [b" \n\x1a"],
    "no gap": [[A], [B]],
    "prose": [b"Round 1\n1. Introduction\ne4 is best.\n", [A], b" (time)\n* * *\n1997\n", [B]],
    "prose that names a tag": [b'Set the [Event "x"] tag.\n', [A]],
    "junk before tags": [b"junk", [b'[Site "s"]\n' + A]],
    "comments between": [[A], b' {or\n1. d4 d5}\n; [A "a"] [B "b"]\n% 1. e4\n', [B]],
    "no tags": [[b"1. e4 *"], b" ", [b"1.d4 0-1"], b"\n", [b"g1f3 g8f6"]],
    "no result": [[UNFINISHED + b"\n"], [A]],
    "blank lines": [[b'[Event "a"]\n\n[Site "s"]\n\n\n1. e4\n\ne5 *']],
    "tags only": [[b'[Event "a"]\n \n'], [B]],
    "repeated tag without a blank line": [[b'[Event "z"]\n' + A]],
    "results that do not count": [[b'[A "1-0"] 1. e4 {1-0} (1. d4 *) ; 0-1\n% *\ne5 1/2-1/2']],
    "result after mate sign": [[b"1. f3 e5 2. g4 Qh4#0-1"], b"\n", [A]],
    "unclosed comment": [[UNFINISHED + b" {oops *\n\n"], [A], b"\n", [B]],
    "unclosed variation": [[UNFINISHED + b" (1. d4 *\n\n"], [A]],
    "unclosed tag": [[b'[Event "a\n\n1. e4 *'], b"\n", [B]],
    "wrapped tag": [[b'[Event "a *\nb"]\n1. e4 *']],
    "comment that quotes tags": [[UNFINISHED + b' {see\n\n[Event "x"]\n1. e4 *} e5 *']],
    "joined files": [BOM, [A], BOM, [UNFINISHED], BOM, [b"1. e4 {oops"], BOM, [B]],
}


@pytest.mark.parametrize("newline", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("case", CASES)
def test_finds_the_games_and_restarts_after_any(case: str, newline: bytes) -> None:
    data = b""
    expected = []
    for piece in CASES[case]:
        start = len(data)
        data += (piece[0] if isinstance(piece, list) else piece).replace(b"\n", newline)
        if isinstance(piece, list):
            expected.append((start, len(data)))
    assert list(split(data)) == expected
    for done, (_, end) in enumerate(expected, start=1):
        assert list(split(data, end)) == expected[done:]

"""Reads one game's tags and main line. It knows PGN's spelling, but not the rules of chess."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from heatmap.text import decode, one_line

NULL_MOVE = "--"
_MAX_TAG_CHARACTERS = 200

_SKIPPED = rb"[\x00-\x20]+ | \{[^}]*\} | ;[^\r\n]* | (?<![^\r\n])%[^\r\n]*"
_TAG = re.compile(
    _SKIPPED
    + rb"""
    | \[ [ \t]* (?P<name>[\w-]+) [ \t]* "
      (?: (?P<value> (?: [^\r\n] | (?>\r\n|\r|\n) (?![ \t]*[\r\n\[]) ){0,65535}? ) " [ \t]* \]
        | (?P<unclosed> [^\r\n]* ) )
    """,
    re.VERBOSE,
)
_TOKEN = re.compile(_SKIPPED + rb"| (?P<word> [(){*] | \$?[^\x00-\x20(){;*$]+ | \$ )", re.VERBOSE)
_WORD = re.compile(
    r"""
    (?: \$\d+ | [1-9]\d*$ | \d*\.+ )?            # A NAG or a move number.
    (?: (?P<null> -- | Z0 )
      | (?P<move> [O0]-[O0](?:-[O0])? | [NBRQK]?[a-h]?[1-8]?[-x]?[a-h][1-8](?:=?[NBRQnbrq])? )
    )?
    (?: [+\#]? e\.?p\.? )?
    (?: -{0,2} [+\#!?=/~] [-+\#!?=/~]* )?        # Check marks and evaluation signs.
    (?P<result> (?<!\w) (?: 1-0 | 0-1 | 1/2-1/2 ) | \* )?
    """,
    re.VERBOSE | re.ASCII,
)


class BadGameError(Exception):
    """The game cannot be played; the message says why."""


@dataclass(frozen=True)
class Game:
    tags: dict[str, str]  # Names are in lower case.
    movetext: bytes

    def tag(self, name: str) -> str:
        """Returns nothing for a tag that is absent or holds PGN's mark for "unknown"."""
        value = self.tags.get(name, "")
        return value if value.strip("?.-* ") else ""


def read_game(raw: bytes) -> Game:
    """Never fails. An unclosed last tag stays in the movetext, where it is an error."""
    tags: dict[str, str] = {}
    position = 0
    unclosed_at: int | None = None
    while match := _TAG.match(raw, position):
        if match["name"]:
            closed = match["value"] is not None
            unclosed_at = None if closed else position
            value = decode(match["value"] if closed else match["unclosed"].rstrip(b'"] \t'))
            value = re.sub(r'\\(["\\])', r"\1", value)
            tags[match["name"].decode().lower()] = one_line(value, _MAX_TAG_CHARACTERS)
        position = match.end()
    return Game(tags, raw[position if unclosed_at is None else unclosed_at :])


def main_line(movetext: bytes) -> Iterator[str]:
    """Yields bare moves, then raises BadGameError at the first thing that is not PGN."""
    depth = 0
    for token in _TOKEN.finditer(movetext):
        word = token["word"]
        if word == b"{":
            raise BadGameError("unclosed comment")
        if word == b"(":
            depth += 1
        elif word == b")" and depth:
            depth -= 1
        elif word and not depth:
            match = _WORD.fullmatch(word.decode("latin-1"))
            if not match:
                what = "tag" if word.startswith(b"[") else "move"
                hint = "" if word.isascii() else " (not ASCII)"
                raise BadGameError(f"unreadable {what} {one_line(decode(word), 40)}{hint}")
            if match["null"]:
                yield NULL_MOVE
            elif match["move"]:
                yield match["move"].replace("0", "O")
            if match["result"]:
                return
    if depth:
        raise BadGameError("unclosed variation")

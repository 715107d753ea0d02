"""Finds the games in a PGN file: the oracle for the job's streaming source.

The only state between two games is a byte offset, so a reader may restart at the end of any
game. Every byte is read through `Splitter.at`, never more than a few times LOOKAHEAD beyond a
cursor that only moves forward, so a port can work over a sliding window.
"""

from collections.abc import Iterator

LOOKAHEAD = 65536  # How far a tag, or a comment that quotes tags, may look for its end.
MAX_TAG_NAMES = 256  # How many of one game's tag names are remembered.
MAX_WORD = 64  # The longest tag name, move number or move that is recognised.

END = -1
BOM = b"\xef\xbb\xbf"
CR, LF = b"\r\n"
RESULTS = (b"1-0", b"0-1", b"1/2-1/2")


def is_one_of(byte: int, choices: bytes) -> bool:
    return byte != END and byte in choices


def is_space(byte: int) -> bool:
    """Counts control characters too: old files end in Ctrl-Z or NUL padding."""
    return 0 <= byte <= ord(" ")


def is_digit(byte: int) -> bool:
    return ord("0") <= byte <= ord("9")


def is_name(byte: int) -> bool:
    return is_digit(byte) or ord("a") <= (byte | 0x20) <= ord("z") or is_one_of(byte, b"_-")


class Splitter:
    """Methods named `*_end` return the offset just past the thing that starts at `pos`."""

    def __init__(self, data: bytes) -> None:
        self._data = data

    def at(self, pos: int) -> int:
        return self._data[pos] if pos < len(self._data) else END

    def matches(self, pos: int, text: bytes) -> bool:
        return all(self.at(pos + i) == byte for i, byte in enumerate(text))

    def run_end(self, pos: int, choices: bytes) -> int:
        limit = pos + MAX_WORD
        while pos < limit and is_one_of(self.at(pos), choices):
            pos += 1
        return pos

    def line_end(self, pos: int) -> int:
        """Stops before the line break."""
        while self.at(pos) not in (END, CR, LF):
            pos += 1
        return pos

    def is_line_break(self, pos: int) -> bool:
        """True once per break: for CRLF, at the LF."""
        return self.at(pos) == LF or (self.at(pos) == CR and self.at(pos + 1) != LF)

    def tag_name(self, pos: int) -> bytes:
        """Returns the name if `[Name "` starts here, and otherwise nothing."""
        if self.at(pos) != ord("["):
            return b""
        pos = self.run_end(pos + 1, b" \t")
        name = bytearray()
        while len(name) < MAX_WORD and is_name(self.at(pos)):
            name.append(self.at(pos))
            pos += 1
        return bytes(name) if self.at(self.run_end(pos, b" \t")) == ord('"') else b""

    def tag_end(self, pos: int) -> int:
        """A value may wrap, but not onto a blank line or one that opens with `[`.

        A tag that is never closed ends with its first line.
        """
        while self.at(pos) != ord('"'):
            pos += 1
        for ahead in range(pos + 1, pos + LOOKAHEAD):
            if self.at(ahead) == END:
                break
            if self.at(ahead) == ord('"'):
                after = self.run_end(ahead + 1, b" \t")
                if self.at(after) == ord("]"):
                    return after + 1
            elif self.is_line_break(ahead):
                after = self.run_end(ahead + 1, b" \t")
                if is_one_of(self.at(after), b"\r\n["):
                    break
        return self.line_end(pos)

    def comment_end(self, pos: int) -> tuple[int, bool]:
        """Also returns whether the comment was closed.

        A line that opens with a tag is either quoted by the comment or the start of the next
        game. It is quoted if the next brace is a closing one.
        """
        line_start = False
        while self.at(pos) not in (END, ord("}")):
            if self.matches(pos, BOM) and self.tag_name(pos + len(BOM)):
                return pos, False
            if line_start and self.tag_name(pos):
                for ahead in range(pos, pos + LOOKAHEAD):
                    if self.at(ahead) == ord("}"):
                        return ahead + 1, True
                    if self.at(ahead) in (END, ord("{")):
                        break
                return pos, False
            line_start = self.at(pos) in (CR, LF) or (line_start and is_space(self.at(pos)))
            pos += 1
        return (pos, False) if self.at(pos) == END else (pos + 1, True)

    def result_end(self, pos: int) -> int:
        """Returns `pos` if no result starts here."""
        if self.at(pos) == ord("*"):
            return pos + 1
        for result in RESULTS:
            if self.matches(pos, result) and not is_name(self.at(pos + len(result))):
                return pos + len(result)
        return pos

    def move_end(self, pos: int) -> int:
        """Returns `pos` unless the word here looks like a move, legal or not."""
        plausible = any(self.matches(pos, text) for text in (b"O-O", b"0-0", b"Z0"))
        end = pos
        while end < pos + MAX_WORD and (is_name(self.at(end)) or is_one_of(self.at(end), b"=+#!?")):
            plausible |= is_one_of(self.at(end), b"abcdefgh") and is_digit(self.at(end + 1))
            end += 1
        return end if plausible or (end == pos + 2 and self.matches(pos, b"--")) else pos

    def opens_movetext(self, pos: int) -> bool:
        """Tells a game without tags from prose.

        It opens with a move number and a move, or with a move and then another move, a comment,
        a result or the end of the file.
        """
        digits = self.run_end(pos, b"0123456789")
        if digits > pos:
            move = self.run_end(digits, b". \t\r\n")
            return move > digits and (self.move_end(move) > move or self.at(move) == ord("{"))
        first = self.move_end(pos)
        second = self.run_end(first, b" \t\r\n")
        return first > pos and (
            self.move_end(second) > second
            or self.result_end(second) > second
            or self.at(second) in (END, ord("{"))
        )

    def prose_end(self, pos: int) -> int:
        """Prose runs to the end of its line, a BOM, or two tags in a row."""
        while self.at(pos) not in (END, CR, LF) and not self.matches(pos, BOM):
            if not self.tag_name(pos):
                pos += 1
                continue
            end = self.tag_end(pos)
            if self.tag_name(self.run_end(end, b" \t\r\n")):
                break
            pos = end
        return pos

    def game_start(self, pos: int) -> int:
        """Skips what lies between games. Returns the end of the file if no game is left."""
        while (byte := self.at(pos)) != END:
            if is_space(byte):
                pos += 1
            elif self.matches(pos, BOM):
                pos += len(BOM)
            elif self.tag_name(pos) or self.opens_movetext(pos):
                break
            elif byte == ord("{"):
                pos, _ = self.comment_end(pos)
            elif is_one_of(byte, b";%"):
                pos = self.line_end(pos)
            else:
                pos = self.prose_end(pos)
        return pos

    def game_end(self, pos: int) -> int:
        names: set[bytes] = set()
        has_moves = False
        depth = 0  # Open variations.
        breaks = 0  # Line breaks since the last visible byte; two make a blank line.
        previous = LF
        # A BOM starts another file, which was appended to this one.
        while (byte := self.at(pos)) != END and not self.matches(pos, BOM):
            if is_space(byte):
                breaks += self.is_line_break(pos)
                pos += 1
                previous = byte
                continue
            if name := self.tag_name(pos):
                if has_moves or (breaks >= 2 and name in names):
                    break
                if len(names) < MAX_TAG_NAMES:
                    names.add(name)
                pos = self.tag_end(pos)
            elif byte == ord("{"):
                pos, closed = self.comment_end(pos)
                if not closed:
                    break
            elif byte == ord(";") or (byte == ord("%") and previous in (CR, LF)):
                pos = self.line_end(pos)
            else:
                if depth == 0 and (byte == ord("*") or not is_name(previous)):
                    end = self.result_end(pos)
                    if end > pos:
                        return end
                if byte == ord("("):
                    depth += 1
                elif byte == ord(")") and depth > 0:
                    depth -= 1
                has_moves = True
                pos += 1
            breaks = 0
            previous = byte
        return pos


def split(data: bytes, offset: int = 0) -> Iterator[tuple[int, int]]:
    """Yields each game's half-open byte range. `offset` is 0 or the end of an earlier game."""
    splitter = Splitter(data)
    while splitter.at(start := splitter.game_start(offset)) != END:
        offset = splitter.game_end(start)
        yield start, offset

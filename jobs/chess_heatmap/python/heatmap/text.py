"""Turns bytes of unknown encoding into text that is safe to show on one line."""

import unicodedata


def decode(raw: bytes) -> str:
    """Tries Windows-1252 before Latin-1: it differs only by letters in place of control codes."""
    for encoding in ("utf-8", "cp1252"):
        try:
            return raw.decode(encoding)
        except UnicodeDecodeError:
            continue
    return raw.decode("latin-1")


def one_line(text: str, limit: int) -> str:
    """Drops control characters, collapses white space and cuts to `limit` characters."""
    line = " ".join(text.split())
    line = "".join(c for c in unicodedata.normalize("NFC", line) if c.isprintable())
    return line if len(line) <= limit else line[: limit - 1] + "…"

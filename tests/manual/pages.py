"""The manual's pages, and the fenced blocks in them."""

import re

from e2e.harness import REPOSITORY

PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in (REPOSITORY / "docs").glob("*.md"))]
_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


def read(page):
    return (REPOSITORY / page).read_text()


def blocks(page):
    """The language and the text of each block."""
    return _BLOCK.findall(read(page))


def prose(page):
    return _BLOCK.sub("", read(page))

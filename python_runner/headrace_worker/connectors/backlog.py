"""Asks a user's source for its backlog now and then, and counts down in between."""

from __future__ import annotations

import copy
import math
import operator
import sys
from dataclasses import dataclass
from time import monotonic
from typing import Any

from headrace._connector import Source
from headrace_worker.pipeline import blame

# The rest after a count, in multiples of its time for each split, so that reading is not held up.
REST = 20
MOST_ITEMS = 2**63 - 1


@dataclass
class _Count:
    items: int | None = None
    due: float = -math.inf


class Backlog:
    def __init__(self, source: Source[Any]) -> None:
        self._source = source
        self._can_tell = type(source).backlog is not Source.backlog
        self._counts: dict[str, _Count] = {}
        self._has_complained = False

    def after(self, split: str, position: Any, yielded: int) -> int | None:
        """The items that follow a yield of so many."""
        if not self._can_tell:
            return None
        count, now = self._counts.setdefault(split, _Count()), monotonic()
        if now >= count.due:
            count.items = self._ask(split, position)
            count.due = now + max(1, REST * (monotonic() - now) * len(self._counts))
        elif count.items:
            count.items = max(count.items - yielded, 0)
        return count.items

    def _ask(self, split: str, position: Any) -> int | None:
        try:
            items = self._source.backlog(split, copy.deepcopy(position))
            return None if items is None else min(max(operator.index(items), 0), MOST_ITEMS)
        except (Exception, SystemExit) as error:
            if not self._has_complained:
                self._has_complained = True
                print(
                    "The source's backlog is not known:", blame.error_text(error), file=sys.stderr
                )
            return None

"""Keeps a generator for each split of an `hr.Source`, and starts it over whenever in doubt."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from headrace._connector import Source
from headrace_worker.connectors import arrow_columns
from headrace_worker.connectors.backlog import Backlog
from headrace_worker.errors import ContractError
from headrace_worker.pipeline import frames
from headrace_worker.pipeline.codec import Codec
from headrace_worker.pipeline.wire import NUMBER_FORMATS, Layout, Message, Ragged

MAX_SPLITS = 4096


class BuiltInSource(Source[Any]):
    """One of Headrace's own, which may have any number of splits."""

    def remarks(self) -> Message:
        """On what it has just yielded: fields of the reply, such as `left_bytes`."""
        raise NotImplementedError


@dataclass
class _Reading:
    yields: Iterator[Any]
    awaits: tuple[str, int]  # The request that it may answer next: a reader's, and its number.


class SourceServer:
    def __init__(self, make: Callable[[], Source[Any]], layout: Layout, item: Message) -> None:
        self.codec = Codec()
        self._source = make()
        self.retry_on = self._source.retry_on or ()
        self._layout = layout
        self._fields = item["parts"] if layout.spread else []
        self._readings: dict[str, _Reading] = {}
        self._acknowledges = type(self._source).acknowledge is not Source.acknowledge
        self._backlog = Backlog(self._source)

    def answer(self, request: Message, _columns: list[Any]) -> list[Any]:
        """The reply, and then the items: as the layout's columns, or as encoded values."""
        if request["action"] == "splits":
            return self._with_items({"splits": checked_splits(self._source)}, [])
        split, saved = request["split"], request["position"]
        position = saved and self.codec.decode([saved])[0]
        if request["action"] == "acknowledge":
            if position is not None:
                self._source.acknowledge(split, position)
            return self._with_items({}, [])
        reading = self._readings.pop(split, None)
        if reading is None or reading.awaits != (request["reader"], request["number"]):
            _close(reading)
            # It gets a copy of the position, which it may change.
            reading = _Reading(
                checked_read(self._source, split, self.codec.copy(position)), ("", 0)
            )
        for pair in reading.yields:
            reading.awaits = (request["reader"], request["number"] + 1)
            self._readings[split] = reading
            return self._yielded(split, position, pair)
        return self._with_items({"end": True}, [])

    def close(self) -> None:
        for reading in self._readings.values():
            _close(reading)

    def _yielded(self, split: str, before: Any, pair: Any) -> list[Any]:
        items, position = checked_yield(self._source, before, pair)
        reply = {
            "position": encoded_position(self.codec, position),
            "repeats": self._source.repeats,
            "acknowledges": self._acknowledges,
            # For a dead letter: where the items are, and the number of the first.
            "place": f"the split {split!r}, after the position {before!r:.200}, item ",
            "first": 1,
        }
        if isinstance(self._source, BuiltInSource):
            reply |= self._source.remarks()
        elif (left := self._backlog.after(split, position, len(items))) is not None:
            reply["left_items"] = left
        return self._with_items(reply, items)

    def _with_items(self, reply: Message, items: frames.Frame | list[Any]) -> list[Any]:
        if isinstance(items, frames.Arrow):
            table = arrow_columns.in_microseconds(items.frame)
            columns = arrow_columns.as_declared(table, self._fields, self.codec)
            if columns:
                return [reply, Ragged(1, len(table), columns), [[]]]
            items = table.to_pylist(maps_as_pydicts="lossy")
        elif isinstance(items, frames.Frame):
            items = items.items()
        none = [b"" if kind in NUMBER_FORMATS else [] for kind in self._layout.kinds]
        return [reply, Ragged(1, 0, none), [self.codec.encode(items)]]


def checked_splits(source: Source[Any]) -> list[str]:
    given = source.splits()
    splits = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else []
    is_valid = all(type(name) is str for name in splits) and len(set(splits)) == len(splits)
    is_few = len(splits) <= MAX_SPLITS or isinstance(source, BuiltInSource)
    if not (splits and is_valid and is_few):
        raise ContractError(
            f"a source has a list of 1 to {MAX_SPLITS} splits, each with a str of its own as its "
            f"name, and not {splits or given!r:.200}"
        )
    return splits


def checked_read(source: Source[Any], split: str, position: Any) -> Iterator[Any]:
    yields = source.read(split, position)
    if not isinstance(yields, Iterable):
        raise ContractError(
            f"a source's read is a plain `def` that yields, and this one returned {yields!r:.200}"
        )
    return iter(yields)


def checked_yield(
    source: Source[Any], before: Any, pair: Any
) -> tuple[frames.Frame | list[Any], Any]:
    """The items, and the position after them. `before` is the position of the yield before."""
    if type(pair) is not tuple or len(pair) != 2 or isinstance(pair[0], str | bytes | None):
        raise ContractError(
            f"a source's read yields (a list of items, a position), and not {pair!r:.200}"
        )
    try:
        items, position = frames.result_of(pair[0]), pair[1]
    except ContractError as error:
        raise ContractError(
            f"a source's read yields a list of items or a frame, and not {pair[0]!r:.200}: {error}"
        ) from None
    if position is None and len(items) and source.repeats:
        raise ContractError(
            "a source's read yielded items with the position None, so a crash would repeat them: "
            "yield where to go on from, or set repeats = False"
        )
    return items, before if position is None else position


def encoded_position(codec: Codec, position: Any) -> bytes | None:
    try:
        return None if position is None else codec.encode([position])[0]
    except Exception as error:
        raise ContractError(
            f"a commit cannot store the position {position!r:.200} ({error}): yield plain values"
        ) from None


def _close(reading: _Reading | None) -> None:
    if reading and hasattr(reading.yields, "close"):
        with suppress(Exception):  # Its connection may be gone.
            reading.yields.close()

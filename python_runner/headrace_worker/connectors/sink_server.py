"""Keeps an open copy of an `hr.Sink` for each writer, and replaces one that has raised."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from headrace._connector import Load, Sink, SinkContext
from headrace_worker.errors import ContractError
from headrace_worker.pipeline import blame, frames
from headrace_worker.pipeline.batch import Batch, WireTable
from headrace_worker.pipeline.codec import Codec
from headrace_worker.pipeline.wire import Layout, Message


def checked_sink(sink: Sink[Any]) -> Sink[Any]:
    if sink.format not in (formats := ("list", *frames.FORMATS)):
        raise ContractError(
            f"a sink's format is one of {', '.join(formats)}, and not {sink.format!r}"
        )
    return sink


class SinkServer:
    def __init__(self, make: Callable[[], Sink[Any]], layout: Layout, item: Message) -> None:
        self.codec = Codec(prints=False)
        self.retry_on = checked_sink(make()).retry_on or ()
        self._make = make
        self._layout = layout
        fields = item["parts"] if layout.is_record else [item | {"name": frames.VALUE}]
        self._kinds = {
            field["name"]: frames.NULLABLE
            if field["kind"] == "INTEGER" and field["optional"]
            else field["kind"]
            for field in fields
        }
        self._sinks: dict[str, Sink[Any]] = {}
        self._replaced: set[str] = set()  # Writers with a new copy that has yet to publish.

    def answer(self, request: Message, columns: list[Any]) -> list[Any]:
        writer, details = request["writer"], request["details"]
        if writer not in self._sinks and request["action"] != "open":
            self._replaced.add(writer)
        sink = self._sinks.pop(writer) if writer in self._sinks else self._opened(writer)
        sink.context._refused = []
        reply: Message = {}
        try:
            if request["action"] == "prepare":
                _lengths, *fields = columns[0]
                reply = self._prepare(sink, WireTable(self._layout, fields), details)
            elif request["action"] == "publish":
                [data] = self.codec.decode([details["data"]])
                # The copy before this one may have died or raised with this very load.
                recovered = details["recovered"] or writer in self._replaced
                self._replaced.discard(writer)
                sink.publish(Load(details["writer"], details["number"], data, recovered))
        except BaseException:
            with suppress(Exception):  # Its connection may be gone.
                sink.close()
            raise
        self._sinks[writer] = sink
        refused = [blame.item_text(part) for pair in sink.context._refused for part in pair]
        return [reply | {"refused": refused}]

    def close(self) -> None:
        for sink in self._sinks.values():
            sink.close()

    def _opened(self, writer: str) -> Sink[Any]:
        sink = self._make()
        sink.context = SinkContext(writer)
        sink.open()
        return sink

    def _prepare(self, sink: Sink[Any], table: WireTable, details: Message) -> Message:
        context, saved = sink.context, details["position"]
        context.position = self.codec.decode([saved])[0] if saved else None
        context.last = details["last"]
        if details["parts"] is None:
            items = frames.in_format(
                Batch(range(len(table)), table=table), sink.format, self._kinds
            )
        else:  # Each says where its run of the rows goes, and how long that is.
            items, begin = [], 0
            for *place, rows in details["parts"]:
                items.append((*place, table.take(range(begin, begin + rows))))
                begin += rows
        results = {"load": sink.prepare(items), "position": context.position}
        return {
            name: self.codec.encode([value])[0]
            for name, value in results.items()
            if value is not None
        }

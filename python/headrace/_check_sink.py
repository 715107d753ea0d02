"""Checks a sink through crashes."""

from __future__ import annotations

import os
import pickle
import sys
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from types import FrameType
from typing import Any, TypeVar

from headrace import _engine, _shipping
from headrace._connector import Load, Sink, SinkContext
from headrace._crashing_worker import CrashingWorker, first_few, text_of

T = TypeVar("T")
# A file, a line's number, and which visit of that line within one call.
Line = tuple[str, int, int]


def check_sink(
    sink: Sink[T],
    items: Iterable[T],
    read_back: Callable[[], Iterable[Any]],
    *,
    reset: Callable[[], object] | None = None,
    exactly_once: bool = True,
) -> None:
    """Raises AssertionError if a crash would make the sink lose or repeat items or rejections.

    `read_back` gives all items that a reader of the target sees, in any order. The items are
    written once for each crash, so a target that does not append them again needs `reset`, which
    empties it. With `exactly_once=False`, an item may arrive twice.
    """
    __tracebackhide__ = True
    listed = list(items)
    if len(listed) < 4:
        raise ValueError("check_sink needs 4 items or more, to make several loads of them")
    with CrashingWorker(sink, _SinkCopy) as worker:
        _SinkCheck(worker, listed, read_back, reset, exactly_once).run(sink.single_writer)


class _SinkCopy:
    def __init__(self, pickled: bytes) -> None:
        self._pickled = pickled
        self._codec = _engine.codec(prints=False)
        self._sinks: dict[str, Sink[Any]] = {}
        self._lines: dict[tuple[str, Line], None] = {}

    def prepare(
        self, writer: str, items: list[bytes], position: bytes | None, last: bool, dies: Line | None
    ) -> tuple[bytes | None, bytes | None, list[str]]:
        sink = self._sink(writer)
        sink.context.position = position and self._codec.decode([position])[0]
        sink.context.last = last
        given = self._codec.decode(items)
        if sink.format != "list":
            batch = _engine.worker_module("batch").Batch(range(len(given)), given)
            given = _engine.worker_module("frames").in_format(batch, sink.format, {})
        with self._traced(sink, "prepare", dies):
            results = sink.prepare(given), sink.context.position
        data, position = (None if r is None else self._codec.encode([r])[0] for r in results)
        return data, position, self._refused(sink)

    def publish(self, writer: str, load: Load, recovered: bool, dies: Line | None) -> list[str]:
        sink = self._sink(writer)
        load = Load(load.writer, load.number, self._codec.decode([load.data])[0], recovered)
        with self._traced(sink, "publish", dies):
            sink.publish(load)
        return self._refused(sink)

    def close(self) -> list[tuple[str, Line]]:
        """Returns the lines that each method has run."""
        for sink in self._sinks.values():
            sink.close()
        return list(self._lines)

    def _sink(self, writer: str) -> Sink[Any]:
        if writer not in self._sinks:
            sink = self._sinks[writer] = pickle.loads(self._pickled)
            sys.modules["headrace_worker.connectors.sink_server"].checked_sink(sink)
            sink.context = SinkContext(writer)
            sink.open()
        self._sinks[writer].context._refused = []
        return self._sinks[writer]

    @staticmethod
    def _refused(sink: Sink[Any]) -> list[str]:
        return [text_of(item) for item, _ in sink.context._refused]

    @contextmanager
    def _traced(self, sink: Sink[Any], method: str, dies: Line | None) -> Iterator[None]:
        """Follows the user's own code. Of a loop, only the first two rounds are noted."""
        visits: Counter[tuple[str, int]] = Counter()
        code = getattr(getattr(sink, method), "__code__", None)
        home = code.co_filename if code and code is not Sink.prepare.__code__ else None
        is_own: dict[str, bool] = {}

        def trace(frame: FrameType, event: str, _argument: Any) -> Any:
            file = frame.f_code.co_filename
            if file not in is_own:
                is_own[file] = file == home or (file[:1] != "<" and _shipping._is_users(file))
            if event == "line":
                visits[file, frame.f_lineno] += 1
                line = (file, frame.f_lineno, visits[file, frame.f_lineno])
                if line == dies:
                    os._exit(1)
                if line[2] <= 2:
                    self._lines[method, line] = None
            return trace if is_own[file] else None

        sys.settrace(trace)
        try:
            yield
        finally:
            sys.settrace(None)


class _Writer:
    """What the engine keeps for one slot of a sink."""

    FIRST_NUMBER = 1_800_000_000_000_000  # The engine's start at the time, in microseconds.

    def __init__(self, worker: CrashingWorker) -> None:
        self.worker = worker
        self.rename()
        self.number = self.FIRST_NUMBER
        self.position: bytes | None = None
        # Of each committed prepare, and of each load's latest publish.
        self.refused: dict[tuple[str, int], list[str]] = {}

    def rename(self) -> None:
        self.name = f"headrace.{uuid.uuid4().hex}-0"

    def prepare(self, items: list[Any], dies: Line | None = None, *, last: bool = False) -> Any:
        encoded = self.worker.codec.encode(items)
        arguments = (self.name, encoded, self.position, last, dies)
        return self.worker.call("prepare", *arguments, may_die=bool(dies))

    def commit(self, items: list[Any], *, last: bool = False) -> Load | None:
        if not items and self.position is None:
            return None
        self.number += 7
        data, self.position, self.refused["prepare", self.number] = self.prepare(items, last=last)
        return None if data is None else Load(self.name, self.number, data)

    def publish(self, load: Load | None, dies: Line | None = None, *, again: bool = False) -> None:
        if load:
            refused = self.worker.call("publish", self.name, load, again, dies, may_die=bool(dies))
            self.refused["publish", load.number] = refused or []

    def write(self, items: list[Any]) -> Load | None:
        self.publish(load := self.commit(items))
        return load

    def end(self) -> list[str]:
        """Returns all that was rejected."""
        self.publish(self.commit([], last=True))
        return [text for texts in self.refused.values() for text in texts]


@dataclass
class _SinkCheck:
    worker: CrashingWorker
    items: list[Any]
    read_back: Callable[[], Iterable[Any]]
    reset: Callable[[], object] | None
    exactly_once: bool

    HIDE = "Let prepare only return the items, or put them where no reader looks until publish"
    CARRY = (
        "Another process may publish the load, so let prepare return all that publish needs, and "
        "keep none of it in self"
    )
    ONCE = (
        "Store load.writer and load.number in the same transaction as the items, and skip a load "
        "that is there already"
    )
    OWNER = "Know a load by load.writer and load.number together, and not by context.writer"
    REPEAT = (
        "Dead letters of a publish are lost in a crash, so store them with the load, and call "
        "context.reject again when the load comes again"
    )

    def run(self, single_writer: bool) -> None:
        half = len(self.items) // 2
        self._parts = [self.items[:half], self.items[half:]]
        self._expected: tuple[Counter[str], Counter[str]] | None = None
        mend = (
            "Let publish write each item that is not rejected, and read_back give them as they "
            "were written"
        )
        lines = self._round("with no crash", mend, self._each(self._unseen_until_published))
        mend = (
            f"{self.OWNER}. If the target replaces or refuses equal items, give check_sink reset="
        )
        self._round("in a second job with no crash", mend, self._each(_Writer.write))
        if not single_writer:
            self._round("with two writers and no crash", self.OWNER, self._two_writers)
        mend = (
            "A load that was not committed is never published, and its items come again in others"
        )
        self._round(
            "after a crash between prepare and the commit",
            f"{mend}. {self.HIDE}",
            self._each(self._before_commit),
        )
        for when, mend, is_published, renames in [
            ("a crash between the commit and publish", self.CARRY, False, False),
            ("a crash that followed publish", self.ONCE, True, False),
            ("a new job's writer recovered an unpublished load", self.OWNER, False, True),
            ("a new job's writer recovered a published load", self.OWNER, True, True),
        ]:
            step = partial(self._after_commit, is_published, renames)
            self._round(f"after {when}", mend, self._each(step))
        mend = "Skip every load up to the writer's highest number, and not only the last one"
        self._round("after a job started from an old snapshot", mend, self._old_snapshot)
        for method, line in lines:
            visit = ", as it was reached again" if line[2] > 1 else ""
            when = f"after its process died in {method}, before {line[0]}, line {line[1]}{visit}"
            if method == "prepare":
                mend = f"Let prepare cope with what an unfinished one left. {self.HIDE}"
                self._round(when, mend, self._each(partial(self._dies_in_prepare, line)))
            else:
                self._round(when, self.ONCE, self._each(partial(self._dies_in_publish, line)))

    def _visible(self) -> Counter[str]:
        return Counter(map(text_of, self.read_back()))

    def _round(self, when: str, mend: str, job: Callable[[], list[str]]) -> Any:
        """Has a new job write all the items. Returns the lines that its last process ran."""
        worker = self.worker
        worker.when, worker.mend = when, mend
        if self.reset:
            self.reset()
        before = self._visible()
        refused = Counter(job())
        lines = worker.call("close")
        worker.crash()
        after = self._visible()
        if not self._expected:
            # A rejected item may be in another form, so only their number is known.
            given = Counter(map(text_of, self.items))
            absent = given - (after - before)
            self._expected = given - absent if absent.total() <= refused.total() else given, refused
        written, rejected = self._expected
        extra = after - before - written
        faults = {
            "items are lost": list((before + written - after).elements()),
            "items are repeated": [item for item in extra if item in written and self.exactly_once],
            "read_back has what was not written": [item for item in extra if item not in written],
        }
        if found := [f"{fault}: {first_few(items)}" for fault, items in faults.items() if items]:
            raise worker.broken("; ".join(found))
        if refused != rejected:
            raise worker.broken(
                f"it rejected {first_few(refused.elements())}, and with no crash "
                f"{first_few(rejected.elements())}",
                self.REPEAT,
            )
        return lines

    def _each(self, step: Callable[[_Writer, list[Any]], object]) -> Callable[[], list[str]]:
        def job() -> list[str]:
            writer = _Writer(self.worker)
            for part in self._parts:
                step(writer, part)
            return writer.end()

        return job

    def _unseen_until_published(self, writer: _Writer, items: list[Any]) -> None:
        before = self._visible()
        load = writer.commit(items)
        if self.exactly_once and (early := self._visible() - before):
            what = f"items are visible before their commit: {first_few(early.elements())}"
            raise self.worker.broken(what, self.HIDE, when="after prepare")
        writer.publish(load)

    def _two_writers(self) -> list[str]:
        writers = [_Writer(self.worker) for _ in self._parts]
        loads = [writer.commit(part) for writer, part in zip(writers, self._parts, strict=True)]
        for writer, load in zip(writers, loads, strict=True):
            writer.publish(load)
        return [text for writer in writers for text in writer.end()]

    def _before_commit(self, writer: _Writer, items: list[Any]) -> None:
        writer.prepare(items)
        self.worker.crash()
        writer.write(items[:1])
        writer.write(items[1:])

    def _after_commit(
        self, is_published: bool, renames: bool, writer: _Writer, items: list[Any]
    ) -> None:
        load = writer.write(items) if is_published else writer.commit(items)
        self.worker.crash()
        if renames:
            writer.rename()
        writer.publish(load, again=True)

    def _old_snapshot(self) -> list[str]:
        writer = _Writer(self.worker)
        old, _ = map(writer.write, self._parts)
        writer.end()
        self.worker.crash()
        writer.rename()
        writer.publish(old, again=True)
        return writer.end()

    def _dies_in_prepare(self, line: Line, writer: _Writer, items: list[Any]) -> None:
        writer.prepare(items, line)
        self.worker.crash()
        writer.write(items)

    def _dies_in_publish(self, line: Line, writer: _Writer, items: list[Any]) -> None:
        load = writer.commit(items)
        writer.publish(load, line)
        self.worker.crash()
        writer.publish(load, again=True)

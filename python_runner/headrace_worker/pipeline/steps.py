"""The stateless functions of a pipeline, each as a step from one batch to the next.

A step is a coroutine, so that one body serves `def` and `async def`. It deals with the exceptions
of its own items, so no step before it runs twice.
"""

from __future__ import annotations

import functools
import pickle
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import chain, compress
from typing import Any, NamedTuple

from headrace import _handlers
from headrace_worker import errors
from headrace_worker.errors import ContractError
from headrace_worker.functions import Function
from headrace_worker.pipeline import blame
from headrace_worker.pipeline.batch import Batch
from headrace_worker.pipeline.codec import IMMUTABLE, Codec
from headrace_worker.pipeline.purity import only_reads
from headrace_worker.pipeline.wire import Message

ITEM_FAULTS = (Exception, SystemExit)
# Bad items in a row, before and after a step has shown that it can succeed.
FAILURE_BUDGETS = (1000, 10_000)


class Failure(NamedTuple):
    """After its row, as kFailureLists in engine/pipeline/fused.h."""

    row: int
    step: int
    item: str
    error: str
    # A replay starts from the row's item at that place, or else from the value, if there is one.
    place: int = -1
    value: bytes = b""


class Run:
    """One call's way through the steps."""

    def __init__(self, rows: int, *, can_stop: bool) -> None:
        self.failures: list[Failure] = []
        self.is_replay = False
        self.has_input = True  # Otherwise its items are dead letters of a later step.
        # The rows from here on are left to a later call, perhaps for an outage.
        self.end = rows
        self.outage: BaseException | None = None
        self.panes: Sequence[int] = ()
        # The row of each origin, where a keyed step has numbered its results afresh.
        self.rows_of: list[int] | None = None
        self.times: Sequence[int] = ()  # Of those.
        self._can_stop = can_stop

    def row_of(self, origin: int) -> int:
        return origin if self.rows_of is None else self.rows_of[origin]

    def stamp_of(self, origin: int) -> bytes:
        """What comes before a dead letter's value."""
        return self.times[origin].to_bytes(8, "little", signed=True) if self.times else b""

    def wait_at(self, row: int, outage: BaseException) -> None:
        if row < self.end:
            self.end, self.outage = row if self._can_stop else 0, outage

    def stop_after(self, row: int) -> None:
        if self._can_stop and row < self.end:
            self.end, self.outage = row + 1, None


class Step:
    passes = False  # Its items go on as they came.
    changes_items = False  # It may, before it fails.

    def __init__(self, index: int, message: Message, payload: dict[str, Any], codec: Codec) -> None:
        self.index = index
        self.name: str = message["name"]
        self.payload = payload
        self.codec = codec
        self.retries: int = message.get("retries", 0)
        self.functions: list[Function] = []
        # The chain sets these: whether its dead letters are the call's rows, and whether those go
        # on as they came.
        self.takes_rows = False
        self.call_passes = False
        self._keeps_dead_letters = bool(message.get("keeps_dead_letters"))
        self._max_failures: int | None = message.get("max_failures")
        self._failures_in_a_row = 0
        self._has_worked = False
        self._has_advised = False

    @property
    def is_async(self) -> bool:
        return any(function.is_async for function in self.functions)

    def adopt(self, function: Any, args: Sequence[Any] = ()) -> Function:
        self.functions.append(Function(function, args))
        return self.functions[-1]

    async def apply(self, batch: Batch, run: Run) -> Batch:
        raise NotImplementedError

    def is_outage(self, error: BaseException) -> bool:
        return errors.is_outage(error, self.payload.get("retry_on", ()))

    def waits(self, error: BaseException, row: int, run: Run) -> bool:
        """Whether the error is no item's fault."""
        if errors.is_fatal(error):
            raise error
        if self.is_outage(error):
            run.wait_at(row, error)
        return self.is_outage(error)

    def may_retry(self, error: BaseException, tries: int) -> bool:
        return tries <= self.retries and not errors.is_rejection(error)

    def worked(self) -> None:
        self._has_worked, self._failures_in_a_row = True, 0

    def fail(self, batch: Batch, at: int, error: BaseException, run: Run) -> None:
        item, origin = batch.unchanged(at, self.codec), batch.origins[at]
        is_intact = type(item) in IMMUTABLE or not self.changes_items
        is_intact |= batch.source is not None or batch.spares is not None
        place, value = -1, b""
        if self.takes_rows and run.has_input:
            place = 0
        elif is_intact and self._keeps_dead_letters and not self.call_passes:
            with suppress(*ITEM_FAULTS):  # It cannot be pickled.
                value = run.stamp_of(origin) + self.codec.encode([item])[0]
        self.note_failure(item, error, run.row_of(origin), run, place, value)

    def note_failure(
        self, item: Any, error: BaseException, row: int, run: Run, place: int, value: bytes = b""
    ) -> None:
        text = blame.error_text(error)
        if errors.advice_on_outage(error) and not (self._keeps_dead_letters and self._has_advised):
            self._has_advised = True
            name = type(error).__name__
            text += f"\nIf a service is away, retry_on={name} waits for it and blames no item."
        run.failures.append(Failure(row, self.index, blame.item_text(item), text, place, value))
        if not self._keeps_dead_letters:
            run.stop_after(row)
        self._failures_in_a_row += not errors.is_rejection(error) and not run.is_replay
        limit = (
            FAILURE_BUDGETS[self._has_worked] if self._max_failures is None else self._max_failures
        )
        if 0 < limit < self._failures_in_a_row:
            raise errors.StateError(
                f"{text}\nThe stage '{self.name}' failed on {self._failures_in_a_row} items in a "
                "row, so the fault is not theirs. If it is, max_failures=0 makes them all dead "
                "letters."
            )


class EachStep(Step):
    """Calls a function for each item."""

    def __init__(self, index: int, message: Message, payload: dict[str, Any], codec: Codec) -> None:
        super().__init__(index, message, payload, codec)
        self.function = self.adopt(payload["function"], payload.get("args", ()))

    @functools.cached_property
    def changes_items(self) -> bool:  # type: ignore[override]
        return not only_reads(self.function.call)

    def spare(self, batch: Batch, run: Run) -> None:
        """Only a copy can tell a replay what an item was before the function changed it."""
        batch.spares = None
        if (
            self._keeps_dead_letters
            and batch.source is None
            and not (self.takes_rows and run.has_input)
            and not set(map(type, batch.items())) <= IMMUTABLE
            and self.changes_items
        ):
            with suppress(*ITEM_FAULTS):
                batch.spares = self.codec.encode(batch.items())

    def arguments(self, batch: Batch) -> list[Any]:
        return batch.items()

    def callee(self) -> Any:
        return self.function.call

    async def answers(self, batch: Batch, run: Run) -> tuple[Batch, list[Any]]:
        """The items that did not fail, and an answer for each."""
        self.spare(batch, run)
        arguments, function, is_async = self.arguments(batch), self.callee(), self.is_async
        # A function that fails may have changed its item.
        spares = self.codec.encode(arguments) if self.retries else []
        answers: list[Any] = []
        failed: list[int] = []
        add, rest, tries, last = answers.append, iter(arguments), 0, -1
        while True:
            try:
                if is_async:
                    for argument in rest:
                        add(await function(argument))
                else:
                    for argument in rest:
                        add(function(argument))
                break
            except ITEM_FAULTS as error:
                at = len(answers)
                row = run.row_of(batch.origins[at])
                tries = tries + 1 if at == last else 1
                if at > last + 1:
                    self.worked()
                last = at
                if self.waits(error, row, run):
                    break
                if self.may_retry(error, tries):
                    arguments[at] = self.codec.decode([spares[at]])[0]
                    rest = map(arguments.__getitem__, range(at, len(arguments)))
                    continue
                self.fail(batch, at, error, run)
                failed.append(at)
                add(None)
                if row + 1 >= run.end and run.end <= run.row_of(batch.origins[-1]):
                    break
        if len(answers) > last + 1:
            self.worked()
        if _handlers.has_rejected():
            for at in [at for at, answer in enumerate(answers) if errors.is_rejection(answer)]:
                self.fail(batch, at, answers[at], run)
                failed.append(at)
        return _without(failed, batch, answers)

    def converted(
        self, convert: Callable[[list[Any]], list[Any]], batch: Batch, answers: list[Any], run: Run
    ) -> tuple[Batch, list[Any]]:
        """Converts all answers at once, unless one of them makes that fail."""
        try:
            return batch, convert(answers)
        except ITEM_FAULTS:
            pass
        failed = []
        for at, answer in enumerate(answers):
            try:
                [answers[at]] = convert([answer])
            except ITEM_FAULTS as error:
                self.fail(batch, at, error, run)
                failed.append(at)
        return _without(failed, batch, answers)


def _without(failed: list[int], batch: Batch, answers: list[Any]) -> tuple[Batch, list[Any]]:
    """Also leaves out the items that have no answer yet."""
    if not failed and len(answers) == len(batch):
        return batch, answers
    left_out = set(failed)
    kept = [at for at in range(len(answers)) if at not in left_out]
    return batch.take(kept), [answers[at] for at in kept]


class Map(EachStep):
    async def apply(self, batch: Batch, run: Run) -> Batch:
        batch, answers = await self.answers(batch, run)
        return Batch(batch.origins, answers)


class Construct(Map):
    """Runs the `__init__` of a schema that has one of its own."""

    def __init__(self, index: int, message: Message, payload: dict[str, Any], codec: Codec) -> None:
        cls = payload["function"]
        super().__init__(index, message, {"function": lambda fields: cls(**fields)}, codec)


class MapWithValue(Map):
    """The function also gets what a map has for the item."""

    def arguments(self, batch: Batch) -> list[Any]:
        return list(zip(batch.items(), self.codec.decode(batch.extras[-1]), strict=True))

    def callee(self) -> Any:
        function = self.function.call
        return lambda pair: function(*pair)


class Filter(EachStep):
    passes = True

    async def apply(self, batch: Batch, run: Run) -> Batch:
        batch, answers = await self.answers(batch, run)
        try:
            origins = list(compress(batch.origins, answers))
        except ITEM_FAULTS:  # An answer is neither true nor false, as an array is.
            batch, answers = self.converted(lambda some: [*map(bool, some)], batch, answers, run)
            origins = list(compress(batch.origins, answers))
        return Batch(origins, list(compress(batch.items(), answers)), source=batch.source)


def _listed(results: Any) -> Any:
    if errors.is_rejection(results):
        return results
    if results is None:
        raise ContractError("flat_map's function returned None, not a list: is a `return` missing?")
    if isinstance(results, str | bytes | dict) or not hasattr(results, "__iter__"):
        name = type(results).__name__
        raise ContractError(f"flat_map's function returned {name}, not a list or other iterable")
    return list(results)


class FlatMap(EachStep):
    def callee(self) -> Any:
        function = self.function

        async def awaited(item: Any) -> Any:
            return _listed(await function.awaited(function.call(item)))

        return awaited if function.is_async else lambda item: _listed(function.call(item))

    async def apply(self, batch: Batch, run: Run) -> Batch:
        batch, lists = await self.answers(batch, run)
        origins = [origin for origin, each in zip(batch.origins, lists, strict=True) for _ in each]
        return Batch(origins, list(chain.from_iterable(lists)))


class Field(EachStep):
    """Computes a key, a time or a value for the stage after this call."""

    passes = True

    async def apply(self, batch: Batch, run: Run) -> Batch:
        batch, answers = await self.answers(batch, run)
        batch, encoded = self.converted(self.codec.encode, batch, answers, run)
        batch.extras = [*batch.extras, encoded]
        return batch


class Finish(Map):
    """Makes the results of aggregates in Python from the totals of their panes."""

    def __init__(self, index: int, message: Message, payload: dict[str, Any], codec: Codec) -> None:
        super().__init__(index, message, {"function": self._finish}, codec)
        self._aggregates = [
            (name, self.adopt(combine), finish and self.adopt(finish))
            for name, combine, finish in payload["aggregates"]
        ]

    def _finish(self, record: dict[str, Any]) -> dict[str, Any]:
        finished = type(record)(dict.items(record))
        for name, combine, finish in self._aggregates:
            totals = (pickle.loads(total) for _pane, total in record[name])
            total = functools.reduce(functools.partial(updated, combine.call), totals)
            finished[name] = finish.call(total) if finish else total
        return finished


def updated(function: Any, total: Any, more: Any) -> Any:
    """Calls a function that either returns the new total or changes it in place."""
    result = function(total, more)
    return total if result is None else result

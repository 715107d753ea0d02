"""The functions of one node of a pipeline, as the one call of a worker: columns in, columns out."""

from __future__ import annotations

import importlib
import itertools
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from operator import add, iadd, itemgetter
from time import monotonic_ns
from typing import Any

from headrace._handlers import Retry
from headrace._times import NEVER
from headrace_worker.errors import ContractError, Unfinished
from headrace_worker.pipeline import blame, steps
from headrace_worker.pipeline.batch import Batch, WireTable
from headrace_worker.pipeline.codec import Codec
from headrace_worker.pipeline.steps import ITEM_FAULTS, Failure, Run, Step
from headrace_worker.pipeline.wire import Layout, Message, Ragged, integers, numbers

# Functions of single items get so many at a time, whose objects then stay in the CPU's cache.
CACHED_ROWS = 1024

# As kReplayedRow in engine/pipeline/fused.h.
REPLAYED_ROW = b"r"

# By a Step's kind: the module, which is imported only if it is needed, and the class.
KINDS = {
    "map": "steps.Map",
    "filter": "steps.Filter",
    "flat-map": "steps.FlatMap",
    "field": "steps.Field",
    "construct": "steps.Construct",
    "map-with-value": "steps.MapWithValue",
    "finish": "steps.Finish",
    "map-batches": "batch_steps.MapBatches",
    "expressions": "batch_steps.Expressions",
    "filter-by-expression": "batch_steps.FilterByExpression",
    "map-stateful": "keyed_steps.MapStateful",
    "process": "keyed_steps.Process",
    "totals": "keyed_steps.Totals",
}


def _step(index: int, message: Message, payload: dict[str, Any], codec: Codec) -> Step:
    module, name = KINDS[message["kind"]].split(".")
    cls = getattr(importlib.import_module(f"{steps.__package__}.{module}"), name)
    return cls(index, message, payload, codec)  # type: ignore[no-any-return]


class Chain:
    """`note_step` is told which step begins, so that a crash can be laid at its door."""

    def __init__(
        self,
        plan: Message,
        node: int,
        payloads: list[dict[str, Any]],
        note_step: Callable[[int], object] = int,
    ) -> None:
        message = plan["nodes"][node]
        call = self._call = message["call"]
        self._codec = codec = Codec(prints=bool(call.get("prints")))
        self._note_step = note_step
        source = message["inputs"][0]
        is_letters = source.get("port") == "DEAD_LETTERS"
        given = (
            {"item": {"kind": "TEXT"}} if is_letters else plan["nodes"][source["node"]]["layout"]
        )
        self._input = Layout(given, codec)
        keeps, prints = bool(call.get("keeps_objects")), bool(call.get("prints"))
        self._results = Layout(call["results"], Codec(keeps_objects=keeps, prints=prints))
        self._steps = [
            _step(index, step, payload, codec)
            for index, (step, payload) in enumerate(zip(call["steps"], payloads, strict=True))
        ]
        for index, step in enumerate(self._steps):
            step.call_passes = bool(call.get("passes"))
            step.takes_rows = not call.get("state") and (index == 0 or step.call_passes)
        self._takes_replays = any(step.get("keeps_dead_letters") for step in call["steps"])
        self.is_async = any(step.is_async for step in self._steps)
        self._figures = [0] * (3 * len(self._steps))

    def build(self) -> None:
        for step in self._steps:
            self._note_step(step.index)
            for function in step.functions:
                try:
                    function.build()
                except ITEM_FAULTS as error:
                    if step.is_outage(error):
                        raise Retry(f"{type(error).__name__}: {error}") from None
                    raise ContractError(blame.error_text(error)) from None

    async def close(self) -> None:
        for function in (function for step in self._steps for function in step.functions):
            if hasattr(closing := function.close(), "__await__"):
                await closing

    def take_figures(self) -> list[int]:
        figures, self._figures = self._figures, [0] * len(self._figures)
        return figures

    async def run(self, columns: list[Any]) -> list[Any]:
        """Raises Unfinished if it leaves some rows to a later call."""
        if self._call.get("state"):
            return await self._run_keyed(columns)
        table = WireTable(self._input, columns)
        run = Run(len(table), can_stop=not self._call.get("by_batch"))
        if self._call.get("by_batch"):
            run.panes = numbers(columns[-1 - self._takes_replays])
        # All rows of a call are dead letters, or none.
        run.is_replay = self._takes_replays and bool(columns[-1][0])
        if run.is_replay and columns[-1][0] != REPLAYED_ROW:
            batch, made = await self._replay(columns[-1], run)
            return self._answer([Ragged(run.end, list(batch.origins), made)], run, len(table))
        takes_value = isinstance(self._steps[0], steps.MapWithValue)
        extras = columns[table.width :][: self._input.extras * takes_value]
        whole = Batch(range(len(table)), table=table, extras=extras, source=table)
        is_each = all(isinstance(step, steps.EachStep) for step in self._steps)
        size = CACHED_ROWS if is_each else len(table)
        origins: list[Sequence[int]] = []
        results: list[Any] = []
        while (begin := size * len(origins)) < run.end or not origins:
            batch = whole.take(range(begin, min(begin + size, len(table))))
            batch, more = self._encoded(await self._through(self._steps, batch, run), run)
            results = list(map(iadd, results, more)) if origins else more
            origins.append(batch.origins)
        is_one_each = all(isinstance(each, range) for each in origins)
        is_one_each &= sum(map(len, origins)) == run.end
        owners = None if is_one_each else list(itertools.chain(*origins))
        return self._answer([Ragged(run.end, owners, results)], run, len(table))

    async def _replay(self, letters: list[bytes], run: Run) -> tuple[Batch, list[Any]]:
        """Each letter is the step at which it enters, and its item."""
        run.has_input = False
        whole = Batch([], [], extras=[[] for _ in range(self._results.extras)])
        for first, rows in itertools.groupby(range(len(letters)), lambda row: letters[row][:8]):
            index = int.from_bytes(first, "little")
            batch = self._revived(letters, rows, self._steps[index], run)
            # What those compute travels beside the item, and is not in the letter.
            while index > 0 and isinstance(self._steps[index - 1], steps.Field):
                index -= 1
            batch = await self._through(self._steps[index:], batch, run)
            whole = Batch(
                [*whole.origins, *batch.origins],
                whole.items() + batch.items(),
                extras=list(map(add, whole.extras, batch.extras)),
            )
        return self._encoded(whole, run)

    def _revived(self, letters: list[bytes], rows: Iterable[int], step: Step, run: Run) -> Batch:
        origins, items = [], []
        for row in rows:
            try:
                items += self._codec.decode([letters[row][8:]])
                origins.append(row)
            except ITEM_FAULTS as error:  # This version lacks its class.
                step.note_failure("", error, row, run, -1, run.stamp_of(row) + letters[row][8:])
        return Batch(origins, items)

    async def _run_keyed(self, columns: list[Any]) -> list[Any]:
        from headrace_worker.pipeline.keyed_steps import AT_LATER_STEP, REPLAYED, KeyedStep, Keys

        encoded_keys, states, *times_of_keys, shapes, (lengths, *fields) = columns
        timers, watermarks, clocks, occasions = (numbers(each).tolist() for each in times_of_keys)
        table = WireTable(self._input, fields)
        keys = Keys(
            self._codec.decode(encoded_keys),
            states,
            timers,
            [NEVER] * len(lengths),
            watermarks,
            clocks,
            occasions,
            shapes,
            lengths,
            table,
            fields[table.width : -3],
            *map(numbers, fields[-3:]),
        )
        run = Run(len(lengths), can_stop=True)
        first = self._steps[0]
        assert isinstance(first, KeyedStep)
        run.is_replay = bool(occasions[0] & REPLAYED)
        if occasions[0] & AT_LATER_STEP:
            places, run.times = [0] * len(lengths), keys.times
            batch, results = await self._replay(states, run)
        else:
            self._note_step(0)
            batch, places, run.times = await first.apply_keyed(keys, run)
            self._figures[1] += len(batch)
            batch, results = self._encoded(await self._through(self._steps[1:], batch, run), run)
        origins = batch.origins
        results[:0] = [integers([each[at] for at in origins]) for each in (places, run.times)]
        lists = Ragged(run.end, [run.row_of(origin) for origin in origins], results)
        due = [integers(each[: run.end]) for each in (keys.timers, keys.reminders)]
        return self._answer([keys.states[: run.end], *due, lists], run, len(lengths))

    async def _through(self, chain: list[Step], batch: Batch, run: Run) -> Batch:
        figures = self._figures
        for step in chain:
            if not batch:
                return Batch([], [], extras=[[] for _ in range(self._results.extras)])
            self._note_step(step.index)
            start, at = monotonic_ns(), 3 * step.index
            figures[at] += len(batch)
            batch = await step.apply(batch, run)
            figures[at + 1] += len(batch)
            figures[at + 2] += monotonic_ns() - start
        return batch

    def _encoded(self, batch: Batch, run: Run) -> tuple[Batch, list[Any]]:
        """Leaves out the results of rows that wait, and those that cannot travel."""
        if batch and run.row_of(batch.origins[-1]) >= run.end:
            end = bisect_left(batch.origins, run.end, key=run.row_of)
            batch = batch.take(range(end))
        if self._call.get("passes"):
            return batch, batch.extras
        try:
            return batch, self._columns_of(batch) + batch.extras
        except ITEM_FAULTS:
            pass
        maker = next(step for step in reversed(self._steps) if not step.passes)
        fit = []
        for at, item in enumerate(batch.items()):
            try:
                self._columns_of(Batch([0], [item]))
                fit.append(at)
            except ITEM_FAULTS as error:
                cause = error if isinstance(error, ContractError) else _cannot_travel(error)
                is_one = type(maker) in (steps.Map, steps.MapWithValue)
                place = 0 if is_one and maker.takes_rows and run.has_input else -1
                maker.note_failure(item, cause, run.row_of(batch.origins[at]), run, place)
        if len(fit) == len(batch):
            return batch, self._columns_of(batch) + batch.extras
        return self._encoded(batch.take(fit), run)

    def _columns_of(self, batch: Batch) -> list[Any]:
        layout, table = self._results, batch.table
        if table is None or not layout.is_record or not set(layout.names) <= set(table.names):
            return layout.columns_of(batch.items())
        columns = []
        for at, name in enumerate(layout.names):
            kind, ready = table.on_wire(name)
            if kind != layout.kinds[at]:
                ready = layout.column(at, table.values(name))
            columns.append(bytearray(ready) if isinstance(ready, memoryview) else ready)
        return columns

    def _answer(self, columns: list[Any], run: Run, rows: int) -> list[Any]:
        failures = sorted((each for each in run.failures if each[0] < run.end), key=itemgetter(0))
        fields: list[Any] = [[each[at] for each in failures] for at in range(len(Failure._fields))]
        owners, indexes, items, texts, places, values = fields
        columns.append(
            Ragged(run.end, owners, [integers(indexes), items, texts, integers(places), values])
        )
        if run.end < rows:
            raise Unfinished(columns, run.end, run.outage and blame.error_text(run.outage))
        return columns


def _cannot_travel(error: BaseException) -> ContractError:
    return ContractError(f"the result cannot be pickled: {type(error).__name__}: {error}")

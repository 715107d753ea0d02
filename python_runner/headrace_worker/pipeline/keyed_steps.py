"""Steps with state for each key. One is always the first of its call, whose rows are then keys."""

from __future__ import annotations

import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from headrace._context import Context
from headrace._timers import Timers
from headrace._times import NEVER, NO_TIME
from headrace_worker import errors
from headrace_worker.errors import ContractError
from headrace_worker.pipeline import blame
from headrace_worker.pipeline.batch import Batch, WireTable
from headrace_worker.pipeline.codec import IMMUTABLE, Codec
from headrace_worker.pipeline.steps import ITEM_FAULTS, Failure, Run, Step, updated
from headrace_worker.pipeline.wire import Message

# Why a key has no items or unusual ones, as in engine/pipeline/key_rows.h.
REMINDER_FIRES, INPUT_ENDS, FAILED_BEFORE, STATE_EVOLVES = 2, 4, 8, 16
REPLAYED, AT_LATER_STEP = 32, 64
# Such a state starts with a pickle of the key's named timers. No pickle starts like this.
WITH_TIMERS = b"T"


@dataclass
class Keys:
    """The input of a call, as engine/pipeline/keyed_call.cc makes it."""

    # One for each key. The step replaces states, timers and reminders.
    keys: list[Any]
    states: list[bytes]
    timers: list[int]
    reminders: list[int]
    watermarks: list[int]
    clocks: list[int]
    occasions: list[int]
    shapes: list[bytes]
    lengths: list[int]
    # One for each item.
    table: WireTable
    extras: list[list[bytes]]
    times: Sequence[int]
    panes: Sequence[int]
    closes: Sequence[int]


@dataclass(slots=True)
class Slot:
    """One key, while its items are worked through."""

    row: int
    key: Any
    state: Any
    timer: int
    watermark: int
    at: int  # The item at hand.
    timers: bytes = b""  # Those with names, as they are saved.
    reminder: int = NEVER


def _taken_apart(saved: bytes) -> tuple[bytes, bytes]:
    """The named timers, and the user's state."""
    if not saved.startswith(WITH_TIMERS):
        return b"", saved
    end = 5 + int.from_bytes(saved[1:5], "little")
    return saved[:end], saved[end:]


# The place of its item in the call, its time, and itself.
Result = tuple[int, int, Any]


class KeyedStep(Step):
    def __init__(self, index: int, message: Message, payload: dict[str, Any], codec: Codec) -> None:
        super().__init__(index, message, payload, codec)
        self.initial = self.maker_of(payload.get("initial"))

    def maker_of(self, initial: Any) -> Any:
        if callable(initial):
            return initial
        if type(initial) in IMMUTABLE:
            return lambda: initial
        pickled = self.codec.dumps(initial)
        return lambda: pickle.loads(pickled)

    async def take(
        self, slot: Slot, keys: Keys, items: list[Any], span: range, out: list[Result]
    ) -> None:
        """Calls the function for those items of one key, or with none for its timer."""
        raise NotImplementedError

    def unsaved(self) -> Any:
        """The state of a key that has none."""
        return self.initial()

    def saved(self, slot: Slot) -> bytes:
        is_initial = slot.state is None and self.payload.get("initial") is None
        return b"" if is_initial else self.codec.dumps(slot.state)

    def batch_of(self, results: list[Result], keys: Keys) -> Batch:
        return Batch(range(len(results)), [result for _, _, result in results])

    async def apply_keyed(self, keys: Keys, run: Run) -> tuple[Batch, list[int], list[int]]:
        """Also returns each result's place among the items of its key, and its time."""
        if keys.occasions[0] & STATE_EVOLVES:
            self._evolve(keys, run)
            return Batch([], []), [], []
        items = keys.table.items()
        results: list[Result] = []
        rows: list[int] = []
        places: list[int] = []
        begin = 0
        for row, length in enumerate(keys.lengths):
            if row >= run.end:
                break
            before = len(results)
            await self._take_key(keys, row, items, range(begin, begin + length), results, run)
            rows += [row] * (len(results) - before)
            places += [at - begin for at, _, _ in results[before:]]
            begin += length
        run.rows_of = rows
        return self.batch_of(results, keys), places, [time for _, time, _ in results]

    async def _take_key(
        self, keys: Keys, row: int, items: list[Any], span: range, out: list[Result], run: Run
    ) -> None:
        """An item that fails may have changed the state, so those before it are taken again."""
        begin, end, tries = span.start, span.stop, 0
        known: BaseException | None = None  # Why the item at `end` fails.
        while True:
            slot = self._load(keys, row, begin)
            before = len(out)
            try:
                if known is not None and begin == end:
                    end = span.stop
                    raise known
                await self.take(slot, keys, items, range(begin, end), out)
            except ITEM_FAULTS as error:
                del out[before:]
                if self.waits(error, row, run):
                    return
                spoilt = range(begin, min(slot.at + 1, span.stop))
                items[spoilt.start : spoilt.stop] = keys.table.take(spoilt).items()
                known = None
                if slot.at > begin:
                    end, known = slot.at, error
                    continue
                if self.may_retry(error, tries := tries + 1):
                    continue
                place = begin - span.start if span else -1
                self.note_failure(items[begin] if span else slot.key, error, row, run, place)
                if not span:  # Once more, only to remove the timer.
                    keys.occasions[row] |= FAILED_BEFORE
                    continue
                begin, tries = begin + 1, 0
            else:
                if not keys.occasions[row] & FAILED_BEFORE:
                    self.worked()
                keys.states[row], keys.timers[row] = slot.timers + self.saved(slot), slot.timer
                keys.reminders[row] = min(keys.reminders[row], slot.reminder)
                begin, tries = end, 0
            if begin >= span.stop:
                return
            if known is None:
                end = span.stop

    def _evolve(self, keys: Keys, run: Run) -> None:
        from headrace_worker.pipeline.evolution import Evolution

        evolution = Evolution(keys.shapes[0], self.payload, self.codec.dumps)
        for row, saved in enumerate(keys.states):
            timers, state = _taken_apart(saved)
            try:
                keys.states[row] = timers + (state and evolution.convert(state))
            except ITEM_FAULTS as error:
                cause = f"for the key {keys.keys[row]!r:.200}, {blame.error_text(error).strip()}"
                run.failures.append(Failure(row, self.index, "", cause))
                return

    def _load(self, keys: Keys, row: int, at: int) -> Slot:
        timers, pickled = _taken_apart(keys.states[row])
        state = self._unpickled(pickled, keys.keys[row]) if pickled else self.unsaved()
        return Slot(row, keys.keys[row], state, keys.timers[row], keys.watermarks[row], at, timers)

    def _unpickled(self, pickled: bytes, key: Any) -> Any:
        try:
            return pickle.loads(pickled)
        except ITEM_FAULTS as error:
            raise errors.StateError(
                f"the stage '{self.name}' cannot load the state of the key "
                f"{key!r:.200}: {type(error).__name__}: {error!s:.1000}. Save a "
                "snapshot of this job, and submit it with a script that defines the state's "
                "classes, or with --drop-state STAGE"
            ) from None


class MapStateful(KeyedStep):
    def __init__(self, index: int, message: Message, payload: dict[str, Any], codec: Codec) -> None:
        super().__init__(index, message, payload, codec)
        self._function = self.adopt(payload["function"], payload.get("args", ()))

    async def take(
        self, slot: Slot, keys: Keys, items: list[Any], span: range, out: list[Result]
    ) -> None:
        function, is_async, ttl = self._function.call, self.is_async, self.payload.get("ttl")
        times, state = keys.times, slot.state
        for at in span:
            slot.at = at
            time = times[at]
            if ttl is not None:
                # Judged by the item, so the result does not depend on when the watermark comes.
                if time >= slot.timer or slot.watermark >= slot.timer:
                    state = self.initial()
                slot.timer = time + ttl if slot.timer == NEVER else max(slot.timer, time + ttl)
            answer = await function(state, items[at]) if is_async else function(state, items[at])
            if type(answer) is not tuple or len(answer) != 2:
                if errors.is_rejection(answer):
                    raise answer
                raise ContractError(f"the function must return (state, result), not {answer!r:.80}")
            state, result = answer
            if type(result) not in IMMUTABLE:
                if errors.is_rejection(result):
                    raise result
                if type(state) not in IMMUTABLE:  # The next item may change what they share.
                    result = self.codec.copy(result)
            out.append((at, time, result))
        slot.state = state


class Process(KeyedStep):
    def __init__(self, index: int, message: Message, payload: dict[str, Any], codec: Codec) -> None:
        super().__init__(index, message, payload, codec)
        self._on_item = self.adopt(payload["function"], payload.get("args", ()))
        self._on_timer = payload["on_timer"] and self.adopt(payload["on_timer"])
        sides = payload["side_outputs"]
        self._outputs = {name: number for number, name in enumerate([None, *sides])}

    def unsaved(self) -> Any:
        return Context._CLEARED

    async def take(
        self, slot: Slot, keys: Keys, items: list[Any], span: range, out: list[Result]
    ) -> None:
        outputs, occasion = self._outputs, keys.occasions[slot.row]

        def emit(result: Any, time: int, to: str | None) -> None:
            if to not in outputs:
                raise ContractError(f"there is no side output {to!r}: name it in side_outputs=")
            result = self.codec.copy(result)
            out.append((slot.at, time, (outputs[to], result) if len(outputs) > 1 else result))

        timers = Timers(slot.timer, bool(occasion & INPUT_ENDS))
        if slot.timers:
            timers.listed, timers.reminder = pickle.loads(slot.timers[5:])
        clock = keys.clocks[slot.row]
        context: Context[Any, Any, Any] = Context(
            slot.key, slot.state, timers, clock, self.initial, emit
        )
        if not span:
            by_clock = occasion & REMINDER_FIRES
            context._time = slot.watermark if by_clock else slot.timer
            name = timers.take_by_clock(clock) if by_clock else timers.take_next()
            if name is not None and self._on_timer and not occasion & FAILED_BEFORE:
                context.timer = name
                await self._on_timer.awaited(self._on_timer.call(context))
        for at in span:
            slot.at, context._time = at, keys.times[at]
            answer = await self._on_item.awaited(self._on_item.call(context, items[at]))
            if errors.is_rejection(answer):
                raise answer
        slot.state, slot.timer, slot.reminder = context._state, timers.next, timers.new_reminder
        slot.timers = b""
        if timers.listed:
            pickled = pickle.dumps((timers.listed, timers.reminder), 5)
            slot.timers = WITH_TIMERS + len(pickled).to_bytes(4, "little") + pickled

    def saved(self, slot: Slot) -> bytes:
        return b"" if slot.state is Context._CLEARED else super().saved(slot)


class Totals(KeyedStep):
    """Keeps the totals of aggregates in Python, for each pane that may still grow.

    Every item goes on to the engine's own aggregate. The last of each pane carries the totals so
    far, or in a rolling aggregate each carries the results.
    """

    def __init__(self, index: int, message: Message, payload: dict[str, Any], codec: Codec) -> None:
        super().__init__(index, message, {"initial": dict}, codec)
        self._rolling = payload["rolling"]
        self._has_windows = payload["has_windows"]
        self._aggregates = [
            (self.maker_of(initial), self.adopt(accumulate), finish and self.adopt(finish))
            for initial, accumulate, finish in payload["aggregates"]
        ]

    async def take(
        self, slot: Slot, keys: Keys, items: list[Any], span: range, out: list[Result]
    ) -> None:
        # Each has the time at which it closes, and its totals.
        panes = {pane: kept for pane, kept in slot.state.items() if kept[0] > slot.watermark}
        nothing = [None] * len(self._aggregates)
        last_of_pane: dict[int, int] = {}
        for at in span:
            slot.at = at
            time, pane = keys.times[at], keys.panes[at]
            if time == NO_TIME and self._has_windows:
                out.append((at, time, nothing))
                continue
            if pane not in panes:
                panes[pane] = (keys.closes[at], [initial() for initial, _, _ in self._aggregates])
            totals = panes[pane][1]
            for place, (_, accumulate, _) in enumerate(self._aggregates):
                totals[place] = updated(accumulate.call, totals[place], items[at])
            last_of_pane[pane] = len(out)
            out.append((at, time, self._results(totals) if self._rolling else nothing))
        for pane, place in () if self._rolling else last_of_pane.items():
            out[place] = (*out[place][:2], [(pane, self.codec.dumps(t)) for t in panes[pane][1]])
        slot.state = panes
        if not self._rolling:
            slot.timer = max((closes for closes, _ in panes.values()), default=NEVER)

    def _results(self, totals: list[Any]) -> list[Any]:
        return [
            self.codec.copy(finish.call(total) if finish else total)
            for total, (_, _, finish) in zip(totals, self._aggregates, strict=True)
        ]

    def saved(self, slot: Slot) -> bytes:
        return self.codec.dumps(slot.state) if slot.state else b""

    def batch_of(self, results: list[Result], keys: Keys) -> Batch:
        given = [[extra[at] for at, _, _ in results] for extra in keys.extras]
        own = [
            self.codec.encode([values[place] for _, _, values in results])
            for place in range(len(self._aggregates))
        ]
        return Batch(range(len(results)), [], extras=given + own)

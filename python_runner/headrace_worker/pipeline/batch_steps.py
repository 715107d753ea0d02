"""Steps that take many items at once: a function of batches, and Polars expressions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress, product
from operator import itemgetter
from typing import Any

from headrace import _handlers
from headrace._record import record
from headrace_worker import errors
from headrace_worker.errors import ContractError
from headrace_worker.pipeline import frames
from headrace_worker.pipeline.batch import Batch, Picked, Table
from headrace_worker.pipeline.codec import Codec
from headrace_worker.pipeline.steps import ITEM_FAULTS, Run, Step
from headrace_worker.pipeline.wire import Message

ROW, KEEP = "headrace: row", "headrace: keep"
MOST_GUESSES = 4  # Columns whose types are tried in every combination.


class WholeStep(Step):
    """Splits a batch that raises, again and again, until the bad item is alone."""

    def groups(self, batch: Batch, run: Run) -> Iterator[Sequence[int]]:
        yield range(len(batch))

    async def transform(self, batch: Batch, run: Run) -> Batch:
        raise NotImplementedError

    async def apply(self, batch: Batch, run: Run) -> Batch:
        pieces: list[Batch] = []
        waiting = [(rows, 1) for rows in self.groups(batch, run)][::-1]
        can_remake = not self.changes_items or batch.table is not None or batch.source is not None
        batch.spares = None if can_remake else self.codec.encode(batch.items())
        first = True
        while waiting:
            rows, tries = waiting.pop()
            part = self._part(batch, rows, as_it_is=first or not self.changes_items)
            first = False
            row = run.row_of(part.origins[0])
            try:
                pieces.append(await self.transform(part, run))
                self.worked()
            except ITEM_FAULTS as error:
                if self.waits(error, row, run):
                    break
                if len(rows) > 1:
                    step = -(-len(rows) // errors.SPLIT_WAYS)
                    waiting += [(rows[at : at + step], 1) for at in range(0, len(rows), step)][::-1]
                elif self.may_retry(error, tries):
                    waiting.append((rows, tries + 1))
                else:
                    self.fail(self._spared(self._part(batch, rows, as_it_is=False)), 0, error, run)
        if len(pieces) == 1:
            return pieces[0]
        pairs = [
            pair for piece in pieces for pair in zip(piece.origins, piece.items(), strict=True)
        ]
        pairs.sort(key=itemgetter(0))
        return Batch([origin for origin, _ in pairs], [item for _, item in pairs])

    def _spared(self, part: Batch) -> Batch:
        """The part is fresh, so it tells a replay what its item was."""
        if self.changes_items and part.spares is None and part.source is None:
            with suppress(*ITEM_FAULTS):
                part.spares = self.codec.encode(part.items())
        return part

    def _part(self, batch: Batch, rows: Sequence[int], *, as_it_is: bool) -> Batch:
        part = batch.take(rows) if len(rows) < len(batch) else Batch(**vars(batch))
        if as_it_is:
            return part
        if part.spares is not None:
            return Batch(part.origins, self.codec.decode(part.spares), spares=part.spares)
        if batch.source is not None:
            return Batch(
                part.origins, table=batch.source.take(list(part.origins)), source=batch.source
            )
        return part


class MapBatches(WholeStep):
    changes_items = True

    def __init__(self, index: int, message: Message, payload: dict[str, Any], codec: Codec) -> None:
        super().__init__(index, message, payload, codec)
        self._function = self.adopt(payload["function"], payload.get("args", ()))

    def groups(self, batch: Batch, run: Run) -> Iterator[Sequence[int]]:
        """The items of one call lie in the same windows, so any of their times suits a result."""
        groups: list[Sequence[int]] = [range(len(batch))]
        if run.panes[1:] != run.panes[:-1]:
            by_pane: dict[int, list[int]] = {}
            for at, origin in enumerate(batch.origins):
                by_pane.setdefault(run.panes[origin], []).append(at)
            groups = list(by_pane.values())
        most = self.payload.get("max_batch") or len(batch)
        for rows in groups:
            yield from (rows[at : at + most] for at in range(0, len(rows), most))

    async def transform(self, batch: Batch, run: Run) -> Batch:
        given = frames.in_format(batch, self.payload["format"], self.payload["kinds"])
        result = frames.result_of(await self._function.awaited(self._function.call(given)))
        is_aligned = len(result) == len(batch)
        origins = batch.origins if is_aligned else [batch.origins[0]] * len(result)
        declared = self.payload["results"]
        if isinstance(result, frames.Frame):
            if not origins:
                return Batch([], [])
            return Batch(origins, table=frames.Declared(result, *declared) if declared else result)
        if declared and any(isinstance(each, dict) for each in result):
            result = [_instance(each, *declared[:2]) for each in result]
        if not _handlers.has_rejected() or not any(map(errors.is_rejection, result)):
            return Batch(origins, result)
        if not is_aligned:
            raise next(filter(errors.is_rejection, result))
        for at, answer in enumerate(result):
            if errors.is_rejection(answer):
                self.fail(batch, at, answer, run)
        kept = [not errors.is_rejection(answer) for answer in result]
        return Batch(list(compress(origins, kept)), list(compress(result, kept)))


def _instance(result: Any, cls: type, kinds: dict[str, str]) -> Any:
    if not isinstance(result, dict):
        return result
    return cls(**{name: _field(result, name) for name in kinds})


def _field(fields: dict[str, Any], name: str) -> Any:
    if name not in fields:
        names = ", ".join(map(str, dict.keys(fields)))
        raise ContractError(f"the item has no field '{name}', only {names}")
    return fields[name]


class ExpressionStep(WholeStep):
    """Polars gets only the fields that the expressions read, where those are known."""

    async def apply(self, batch: Batch, run: Run) -> Batch:
        if self.payload["is_plain"]:
            return await super().apply(batch, run)
        # Each item is its own origin meanwhile, so that all come back from their groups in order.
        origins, rows_of = batch.origins, run.rows_of
        run.rows_of = list(map(run.row_of, origins))
        result = await super().apply(replace(batch, origins=range(len(batch)), source=None), run)
        run.rows_of = rows_of
        return replace(result, origins=[origins[at] for at in result.origins])

    def _records(self, batch: Batch) -> list[dict[str, Any]] | None:
        if self.payload["is_plain"] or self.payload["reads"] is None:
            return None
        if isinstance(batch.table, frames.Polars | Picked):
            return None
        records = frames.records_of(batch.items())
        return records if all(isinstance(each, dict) for each in records) else None

    def groups(self, batch: Batch, run: Run) -> Iterator[Sequence[int]]:
        """A column takes its type from its values, so an int must not meet a float there."""
        by_classes: dict[tuple[type, ...], list[int]] = {}
        records = self._records(batch) or []
        columns = [
            [type(dict.get(r, name)) for r in records] for name in self.payload["reads"] or ()
        ]
        for at, classes in enumerate(zip(*columns, strict=True)):
            by_classes.setdefault(classes, []).append(at)
        yield from by_classes.values() if len(by_classes) > 1 else [range(len(batch))]

    def frame_of(self, batch: Batch) -> tuple[Any, list[dict[str, Any]] | None]:
        """Also the items' fields, if the frame has only some of them."""
        kinds, records = self.payload["kinds"], self._records(batch)
        if records is None:
            return self._typed(frames.in_format(batch, "polars", kinds)), None
        reads = self.payload["reads"]
        columns = {
            name: (kinds.get(name, ""), [_field(r, name) for r in records]) for name in reads
        }
        length = {KEEP: ("BOOL", [False] * len(records))}  # For a literal to fill.
        return self._typed(frames.Polars.of(columns or length)), records

    def plain_table(self, batch: Batch) -> Table | None:
        """The batch's, if the columns that no expression computes with can stay in it."""
        table, is_known = (
            batch.table,
            self.payload["is_plain"] and self.payload["reads"] is not None,
        )
        return table if is_known and table is not None and table.names else None

    def frame_in(self, table: Table, names: list[str], rows: int) -> Any:
        columns = frames.columns_in(table, names, self.payload["kinds"], "polars")
        return frames.Polars.of(columns or {KEEP: ("BOOL", [False] * rows)})

    def _typed(self, frame: Any) -> Any:
        """Gives the columns that hold only nulls a type that the expressions can work on."""
        import polars as pl

        untyped = [name for name, dtype in frame.schema.items() if dtype == pl.Null]
        if not 0 < len(untyped) <= MOST_GUESSES:
            return frame
        dtypes = (pl.Null, pl.String, pl.Float64, pl.Datetime("us", "UTC"), pl.List(pl.Null))
        for guess in product(dtypes, repeat=len(untyped)):
            typed = frame.cast(dict(zip(untyped, guess, strict=True)))
            with suppress(pl.exceptions.PolarsError):
                typed.head(1).with_columns(self.payload["expressions"])
                return typed
        return frame


class Expressions(ExpressionStep):
    """`select` and `with_columns`."""

    async def transform(self, batch: Batch, run: Run) -> Batch:
        if (plain := self.plain_table(batch)) is not None and self.payload["copies"] is not None:
            return Batch(batch.origins, table=self._picked(plain, len(batch)))
        frame, records = self.frame_of(batch)
        expressions, selects = self.payload["expressions"], self.payload["selects"]
        result = frame.with_columns(expressions)
        if selects or records:  # Of nothing but literals, `select` itself would give one row.
            result = result.select(frame.lazy().select(expressions).collect_schema().names())
        table = frames.Polars(result)
        if selects or not records:
            return Batch(batch.origins, table=table)
        pairs = zip(records, table.items(), strict=True)
        return Batch(batch.origins, [record(dict.__or__(old, new)) for old, new in pairs])

    def _picked(self, table: Table, rows: int) -> Picked:
        copies = self.payload["copies"]
        computed = list(compress(self.payload["expressions"], [not c for c in copies.values()]))
        reads = list(dict.fromkeys(name for each in computed for name in each.meta.root_names()))
        made = frames.Polars(self.frame_in(table, reads, rows).with_columns(computed))
        fields = {} if self.payload["selects"] else {name: (table, name) for name in table.names}
        for name, source in copies.items():
            fields[name] = (table, source) if source else (made, name)
        return Picked(fields)


class FilterByExpression(ExpressionStep):
    passes = True

    async def transform(self, batch: Batch, run: Run) -> Batch:
        if (plain := self.plain_table(batch)) is not None:
            frame = self.frame_in(plain, self.payload["reads"], len(batch))
        else:
            frame, _ = self.frame_of(batch)
        [keep] = self.payload["expressions"]
        marked = frame.with_columns(keep.alias(KEEP)).with_row_index(ROW)
        return batch.take(marked.filter(KEEP)[ROW].to_list())

"""What passes from one fused function to the next. It changes its form only when one needs that."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from headrace._record import record_class
from headrace_worker.pipeline.codec import Codec
from headrace_worker.pipeline.wire import NUMBER_FORMATS, Layout, numbers


class Table(Protocol):
    """Rows as columns. It has no names if each item is one value."""

    names: list[str]

    def items(self) -> list[Any]: ...
    def values(self, name: str) -> list[Any]: ...
    def on_wire(self, name: str) -> tuple[str, Any]:
        """The column's kind, and itself as a call has it. The kind is "" if that takes work."""

    def take(self, rows: Sequence[int]) -> Table: ...


class WireTable:
    """The columns of a call's input, or those `rows` of them."""

    def __init__(
        self, layout: Layout, columns: list[Any], rows: Sequence[int] | None = None
    ) -> None:
        self.layout = layout
        self.names = layout.names if layout.is_record else []
        self.width = len(layout.kinds)
        self._columns = [
            _cast(column, kind) for column, kind in zip(columns, layout.kinds, strict=False)
        ]
        self._rows = range(len(self._columns[0])) if rows is None else rows

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def columns(self) -> list[Any]:
        return [self._column(at) for at in range(self.width)]

    def items(self) -> list[Any]:
        return self.layout.items(self.columns)

    def values(self, name: str) -> list[Any]:
        at = self.names.index(name)
        return self.layout.values(at, self._column(at))

    def on_wire(self, name: str) -> tuple[str, Any]:
        at = self.names.index(name)
        return self.layout.kinds[at], self._column(at)

    def take(self, rows: Sequence[int]) -> WireTable:
        return WireTable(self.layout, self._columns, _within(self._rows, rows))

    def _column(self, at: int) -> Any:
        return _cast(_taken(self._columns[at], self._rows), self.layout.kinds[at])


class Picked:
    """Records whose fields each come from a column of some table."""

    def __init__(self, fields: dict[str, tuple[Table, str]]) -> None:
        self.fields = fields
        self.names = list(fields)

    def items(self) -> list[Any]:
        return records_in(self)

    def values(self, name: str) -> list[Any]:
        table, column = self.fields[name]
        return table.values(column)

    def on_wire(self, name: str) -> tuple[str, Any]:
        table, column = self.fields[name]
        return table.on_wire(column)

    def take(self, rows: Sequence[int]) -> Picked:
        taken = {table: table.take(rows) for table in {table for table, _ in self.fields.values()}}
        return Picked({name: (taken[table], each) for name, (table, each) in self.fields.items()})


def records_in(table: Table) -> list[Any]:
    cls, names = record_class(tuple(table.names)), table.names
    return [
        cls(zip(names, row, strict=True)) for row in zip(*map(table.values, names), strict=True)
    ]


def _cast(column: Any, kind: str) -> Any:
    is_cast = isinstance(column, memoryview) and column.format != "B"
    return numbers(column, kind) if kind in NUMBER_FORMATS and not is_cast else column


def _within(outer: Sequence[int], rows: Sequence[int]) -> Sequence[int]:
    return rows if outer == range(len(outer)) else _taken(outer, rows)


def _taken(column: Any, rows: Sequence[int]) -> Any:
    if isinstance(rows, range):
        return column[rows.start : rows.stop]
    values = [column[row] for row in rows]
    if not isinstance(column, memoryview):
        return values
    return bytearray(values if column.format == "?" else array(column.format, values))


@dataclass
class Batch:
    """Has items or a table. Origins do not fall, and say which input an item came from."""

    origins: Sequence[int]
    made_items: list[Any] | None = None
    table: Table | None = None
    # Encoded values that go with each item.
    extras: list[list[bytes]] = field(default_factory=list)
    # While the items are those of the call's input.
    source: WireTable | None = None
    # The items encoded, before a function that may change them.
    spares: list[bytes] | None = None

    def __len__(self) -> int:
        return len(self.origins)

    def items(self) -> list[Any]:
        if self.made_items is None:
            assert self.table is not None
            self.made_items = self.table.items()
            self.table = None  # A function may change them.
        return self.made_items

    def unchanged(self, at: int, codec: Codec) -> Any:
        """That item, if possible as it was before the present function had it."""
        if self.spares is not None:
            return codec.decode([self.spares[at]])[0]
        if self.source is None:
            return self.items()[at]
        origin = self.origins[at]
        return self.source.take(range(origin, origin + 1)).items()[0]

    def take(self, rows: Sequence[int]) -> Batch:
        return replace(
            self,
            origins=_within(self.origins, rows),
            made_items=None if self.made_items is None else _taken(self.made_items, rows),
            table=None if self.table is None else self.table.take(rows),
            extras=[_taken(extra, rows) for extra in self.extras],
            spares=None if self.spares is None else _taken(self.spares, rows),
        )

"""The pipeline DSL. Each call adds a stage and returns its output, which may feed several."""

from __future__ import annotations

from collections.abc import AsyncIterable, Awaitable, Callable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Generic, Literal, Protocol, Self, TypeVar, Unpack, overload

from headrace import _ends, _expressions, _options, _schema, _sinks, _stateful
from headrace._aggregates import Aggregate, require_order
from headrace._connector import Sink
from headrace._ends import End
from headrace._errors import PipelineError
from headrace._flow import Flow
from headrace._functions import Options, step_of
from headrace._graph import Layout, Output, Ref, Stage
from headrace._handlers import Reject
from headrace._options import WriteOptions
from headrace._record import Record
from headrace._schema import Unit
from headrace._stateful import Grouped
from headrace._times import Duration, milliseconds
from headrace._windows import Window

if TYPE_CHECKING:
    from datetime import datetime

    from headrace._keyed import KeyedStream, WindowedStream
    from headrace._launch import RunOptions

T = TypeVar("T", covariant=True)
U = TypeVar("U")
R = TypeVar("R")
In = TypeVar("In", contravariant=True)
Out = TypeVar("Out", covariant=True)
FrameFormat = Literal["numpy", "arrow", "pandas", "polars"]
BatchFormat = Literal["list", FrameFormat]
PACKAGES = {
    "list": "builtins",
    "numpy": "numpy",
    "arrow": "pyarrow",
    "pandas": "pandas",
    "polars": "polars",
}


class _Expression(Protocol):
    """One of Polars', which need not be installed."""

    def alias(self, name: str) -> Any: ...


class _Called(Protocol[In, Out]):
    def __call__(self, item: In, /) -> Out: ...


# A class whose instances are functions.
_Factory = type[_Called[U, R]]
_Several = Iterable[R] | Awaitable[Iterable[R]] | AsyncIterable[R]
_Stateful = Callable[[Any, U], tuple[Any, R] | Awaitable[tuple[Any, R]]] | type[Any]


class _StageHandle:
    def __init__(self, flow: Flow) -> None:
        self._flow = flow

    def set_name(self, name: str) -> Self:
        """Names the stage just added. A new version of a job finds saved state by that name."""
        stage = self._flow.operation.stage
        if not isinstance(name, str) or not name:
            raise PipelineError(f"a stage's name is text, and not {name!r}")
        if any(
            each.stage.name == name and each.stage is not stage
            for each in self._flow.graph.operations
        ):
            raise PipelineError(f"two stages are named '{name}'")
        stage.name = name
        return self

    def dead_letters_to(self, end: End | Sink[str], **options: Unpack[WriteOptions]) -> Self:
        """Takes the items that the stage just added fails on, so that the others flow on."""
        self._flow.operation.stage.dead_letters = _sinks.target(end, options)
        return self

    def dead_letters(self) -> Stream[str]:
        """The same as a stream, of JSON objects of `item`, `error` and `stage`."""
        flow = self._flow
        letters = flow.graph.letters_of([flow.operation.stage], Stage("dead-letters"))
        if not letters.inputs:
            flow.graph.operations.pop()
            raise PipelineError(f"a {flow.operation.stage.kind} fails on no item")
        return Stream(replace(flow, output=Output(letters)))


class SinkStage(_StageHandle):
    """The stage that `write_to` added. Its dead letters are the items that the target refuses."""


class Stream(_StageHandle, Generic[T]):
    """Items of one type, from `Pipeline.read_from` or from a stage.

    Wherever a function is asked for, an `async def` will do, and so will a class with a `__call__`,
    which each worker makes once from `args=`.
    """

    # ---- For each item ----

    @overload
    def map(self, function: _Factory[T, Awaitable[R]], **options: Unpack[Options]) -> Stream[R]: ...
    @overload
    def map(self, function: _Factory[T, R], **options: Unpack[Options]) -> Stream[R]: ...
    @overload
    def map(
        self, function: Callable[[T], Awaitable[R]], **options: Unpack[Options]
    ) -> Stream[R]: ...
    @overload
    def map(self, function: Callable[[T], R | Reject], **options: Unpack[Options]) -> Stream[R]: ...
    def map(self, function: Any, **options: Unpack[Options]) -> Stream[Any]:
        """Results are any objects that pickle. A dataclass as their annotation makes columns."""
        step = step_of("map", function, options)
        return Stream(self._flow.call(Stage("map"), step, _schema.of_results(function)))

    def filter(
        self,
        keep: Callable[[T], object] | _Factory[T, object] | _Expression,
        **options: Unpack[Options],
    ) -> Stream[T]:
        """By a function, or by a Polars expression that works row by row."""
        if _expressions.is_expression(keep) and not options:
            return Stream(_expressions.add(self._flow, "filter", [keep], {}))
        return Stream(
            self._flow.call(Stage("filter"), step_of("filter", keep, options, passes=True))
        )

    def flat_map(
        self,
        function: Callable[[T], _Several[R]] | _Factory[T, _Several[R]],
        **options: Unpack[Options],
    ) -> Stream[R]:
        """The function returns or yields any number of results."""
        results = _schema.of_results(function, in_list=True)
        return Stream(
            self._flow.call(Stage("flat-map"), step_of("flat-map", function, options), results)
        )

    def map_using_map(
        self,
        map: str,
        key: str | Callable[[T], object],
        function: Callable[[T, str | None], R],
        **options: Unpack[Options],
    ) -> Stream[R]:
        """`function(item, value)` gets the text that the map now has for the key, or None."""
        stage = Stage("map-using-map")
        flow, ref, _ = self._flow.field(stage, key, "key")
        layout = replace(flow.layout, extras=(stage,))
        flow = flow.select(stage, layout, [*flow.own_columns(), ref], "keys", for_look_up=True)
        layout = replace(layout, extras=(stage, "found"))
        flow = flow.then(
            "look_up", stage, layout, settings=map.removeprefix("map:"), role="look-up"
        )
        step = step_of("map-with-value", function, options, leads={})
        return Stream(flow.call(stage, step, _schema.of_results(function)))

    def map_using_table(
        self,
        database: str,
        field: str | Callable[[T], object] | Sequence[str],
        function: Callable[[T, dict[str, Any] | None], R],
        *,
        table: str,
        key: str | Sequence[str] | None = None,
        cache_rows: int = 100_000,
        cache_time: Duration = "1m",
        **options: Unpack[Options],
    ) -> Stream[R]:
        """`function(item, row)` gets the row whose `key` is the item's `field`, or None.

        The key's columns are by default named as the fields. Each batch takes one query, for the
        keys that the cache lacks.
        """
        stage = Stage("map-using-table")
        fields = [field] if callable(field) else _options.names_of(field, "field")
        if key is None and callable(field):
            raise PipelineError("map_using_table needs key= for the column that a function gives")
        end = _ends.parse(database, {"table": table, "key": key or fields})
        if end["kind"] != "POSTGRESQL" or len(end["key_columns"]) != len(fields) or not fields:
            raise PipelineError(
                "map_using_table takes postgresql://HOST/DATABASE, and a column for each field"
            )
        if not isinstance(cache_rows, int) or not 0 <= cache_rows < 2**62:
            raise PipelineError(f"cache_rows is {cache_rows!r}, but must be a number from 0 on")
        flow, ref, _ = self._flow.key(stage, fields)
        settings = {
            "end": end,
            "key": ref,
            "cache_rows": cache_rows,
            "cache_time": milliseconds(cache_time, "cache_time"),
        }
        layout = replace(flow.layout, extras=(*flow.layout.extras, "found"))
        flow = flow.then("table_look_up", stage, layout, settings=settings, role="look-up")
        step = step_of("map-with-value", function, options, leads={})
        return Stream(flow.call(stage, step, _schema.of_results(function)))

    # ---- For each batch ----

    @overload
    def map_batches(
        self,
        function: Callable[[list[T]], _Several[R]] | _Factory[list[T], _Several[R]],
        format: Literal["list"] = "list",
        **options: Unpack[Options],
    ) -> Stream[R]: ...
    @overload
    def map_batches(
        self,
        function: Callable[..., Any],
        format: BatchFormat = "list",
        *,
        schema: type[R],
        **options: Unpack[Options],
    ) -> Stream[R]: ...
    @overload
    def map_batches(
        self, function: Callable[..., Any], format: FrameFormat, **options: Unpack[Options]
    ) -> Stream[Any]: ...
    def map_batches(
        self,
        function: Any,
        format: BatchFormat = "list",
        *,
        schema: Any = None,
        **options: Unpack[Options],
    ) -> Stream[Any]:
        """The function takes a batch in that format, and returns any number of rows in any.

        The rows of a frame become `Record`s, or instances of the dataclass `schema`. In NumPy and
        pandas NaN stands for null, both ways, unless `schema` says that the field is a `float`.
        """
        import importlib.util

        if format not in PACKAGES:
            raise PipelineError(f"a batch's format is {', '.join(PACKAGES)}, and not {format!r}")
        if not self._flow.pipeline._has_own_python and not importlib.util.find_spec(
            PACKAGES[format]
        ):
            raise PipelineError(
                f'format="{format}" needs a package: pip install {PACKAGES[format]}'
            )
        results = (
            _schema.of_declared(schema) if schema else _schema.of_results(function, in_list=True)
        )
        if schema and not results:
            raise PipelineError(
                "schema= takes a NamedTuple, or a dataclass with no __init__ of its own"
            )
        payload = {
            "format": format,
            "kinds": _expressions.kinds_of(self._flow.item),
            "max_batch": options.get("max_batch"),
            "results": results and _expressions.declaration_of(results),
        }
        step = step_of("map-batches", function, options, payload=payload)
        return Stream(self._flow.call(Stage("map-batches"), step, results))

    def select(self, *fields: str | _Expression, **named: object) -> Stream[Record]:
        """Records of those fields or Polars expressions. Names alone need no Polars."""
        flow, sources = self._flow, [*fields, *named.values()]
        if not sources:
            raise PipelineError("select needs at least one field")
        if not all(isinstance(source, str) for source in sources):
            return Stream(_expressions.add(flow, "select", fields, named))
        pairs = zip([*fields, *named], sources, strict=True)
        types = (replace(flow.item.field(str(source)), name=str(name)) for name, source in pairs)
        layout = Layout(_schema.record_of(types), spread=True)
        return Stream(
            flow.select(Stage("select"), layout, [Ref(str(source)) for source in sources])
        )

    def with_columns(self, *expressions: _Expression, **named: object) -> Stream[Record]:
        """Adds or replaces fields, by Polars expressions that work row by row."""
        return Stream(_expressions.add(self._flow, "with-columns", expressions, named))

    # ---- Time ----

    def with_timestamps(
        self,
        field: str | Callable[[T], datetime | float | str],
        allowed_lag: Duration = "0s",
        idle_timeout: Duration | None = None,
        *,
        advance_when_idle: bool = False,
        max_ahead: Duration | None = None,
        unit: Unit | None = None,
        format: str | None = None,
        zone: str | None = None,
    ) -> Stream[T]:
        """Takes each item's event time from it. The watermark follows the newest by `allowed_lag`.

        A split that has had nothing for `idle_timeout` stops holding back the others, and with
        `advance_when_idle` its time moves on with the clock. An item more than `max_ahead` ahead of
        the clock is late. The last three read a field that is no datetime, as in `hr.time`.
        """
        stage = Stage("event-time")
        if advance_when_idle and idle_timeout is None:
            raise PipelineError("advance_when_idle needs an idle_timeout")
        flow, ref, found = self._flow.field(stage, field, "time")
        name = field if isinstance(field, str) else ""
        if found.kind in ("INTEGER", "REAL") and not unit:
            raise PipelineError(
                f"the field '{name}' is a number: say what it counts, as in unit=\"ms\""
            )
        if found.kind not in ("ANY", "TIME", "DATE", "TEXT", "INTEGER", "REAL"):
            raise PipelineError(f"the field '{name}' is {found.shown()}, which is no time")
        reading = _schema.time(unit=unit, format=format, zone=zone).message()
        settings = {
            "field": ref,
            "reading": {"kind": "TIME", "name": name or "time", **reading},
            "allowed_lag": milliseconds(allowed_lag, "allowed_lag"),
            "idle_timeout": None
            if idle_timeout is None
            else milliseconds(idle_timeout, "idle_timeout"),
            "advance_when_idle": advance_when_idle,
            "max_ahead": None if max_ahead is None else milliseconds(max_ahead, "max_ahead"),
        }
        return Stream(flow.then("stamp", stage, flow.layout, settings=settings, stamped=True))

    def with_ingestion_timestamps(self) -> Stream[T]:
        """Stamps items with the clock."""
        flow = self._flow
        return Stream(flow.then("stamp", Stage("ingestion-time"), flow.layout, stamped=True))

    # ---- With state, over the whole stream. KeyedStream describes them. ----

    def group_by(
        self, field: str | Callable[[T], object], /, *more: str | Callable[[T], object]
    ) -> KeyedStream[T]:
        from headrace._keyed import KeyedStream

        for each in (field, *more):
            if isinstance(each, str):
                self._flow.item.field(each)
            elif not callable(each):
                raise PipelineError(f"group_by takes names and functions, and not {each!r:.80}")
        return KeyedStream(Grouped(self._flow, (field, *more)))

    def window(self, window: Window) -> WindowedStream[T]:
        return self._whole().window(window)

    def aggregate(self, /, **aggregates: Aggregate) -> Stream[Record]:
        return self._whole().aggregate(**aggregates)

    def rolling_aggregate(self, /, **aggregates: Aggregate) -> Stream[Record]:
        return self._whole().rolling_aggregate(**aggregates)

    def top_n(
        self, n: int, field: str | Callable[[T], object] | None = None, *, ties: bool = False
    ) -> Stream[Record]:
        return self._whole().top_n(n, field, ties=ties)

    def map_stateful(
        self,
        function: _Stateful[T, R],
        initial: object = None,
        ttl: Duration | None = None,
        **options: Unpack[Options],
    ) -> Stream[R]:
        return self._whole().map_stateful(function, initial, ttl, **options)

    def distinct(self, *, ttl: Duration | None = None) -> Stream[T]:
        """Keeps the first of equal items."""
        return self._whole().distinct(ttl=ttl)

    def sort(self, *fields: str | Callable[[T], object], reverse: bool = False) -> Stream[T]:
        """Of a bounded stream that fits in memory. It is stable, and nulls come last."""
        if not self._flow.operation.bounded:
            raise PipelineError("sort needs a bounded stream, as from a file or a list")
        stage = Stage("sort")
        for field in fields:
            if isinstance(field, str):
                require_order(self._flow.item.field(field), "sort")
        flow, key, _ = self._flow.key(stage, fields)
        layout = Layout(replace(flow.item, optional=True), extras=(stage,))
        flow = flow.select(stage, layout, [Ref(), key or Ref()], "keys", for_order=True)
        return Stream(
            flow.then("sort", stage, layout, settings={"reverse": reverse}, stamped=False)
        )

    def _whole(self) -> KeyedStream[T]:
        from headrace._keyed import KeyedStream

        return KeyedStream(Grouped(self._flow))

    def migrate_state(self, function: Callable[[Any], Any], *, version: int = 1) -> Self:
        """For the `map_stateful` or `process` just added: `function(old)` returns the new state.

        It converts each state of a snapshot from before that `version`, and so only once.
        """
        _stateful.add_migration(self._flow, function, version)
        return self

    # ---- The shape of the graph ----

    def side_output(self, name: str) -> Stream[Any]:
        """What the `process` just added emits `to=` that name."""
        return Stream(_stateful.side_output(self._flow, name))

    def merge(self, other: Stream[U], /, *more: Stream[U]) -> Stream[T | U]:
        if not all(isinstance(stream, Stream) for stream in (other, *more)):
            raise PipelineError("merge takes streams")
        return Stream(self._flow.merge([stream._flow for stream in (other, *more)]))

    def rebalance(self) -> Stream[T]:
        """Spreads items over all slots, so that later stages run in parallel. Order is lost."""
        return Stream(self._flow.then("spread", Stage("rebalance"), self._flow.layout))

    def distribute(self) -> Stream[T]:
        """Rebalances only in a cluster, so that the functions after it use every member."""
        flow, settings = self._flow, {"only_in_cluster": True}
        return Stream(flow.then("spread", Stage("distribute"), flow.layout, settings=settings))

    # ---- The end ----

    def write_to(self, end: End | Sink[Any], **options: Unpack[WriteOptions]) -> SinkStage:
        """A record is written as a JSON object, or as a row. A `str` stands as it is."""
        return SinkStage(_sinks.add_sink(self._flow, _sinks.target(end, options)))

    def collect(self, **options: Unpack[RunOptions]) -> list[T]:
        """Runs what this bounded stream needs, and returns its items. No other sink is written."""
        if not self._flow.operation.bounded:
            raise PipelineError("collect needs a stream that ends: give read_from a limit=")
        return self._flow.pipeline._collect(self._flow, options)

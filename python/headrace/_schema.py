"""What is known of a stream's items while its pipeline is built: the Type of pipeline.proto."""

from __future__ import annotations

import collections.abc
import dataclasses
import re
import sys
import types
import typing
from collections.abc import Callable, Iterable
from dataclasses import MISSING, dataclass, replace
from datetime import date, datetime
from enum import Enum
from typing import Any, Literal

from headrace import _classes
from headrace._errors import PipelineError
from headrace._times import EPOCH

Unit = Literal["s", "ms", "us", "ns"]
NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 1000, "ns": 1}
SCALARS: dict[Any, str] = {
    bool: "BOOL",
    int: "INTEGER",
    float: "REAL",
    datetime: "TIME",
    str: "TEXT",
    bytes: "BYTES",
    date: "DATE",
    Any: "ANY",
    object: "ANY",
}
MAX_DEPTH = 32


@dataclass(frozen=True)
class TimeReading:
    unit: Unit | None = None
    format: str | None = None
    zone: str | None = None

    def message(self) -> dict[str, Any]:
        return {
            "unit_ns": NANOSECONDS[self.unit] if self.unit else 0,
            "format": self.format or "",
            "zone": self.zone or "",
        }


def time(
    *, unit: Unit | None = None, format: str | None = None, zone: str | None = None
) -> TimeReading:
    """Says how a field is read, as in `Annotated[datetime, hr.time(unit="ms")]`.

    A number counts `unit` since 1970. Text has the `format` of `strptime`, or else ISO 8601, and is
    in the `zone` of that name unless it has an offset. The default zone is UTC.
    """
    if unit is not None and unit not in NANOSECONDS:
        raise PipelineError(f"a time's unit is s, ms, us or ns, and not {unit!r}")
    if unit and format:
        raise PipelineError(
            "a time has a unit if it is a number or a format if it is text, not both"
        )
    for code in re.findall("%.", format or ""):
        if code in ("%j", "%G", "%V"):
            raise PipelineError(
                f"a time's format would skip {code}: read the field as text, and use strptime"
            )
    if zone is not None:
        import zoneinfo

        try:
            zoneinfo.ZoneInfo(zone)
        except (KeyError, ValueError, OSError):
            raise PipelineError(
                f"there is no time zone {zone!r}: name one as Europe/Oslo"
            ) from None
    return TimeReading(unit, format, zone)


@dataclass(frozen=True)
class Type:
    kind: str = "ANY"
    name: str = ""  # As a field.
    optional: bool = False
    parts: tuple[Type, ...] = ()
    # A record's class. It has none if it is a dict, and `Record` is given as "".
    cls: type | Literal[""] | None = None
    default: Any = dataclasses.field(default_factory=lambda: MISSING, compare=False)
    choices: tuple[Any, ...] = ()
    reading: TimeReading = dataclasses.field(default=TimeReading(), compare=False)
    # It is a dict whose fields are not known, but all are text.
    all_text: bool = False

    @property
    def names(self) -> list[str]:
        return [part.name for part in self.parts]

    @property
    def has_own_column(self) -> bool:
        return (
            not self.optional and self.kind in SCALARS.values() and self.kind not in ("ANY", "DATE")
        )

    def field(self, name: str) -> Type:
        """Raises if there can be none of that name."""
        head, dot, rest = name.partition(".")
        if self.kind in ("RECORD", "TUPLE") and self.parts:
            for part in self.parts:
                if name == part.name or (dot and head == part.name and name not in self.names):
                    found = part if name == part.name else part.field(rest)
                    return replace(found, name=name, optional=found.optional or self.optional)
            import difflib

            close = difflib.get_close_matches(name, self.names, 1)
            hint = f". Did you mean '{close[0]}'?" if close else ""
            raise PipelineError(f"there is no field '{name}', only {', '.join(self.names)}{hint}")
        if self.kind in ("ANY", "MAPPING", "LIST"):
            return Type(name=name, all_text=self.all_text)
        advice = ": read JSON or CSV with format= or schema=" if self.kind == "TEXT" else ""
        raise PipelineError(f"there is no field '{name}', since it is {self.shown()}{advice}")

    def shown(self) -> str:
        if isinstance(self.cls, type):
            return self.cls.__name__
        names = (cls.__name__ for cls, kind in SCALARS.items() if kind == self.kind)
        return next(names, self.kind.lower())

    def message(self, encode: Callable[[Any], str]) -> dict[str, Any]:
        message: dict[str, Any] = {"kind": self.kind, "name": self.name, "optional": self.optional}
        if self.parts:
            message["parts"] = [part.message(encode) for part in self.parts]
        if self.cls is not None:
            message["class_name"] = self.cls and _classes.note(self.cls)
        if self.default is not MISSING:
            message["fallback"] = encode(self.default)
        if self.choices:
            message["choices"] = list(map(encode, self.choices))
        if self.kind == "DATE":  # It is the same day in any zone.
            return message | replace(self.reading, zone=None).message()
        return message | self.reading.message() if self.kind == "TIME" else message


ANY, TEXT, TIME = Type(), Type("TEXT"), Type("TIME")


def record_of(fields: Iterable[Type]) -> Type:
    """That of a `Record`."""
    parts = tuple(replace(field, default=MISSING) for field in fields)
    names = [part.name for part in parts]
    if twice := [name for name in names if names.count(name) > 1]:
        raise PipelineError(f"the results would have two fields '{twice[0]}': name one otherwise")
    return Type("RECORD", parts=parts, cls="")


def named_only(names: Iterable[str]) -> Type:
    """Records whose fields may hold anything."""
    return Type("RECORD", parts=tuple(Type(name=name) for name in names))


def is_record_class(cls: Any) -> bool:
    if not isinstance(cls, type):
        return False
    return dataclasses.is_dataclass(cls) or (issubclass(cls, tuple) and hasattr(cls, "_fields"))


def has_own_init(cls: type) -> bool:
    """Making one from its fields may do more than store them, so it must be done only once."""
    if not dataclasses.is_dataclass(cls):
        return False
    code = cls.__init__.__code__
    parameters = code.co_varnames[1 : code.co_argcount + code.co_kwonlyargcount]
    is_plain = set(parameters) == {field.name for field in dataclasses.fields(cls)}
    return hasattr(cls, "__post_init__") or not is_plain or not code.co_filename.startswith("<")


def fresh_defaults(cls: Any) -> list[str]:
    """The fields whose `default_factory` may make something else each time, as `uuid4` does."""

    def is_constant(factory: Any) -> bool:
        code = getattr(factory, "__code__", None)
        is_plain_class = isinstance(factory, type) and (
            factory.__module__ == "builtins"
            or (
                is_record_class(factory)
                and not has_own_init(factory)
                and not fresh_defaults(factory)
            )
        )
        return is_plain_class or bool(code and not code.co_names and not code.co_freevars)

    return [
        field.name
        for field in (dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ())
        if field.default_factory is not MISSING and not is_constant(field.default_factory)
    ]


def of_schema(schema: Any, *, is_field: bool = False) -> Type:
    if not is_record_class(schema) and not typing.is_typeddict(schema):
        raise PipelineError(
            f"a schema is a dataclass, a NamedTuple or a TypedDict, and not {schema!r}"
        )
    return _Reader(strict=True).record(schema, int(is_field))


def of_results(function: Any, *, in_list: bool = False) -> Type | None:
    """The class of records that a function says it returns, if there is one."""
    is_plain = isinstance(function, types.FunctionType | types.MethodType)
    target = function if is_plain else getattr(function, "__call__", None)  # noqa: B004
    try:
        returned = getattr(target, "__annotations__", {}).get("return")
        if isinstance(returned, str):
            returned = eval(returned, getattr(target, "__globals__", {}), _callers_names())
    except Exception:
        return None
    if in_list:
        is_union = typing.get_origin(returned) in (types.UnionType, typing.Union)
        returned = None if is_union else next(iter(typing.get_args(returned)), None)
    elif is_record_class(function) and not _classes.makes_functions(function):
        returned = function
    return of_declared(_classes.newest(returned) if isinstance(returned, type) else returned)


def of_declared(cls: Any) -> Type | None:
    if not is_record_class(cls) or has_own_init(cls):
        return None
    found = _Reader(strict=False).record(cls, 0)
    # Only columns of their own kind are checked, so the others may hold anything.
    parts = (part if part.has_own_column else Type(name=part.name) for part in found.parts)
    return replace(found, parts=tuple(parts)) if found.parts else None


def _callers_names() -> dict[str, Any]:
    """An annotation that is text may name a class within a function."""
    frame: Any = sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    return {name: value for name, value in frame.f_locals.items() if isinstance(value, type)}


class _Reader:
    """Unless it is `strict`, what it does not know may be anything."""

    def __init__(self, *, strict: bool) -> None:
        self._strict = strict

    def record(self, cls: Any, depth: int) -> Type:
        try:
            hints = typing.get_type_hints(
                cls, localns=_callers_names() or None, include_extras=True
            )
        except NameError as error:
            return self._unknown(f"the annotations of {cls.__name__} cannot be read: {error}")
        defaults: dict[str, Any] = getattr(cls, "_field_defaults", {})
        if dataclasses.is_dataclass(cls):
            hints, defaults = self._parameters(cls, hints)
        elif typing.is_typeddict(cls):
            defaults = dict.fromkeys(cls.__optional_keys__)
        elif not hints:
            hints = dict.fromkeys(cls._fields, Any)
        if not hints or (depth > 0 and (has_own_init(cls) or fresh_defaults(cls))):
            problem = (
                "has an __init__, a __post_init__ or a default_factory that varies, as no class "
                "within a schema may"
            )
            return self._unknown(f"{cls.__name__} {problem if hints else 'has no fields'}")
        parts = []
        for name, hint in hints.items():
            default = defaults.get(name, MISSING) if self._strict else MISSING
            part = self.of(hint, f"{cls.__name__}.{name}", depth + 1)
            part = replace(part, name=name, optional=part.optional or defaults.get(name, 0) is None)
            parts.append(replace(part, default=_fitting(default, part, cls)))
        return Type("RECORD", parts=tuple(parts), cls=None if typing.is_typeddict(cls) else cls)

    def _parameters(self, cls: Any, hints: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """The types and the defaults of what a dataclass is made from."""
        stored, fresh = dataclasses.fields(cls), fresh_defaults(cls)
        taken, defaults = {}, dict[str, Any]()
        for name, field in cls.__dataclass_fields__.items():
            if isinstance(hints[name], dataclasses.InitVar):
                taken[name] = hints[name].type
            elif field in stored and field.init:
                taken[name] = hints[name]
            if self._strict and name in fresh:
                defaults[name] = None  # For which the class's __init__ calls the factory.
            elif self._strict:
                factory = field.default_factory
                defaults[name] = field.default if factory is MISSING else factory()
        return taken, defaults

    def of(self, hint: Any, place: str, depth: int) -> Type:
        origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)

        def part(at: int) -> Type:
            return self.of(arguments[at], place, depth + 1) if arguments else ANY

        if depth > MAX_DEPTH:
            return self._unknown(f"{place} holds itself, or is nested more than {MAX_DEPTH} deep")
        if origin is typing.Annotated:
            readings = [each for each in arguments if isinstance(each, TimeReading)]
            if readings and part(0).kind not in ("TIME", "DATE"):
                return self._unknown(f"{place} has an hr.time, which is for a datetime or a date")
            return replace(part(0), reading=readings[-1]) if readings else part(0)
        if origin in (typing.Required, typing.NotRequired):
            return replace(part(0), optional=part(0).optional or origin is typing.NotRequired)
        if origin in (typing.Union, types.UnionType):
            others = [at for at, each in enumerate(arguments) if each is not type(None)]
            one = part(others[0]) if len(others) == 1 else ANY
            if self._strict and [arguments[at] for at in others] in ([int, float], [float, int]):
                one = Type("REAL")
            return replace(one, optional=len(others) < len(arguments))
        if origin is Literal:
            return Type("CHOICE", choices=arguments)
        if hasattr(hint, "__supertype__"):
            return self.of(hint.__supertype__, place, depth + 1)
        if origin in (list, collections.abc.Sequence):
            return Type("LIST", parts=(part(0),))
        if origin in (dict, collections.abc.Mapping) and (not arguments or arguments[0] is str):
            return Type("MAPPING", parts=(part(1),))
        if origin is tuple and arguments and ... not in arguments:
            parts = (replace(part(at), name=str(at)) for at in range(len(arguments)))
            return Type("TUPLE", parts=tuple(parts))
        return self._of_class(hint, place, depth)

    def _of_class(self, hint: Any, place: str, depth: int) -> Type:
        if is_record_class(hint) or typing.is_typeddict(hint):
            return self.record(hint, depth) if self._strict else ANY
        if isinstance(hint, type) and issubclass(hint, Enum):
            return Type("CHOICE", choices=tuple(hint))
        if isinstance(hint, type) and _classes.name_of(hint) == "decimal:Decimal":
            return Type("DECIMAL")
        if isinstance(hint, type) and hint in SCALARS:
            return Type(SCALARS[hint])
        return self._unknown(
            f"{place} is a {getattr(hint, '__name__', hint)}, which a schema cannot read. It can "
            "read bool, int, float, str, bytes, datetime, date, Decimal, enums, literals, records, "
            "lists, dicts and Any, each also with `| None`"
        )

    def _unknown(self, problem: str) -> Type:
        if self._strict:
            raise PipelineError(problem)
        return ANY


def _fitting(default: Any, field: Type, cls: type) -> Any:
    classes = {kind: scalar for scalar, kind in SCALARS.items() if kind not in ("ANY", "DATE")}
    wanted = classes.get(field.kind)
    if default is MISSING or default is None or wanted is None:
        return default
    if wanted is float and isinstance(default, int):
        return float(default)
    if not isinstance(default, wanted):
        raise PipelineError(f"the default of {cls.__name__}.{field.name} is no {field.shown()}")
    if isinstance(default, datetime):
        return EPOCH + (
            (default if default.tzinfo else default.replace(tzinfo=EPOCH.tzinfo)) - EPOCH
        )
    return wanted(default)

"""A user's function with its settings, as a step of the plan."""

from __future__ import annotations

import inspect
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict

from headrace import _classes, _shipping
from headrace._errors import PipelineError
from headrace._graph import Message, Step
from headrace._times import Duration, milliseconds

Failure = type[BaseException] | str


class Options(TypedDict, total=False):
    """Of a stage with a function. Neighbours fuse if their settings from `workers` on agree."""

    args: Sequence[Any]
    """For the constructor of a class, which each worker calls once."""
    retries: int
    """How often an item is tried again: by default 0 after an exception, and 2 after a crash."""
    retry_on: Failure | Sequence[Failure]
    """Exceptions that mean an outage, and not a bad item. The stage waits and tries again."""
    max_failures: int
    """The job fails after more bad items in a row than this. 0 sets no limit."""

    workers: int
    """On each member. The default is one for each CPU."""
    concurrency: int
    """How many calls of an `async def` each worker has in flight."""
    min_batch: int
    max_batch: int
    max_wait: Duration
    """How long an item waits for a call to have `min_batch`."""
    timeout: Duration
    """A worker whose call takes longer is replaced. The default is 10 minutes."""
    retry_for: Duration
    """An outage that lasts longer fails the job."""
    max_memory: int | str
    """A worker that passes this, in bytes or as "2GB", is replaced."""
    max_item_bytes: int | str
    threads: int
    """For the libraries of each worker. The default is an equal share of the cores."""


# The least and the most of each.
COUNTS = {
    "workers": (1, 1024),
    "concurrency": (1, 100_000),
    "min_batch": (1, 2**20),
    "max_batch": (1, 2**31),
    "threads": (0, 1024),
    "retries": (0, 1000),
    "max_failures": (0, 2**62),
}


def step_of(kind: str, function: Any, options: Mapping[str, Any] | None, **more: Any) -> Step:
    """`more` has fields of the Step, and further `payload`. With no options, it fuses with any."""
    require_function(function, kind)
    settings = None if options is None else _settings(options)
    options = options or {}
    payload = {"function": function, **more.pop("payload", {})}
    if "args" in options:
        if not _classes.makes_functions(function):
            raise PipelineError(
                f"args= is for a class with a __call__, which {label(function)} is not"
            )
        if not isinstance(options["args"], list | tuple):
            raise PipelineError(f"args= takes a tuple, such as ({options['args']!r:.40},)")
        payload["args"] = tuple(options["args"])
    if options.get("concurrency", 1) > 1 and not _is_async(function):
        raise PipelineError(f"concurrency= is for an `async def`, which {label(function)} is not")
    if retry_on := options.get("retry_on"):
        payload["retry_on"] = _failures(retry_on)
    _shipping.check(payload, label(function))
    own: Message = {
        name: settings.pop(name)
        for name in ("retries", "max_failures")
        if settings and name in settings
    }
    return Step(kind, label(function), payload, settings, own, **more)


def require_function(function: Any, user: str) -> None:
    if not callable(function):
        raise PipelineError(f"{user.replace('-', '_')} takes a function, and not {function!r:.80}")


def label(function: Any) -> str:
    name = getattr(function, "__name__", None) or type(function).__name__
    code = getattr(function, "__code__", None)
    if not code:
        return name
    file = _shipping.cell_of(code.co_filename) or Path(code.co_filename).name
    return f"{name} ({file}, line {code.co_firstlineno})"


def _is_async(function: Any) -> bool:
    targets = (function, function.__call__)
    return any(inspect.iscoroutinefunction(f) or inspect.isasyncgenfunction(f) for f in targets)


def _failures(given: Any) -> tuple[Failure, ...]:
    failures = (given,) if isinstance(given, type | str) else tuple(given)
    for each in failures:
        if not isinstance(each, str) and not (
            isinstance(each, type) and issubclass(each, BaseException)
        ):
            raise PipelineError(f"retry_on= takes classes of exceptions, and not {each!r}")
    return failures


def _settings(options: Mapping[str, Any]) -> Message:
    settings: Message = {}
    for name, value in options.items():
        if name not in Options.__annotations__:
            raise PipelineError(
                f"there is no setting {name}=, only {', '.join(Options.__annotations__)}"
            )
        if value is None:
            continue
        if name in COUNTS:
            least, most = COUNTS[name]
            if not isinstance(value, int) or not least <= value <= most:
                raise PipelineError(f"{name} is {value!r}, but must be from {least} to {most}")
            settings[name] = value
        elif name in ("max_wait", "timeout", "retry_for"):
            settings[name] = milliseconds(value, name)
        elif name in ("max_memory", "max_item_bytes"):
            settings[name] = size_of(value, name)
    if settings.get("min_batch", 1) > settings.get("max_batch", 2**31):
        raise PipelineError("min_batch cannot be more than max_batch")
    return settings


def size_of(size: Any, name: str) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([kmgt])(i?))?b?", str(size).lower())
    if not match:
        raise PipelineError(
            f'{name} is {size!r}, but must be bytes, or text such as "500MB" or "2GiB"'
        )
    scale: int = (1024 if match[3] else 1000) ** " kmgt".index(match[2] or " ")
    return int(float(match[1]) * scale)

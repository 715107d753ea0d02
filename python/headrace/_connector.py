"""Sources and sinks of one's own. Each is pickled as functions are, and runs in a worker."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeVar

T = TypeVar("T")
Failures = type[BaseException] | str | Sequence[type[BaseException] | str]


class Source(Generic[T]):
    """Has splits, each of which a generator reads from a position. Connect in `read`."""

    name: str = ""
    """Says what it reads, since a new version finds the positions by it. By default its class's."""
    bounded: bool = False
    """Every split ends."""
    repeats: bool = True
    """From one position, `read` always gives the same items in the same order."""
    retry_on: Failures = ()
    """Exceptions that mean an outage. The job waits, and calls `read` again."""

    def splits(self) -> Iterable[str]:
        """A name for each. Unless the source is bounded, it is asked again every few seconds."""
        return [""]

    def read(self, split: str, position: Any) -> Iterator[tuple[Iterable[T], Any]]:
        """Yields some items, as a list or a frame, and the position after them.

        `position` is one that it yielded, or None at first. With nothing to give, yield no items
        and do not block for long, since splits share a worker.
        """
        raise NotImplementedError

    def acknowledge(self, split: str, position: Any) -> None:
        """All items up to that position are committed. A crash may leave this call out,
        or bring it to a copy that did not yield that position.
        """

    def backlog(self, split: str, position: Any) -> int | None:
        """How many items wait after that position, or None if that is not known.

        It is asked between yields, at most once a second. An exception only goes to the log.
        """
        return None


@dataclass(frozen=True)
class Load:
    """What `Sink.prepare` returned, once a commit has stored it."""

    writer: str
    number: int
    """Rises with each load of that writer, with gaps. The two together name the load."""
    data: Any
    recovered: bool = False
    """It comes after a crash or an outage, so it may be published already."""


@dataclass
class SinkContext:
    writer: str
    """Different for every job, sink and slot, and the same after a restart."""
    position: Any = None
    """`prepare` may set it, and finds it as the last commit left it."""
    last: bool = False
    """The input has ended, or the job is stopping. Several calls may see it."""
    _refused: list[tuple[Any, str]] = field(default_factory=list, init=False, repr=False)

    def reject(self, item: Any, reason: str) -> None:
        """Makes a dead letter. `publish` must do so again for a load that is published already."""
        self._refused.append((item, str(reason)))


class Sink(Generic[T]):
    """Takes each commit's items in two phases. Each slot has a copy. Connect in `open`."""

    name: str = ""
    """Says what it writes, since a new version finds the loads by it. By default its class's."""
    single_writer: bool = False
    """One copy takes the whole stream."""
    format: Literal["list", "numpy", "arrow", "pandas", "polars"] = "list"
    """How `prepare` gets the items."""
    retry_on: Failures = ()
    """Exceptions that mean an outage. The job waits, and calls a new copy."""
    context: SinkContext

    def open(self) -> None:
        pass

    def prepare(self, items: Sequence[T] | Any) -> Any:
        """Returns what `publish` needs, or None. Nothing of it may be visible yet.

        It is called as a commit begins, if there are items or the context has a position.
        """
        return items

    def publish(self, load: Load) -> None:
        """May be called again for a load, and must then publish nothing twice."""
        raise NotImplementedError

    def close(self) -> None:
        pass

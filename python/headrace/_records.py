"""What a member reports. Times are milliseconds since 1970."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True, kw_only=True)
class Item:
    """One item of a topic."""

    value: Any
    """A string, a number, or the lists and dictionaries of a structured value."""
    time: int
    """Its timestamp or, if it has none, when it was written."""
    job: str
    """The name of the job that wrote it. Empty if a client did."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Backlog:
    """What a job has yet to commit of one split, or of all. A figure that is not known is None."""

    stage: str
    split: str
    items: int | None
    estimated: bool
    """The items are worked out from a sample."""
    bytes: int | None
    oldest_seconds: float | None
    catch_up_seconds: float | None
    """At the rate at which it has shrunk of late. None also while it does not shrink."""
    error: str
    """Why it could not be measured just now."""


@dataclass(frozen=True, slots=True, kw_only=True)
class DeadLetter:
    """An item that a stage failed on, which the job keeps."""

    id: str
    stage: str
    time: int
    exception: str
    """Its class or, if it is none of Python's, its message without the values."""
    headline: str
    item: str
    """This and `error` may be shortened. The sink of dead letters has them whole."""
    error: str
    obstacle: str
    """Why it cannot be replayed, if so."""


@dataclass(frozen=True, slots=True, kw_only=True)
class DeadLetterGroup:
    """Those of one stage with one exception."""

    count: int
    replayable: int
    newest: DeadLetter


@dataclass(frozen=True, slots=True, kw_only=True)
class DeadLettersOutcome:
    """What came of replaying or discarding."""

    taken: int
    left: int
    """Chosen, and left as they were because of the `obstacle`."""
    obstacle: str
    new_dead_letters: int
    """This and `late` are what the job counted meanwhile, of whichever items."""
    late: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Job:
    """A job, as it was when the member answered."""

    id: str
    name: str
    status: str
    """STARTING, RUNNING, SUSPENDED, COMPLETED, FAILED or CANCELLED."""
    submitted: int
    error: str
    restarts: int
    backlog: int | None = None
    """The items that wait for it, over the splits that can tell. None if none can."""
    total_backlog: Backlog | None = None
    """All splits together: the sums, the greatest age, and the longest time."""
    backlogs: tuple[Backlog, ...] = ()
    dead_letters: tuple[DeadLetterGroup, ...] = ()
    """Those that it keeps, largest group first."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Snapshot:
    """The saved state of a job, from which another can start."""

    name: str
    job: str
    created: int
    bytes: int

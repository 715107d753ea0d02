"""The client's entry point."""

import os
import subprocess
import sys
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, Self, TypeVar

from headrace import _text
from headrace._connection import Connection
from headrace._endpoint import PathLike, SocketEndpoint, TcpEndpoint
from headrace._errors import Error
from headrace._map import Map
from headrace._records import (
    Backlog,
    DeadLetter,
    DeadLetterGroup,
    DeadLettersOutcome,
    Item,
    Job,
    Snapshot,
)
from headrace._text import Value

R = TypeVar("R")


class Client:
    """A connection to one member, which threads may share.

    With no `target`, the member is the one in `home` (default: as for the command line). A
    `target` of HOST:PORT needs a `token` (default: $HEADRACE_TOKEN). TLS is on if `tls_ca` names a
    certificate to trust, and always off loopback.

    A `job` is a job's id, or its name, which means the newest job of that name.
    """

    def __init__(
        self,
        target: str | None = None,
        *,
        token: str | None = None,
        tls_ca: PathLike | None = None,
        home: PathLike | None = None,
    ) -> None:
        self._endpoint = (
            SocketEndpoint(home) if target is None else TcpEndpoint(target, token, tls_ca)
        )
        self._connection = Connection(self._endpoint)
        try:
            self._connection.call("Describe")
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Ends the connection and its subscriptions. Jobs go on."""
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def dashboard(self) -> str:
        """An address of the member's page. Whoever has it may suspend and cancel jobs."""
        return str(self._connection.call("OpenDashboard").name)

    # ---- Topics and maps ----

    def publish(self, topic: str, items: Iterable[Value]) -> None:
        """Appends the items as text, in batches of about 1 MiB. Returns once all are durable."""
        _require_many(items, "items")
        for batch in _text.batches(map(_text.encode, items), len):
            self._connection.call("Publish", topic=topic, items=batch)

    def subscribe(
        self,
        topic: str,
        *,
        from_start: bool = False,
        until_now: bool = False,
        timeout: float | None = None,
    ) -> Generator[Item, None, None]:
        """Yields what is published from this call on or, with `from_start`, from the oldest item.

        It goes on until it is closed or dropped or, with `until_now`, up to the item that is
        newest now. `timeout` seconds after this call, it raises TimeoutError.
        """
        replies = self._connection.stream(
            "Subscribe", timeout, topic=topic, from_start=from_start, until_now=until_now
        )
        next(replies)  # Says that the subscription has begun.
        return (item for reply in replies for item in _items(reply))

    def map(self, name: str) -> Map:
        """The map of that name. The first put creates it."""
        return Map(self._connection, name)

    # ---- Jobs ----

    def submit(
        self,
        program: PathLike,
        arguments: Sequence[PathLike | int | float] = (),
        *,
        name: str | None = None,
        snapshot: str | None = None,
        replay: bool = False,
        options: Sequence[str] = (),
    ) -> str:
        """Starts a Python script, a shipped job or a built one, and returns its id once it runs.

        This runs `headrace submit`, from the wheel or from PATH. `options` are more of its flags.
        With `replay`, the job first replays the dead letters that it takes over.
        """
        _require_many(arguments, "arguments")
        _require_many(options, "options")
        if os.fspath(program).startswith("-"):
            raise ValueError(f"a job's name or path cannot start with '-': {program!r}")
        wheels = Path(__file__).parent / "_engine/bin/headrace"
        command = [sys.executable, "-m", "headrace"] if wheels.exists() else ["headrace"]
        command += [*self._endpoint.flags, "submit", *options]
        if name is not None:
            command += ["-n", name]
        if snapshot is not None:
            command += ["-s", snapshot]
        if replay:
            command += ["--replay"]
        try:
            result = subprocess.run(
                [*command, program, *map(str, arguments)],
                env=os.environ | self._endpoint.variables,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
            )
        except FileNotFoundError:
            raise Error("To submit a job, put the headrace command on PATH") from None
        if result.returncode != 0:
            raise Error(result.stderr.strip() or f"headrace ended with {result.returncode}")
        return result.stdout.strip()

    def jobs(self) -> list[Job]:
        """All jobs, ended ones too."""
        return [_job(job) for job in self._connection.call("ListJobs").jobs]

    def status(self, job: str) -> Job:
        return _job(self._connection.call("GetJob", name=job))

    def wait(self, job: str, *, timeout: float | None = None) -> Job:
        """Returns the job once it is COMPLETED or CANCELLED. Raises its error if it FAILED."""
        for current in map(_job, self._connection.stream("WatchJob", timeout, name=job)):
            if current.status == "FAILED":
                raise Error(current.error)
            if current.status in ("COMPLETED", "CANCELLED"):
                return current
        raise Error(f"The member stopped before job '{job}' ended")

    def logs(self, job: str, *, follow: bool = False) -> Generator[str, None, None]:
        """Yields the job's log, a line at a time. With `follow`, goes on until the job ends."""
        for reply in self._connection.stream("ReadLogs", None, job=job, follow=follow):
            yield from map(_text.decode, reply.values)

    def cancel(self, job: str) -> Job:
        return self._control(job, "CANCEL")

    def drain(self, job: str) -> Job:
        """Ends the job's input, so that it emits its open windows and completes."""
        return self._control(job, "DRAIN")

    def suspend(self, job: str) -> Job:
        return self._control(job, "SUSPEND")

    def resume(self, job: str) -> Job:
        return self._control(job, "RESUME")

    def restart(self, job: str) -> Job:
        return self._control(job, "RESTART")

    def _control(self, job: str, action: str) -> Job:
        return _job(self._connection.call("Control", job=job, action=action))

    # ---- Dead letters ----
    # A letter is chosen if it fits each of `stage`, `exception` and `ids` that is given.

    def dead_letters(
        self,
        job: str,
        *,
        stage: str | None = None,
        exception: str | None = None,
        ids: Iterable[str] | None = None,
        limit: int | None = None,
    ) -> list[DeadLetter]:
        """Those that the job keeps, oldest first. With `limit`, only the newest so many."""
        choice = _choice(stage, exception, ids)
        if choice is None or limit == 0:
            return []
        replies = self._connection.stream(
            "ListDeadLetters", None, job=job, choice=choice, limit=limit
        )
        return [_record(DeadLetter, letter) for reply in replies for letter in reply.letters]

    def replay_dead_letters(
        self,
        job: str,
        *,
        stage: str | None = None,
        exception: str | None = None,
        ids: Iterable[str] | None = None,
    ) -> DeadLettersOutcome:
        """Gives their items to their stages again, once. Returns when the job has committed it."""
        return self._take_letters("ReplayDeadLetters", job, _choice(stage, exception, ids))

    def discard_dead_letters(
        self,
        job: str,
        *,
        stage: str | None = None,
        exception: str | None = None,
        ids: Iterable[str] | None = None,
    ) -> DeadLettersOutcome:
        """Makes a running job forget them. They stay in its sink of dead letters."""
        return self._take_letters("DiscardDeadLetters", job, _choice(stage, exception, ids))

    def _take_letters(self, method: str, job: str, choice: object) -> DeadLettersOutcome:
        if choice is None:
            return DeadLettersOutcome(taken=0, left=0, obstacle="", new_dead_letters=0, late=0)
        return _record(DeadLettersOutcome, self._connection.call(method, job=job, choice=choice))

    # ---- Snapshots ----

    def save_snapshot(self, job: str, name: str, *, cancel: bool = False) -> Snapshot:
        """With `cancel`, the job ends and does nothing that the snapshot does not include."""
        reply = self._connection.call("SaveSnapshot", job=job, name=name, cancel=cancel)
        return _record(Snapshot, reply)

    def snapshots(self) -> list[Snapshot]:
        reply = self._connection.call("ListSnapshots")
        return [_record(Snapshot, each) for each in reply.snapshots]

    def delete_snapshot(self, name: str) -> None:
        self._connection.call("DeleteSnapshot", name=name)


def _require_many(values: object, name: str) -> None:
    if isinstance(values, str | bytes):
        raise TypeError(f"{name} must be a list, not one string")


def _choice(stage: str | None, exception: str | None, ids: Iterable[str] | None) -> object:
    """None for an empty list of ids, which the member would take to mean all."""
    _require_many(ids, "ids")
    listed = None if ids is None else list(ids)
    return None if listed == [] else {"stage": stage, "exception": exception, "ids": listed}


def _items(reply: Any) -> Iterator[Item]:
    convert = _text.parse if reply.json else _text.decode
    for value, time in zip(reply.values, reply.times, strict=True):
        yield Item(value=convert(value), time=time, job=reply.job)


def _job(reply: Any) -> Job:
    total = _field(reply, "total_backlog")
    return _record(
        Job,
        reply,
        status=reply.Status.Name(reply.status),
        total_backlog=total and _record(Backlog, total),
        backlogs=tuple(_record(Backlog, each) for each in reply.backlogs),
        dead_letters=tuple(
            _record(DeadLetterGroup, group, newest=_record(DeadLetter, group.newest))
            for group in reply.dead_letters
        ),
    )


def _record(kind: type[R], message: Any, **converted: object) -> R:
    """Takes each field from the message's of the same name, unless it is given."""
    names = (field.name for field in fields(kind))  # type: ignore[arg-type]
    return kind(**{name: _field(message, name) for name in names} | converted)


def _field(message: Any, name: str) -> Any:
    is_absent = message.DESCRIPTOR.fields_by_name[name].has_presence and not message.HasField(name)
    return None if is_absent else getattr(message, name)

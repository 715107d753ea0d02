"""The test kit."""

from __future__ import annotations

import binascii
import json
import os
import socket
import subprocess
import tempfile
import weakref
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from headrace import _engine, _plan
from headrace._bundle import encoded
from headrace._errors import JobFailure
from headrace._functions import size_of
from headrace._graph import Stage
from headrace._launch import temporary_folder
from headrace._pipeline import Pipeline
from headrace._times import EPOCH, Duration, milliseconds, since_epoch

# A topic holds text. Beside each, the job writes its items as they were.
CAPTURED = "captured: "


class TestJob:
    """Runs a pipeline on simulated time, with real workers, and topics and maps in memory.

    It reads nothing until `run` or `advance`. Methods that run it raise `JobFailure` if it fails.
    No result should depend on `slots`, on `batch_items`, the most that a source reads at once, or
    on `state_memory`, the bytes of keyed state that stay in memory.
    """

    __test__ = False  # For pytest.

    def __init__(
        self,
        pipeline: Pipeline,
        *,
        slots: int = 3,
        batch_items: int = 1024,
        start_time: datetime = EPOCH,
        state_memory: int | str = "1GB",
    ) -> None:
        memory = max(size_of(state_memory, "state_memory"), 1)
        self._options = {"slots": slots, "batch_items": batch_items, "state_memory": memory}
        held = ExitStack()
        self._folder = held.enter_context(temporary_folder())
        self._reply: dict[str, Any] = {}
        ours, theirs = socket.socketpair()
        with ours, theirs:
            process = subprocess.Popen(
                [_engine.libexec() / "headrace-pipeline", "--test", str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
                env=os.environ
                | {"HEADRACE_LIBEXEC": str(_engine.libexec()), "HEADRACE_JOB_FOLDER": ""},
            )
            self._runner = ours.makefile("rw")
        held.callback(_end, self._runner, process)
        self._close = weakref.finalize(self, held.close)
        self._load("START", pipeline, time=since_epoch(start_time))

    def publish(self, topic: str, items: Iterable[Any]) -> None:
        """As `write_to` would: a `str` as it is, and the rest as JSON."""
        self._ask("PUBLISH", name=topic, values=list(map(encoded, items)))

    def put(self, map: str, key: object, value: object) -> None:
        self._ask("PUT", name=map, values=[encoded(key), encoded(value)])

    def run(self) -> None:
        """Runs and commits until the job completes or has to wait."""
        self._ask("RUN")

    def advance(self, duration: Duration) -> None:
        """The same, while the clock moves on."""
        self._ask("ADVANCE", time=milliseconds(duration, "the duration"))

    def drain(self) -> None:
        """Ends the sources, so that open windows close."""
        self._ask("DRAIN")

    def crash(self) -> None:
        """Drops the job's memory, and restores it from its last commit."""
        self._ask("CRASH")

    def upgrade(
        self, pipeline: Pipeline, *, slots: int | None = None, batch_items: int | None = None
    ) -> None:
        """Replaces the job with a new version that starts from its snapshot."""
        given = {"slots": slots, "batch_items": batch_items}
        self._options |= {name: value for name, value in given.items() if value is not None}
        self._load("UPGRADE", pipeline)

    def topic(self, name: str) -> list[Any]:
        """All that the job has written to it so far, as the items that they were."""
        return self._ask("TOPIC", name=CAPTURED + name)

    def get(self, map: str, key: object) -> str | None:
        return next(iter(self._ask("GET", name=map, values=[encoded(key)])), None)

    @property
    def completed(self) -> bool:
        return bool(self._reply["completed"])

    @property
    def late_items(self) -> int:
        """Those that windows refused."""
        return int(self._reply["late_items"])

    @property
    def state_entries(self) -> int:
        """Keys and positions in the committed state."""
        return int(self._reply["state_entries"])

    def close(self) -> None:
        """Stops its workers, as leaving a `with` or dropping the last reference also does."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def _load(self, action: str, pipeline: Pipeline, **more: int) -> None:
        graph = pipeline._graph.copy()
        bundle = pipeline._bundle(graph)
        for sink in graph.operations.copy():
            if sink.kind == "write" and sink.settings["end"]["kind"] == "TOPIC":
                end = {
                    "kind": "CAPTURE",
                    "name": CAPTURED + sink.settings["end"]["name"],
                    "format": "VALUES",
                }
                settings = {"end": end, "value": sink.settings.get("value")}
                graph.operations.append(replace(sink, stage=Stage("capture"), settings=settings))
        folder = Path(tempfile.mkdtemp(dir=self._folder))
        replace(bundle, nodes=_plan.nodes_of(graph)).write(folder)
        self._ask(action, name=str(folder), **self._options, **more)

    def _ask(self, action: str, **request: Any) -> list[Any]:
        self._runner.write(json.dumps({"action": action, **request}) + "\n")
        self._runner.flush()
        if not (line := self._runner.readline()):
            raise JobFailure("the job's process has ended")
        reply = json.loads(line)
        if reply["failure"]:
            raise JobFailure(reply["failure"])
        self._reply = reply
        return _engine.codec().decode(list(map(binascii.a2b_base64, reply["values"])))  # type: ignore[no-any-return]


def _end(runner: Any, process: subprocess.Popen[bytes]) -> None:
    runner.close()
    try:
        process.wait(5)
    except subprocess.TimeoutExpired:  # It is still in a call that was interrupted.
        process.kill()
        process.wait()

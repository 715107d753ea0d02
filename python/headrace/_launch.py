"""Runs a pipeline's folder through the `headrace` command, and waits for that."""

from __future__ import annotations

import codecs
import contextlib
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Literal, TypedDict

from headrace import _engine
from headrace._bundle import Bundle
from headrace._errors import JobFailure, PipelineError
from headrace._functions import size_of
from headrace._times import Duration, milliseconds


class JobOptions(TypedDict, total=False):
    slots: int
    """How many parts keyed work is divided into. The default is 8."""
    commit_interval: Duration
    """The default is 200 ms."""
    guarantee: Literal["exactly-once", "at-least-once"]
    state_memory: int | str
    """What the job holds of its keyed state, in bytes or as "2GB". The rest stays on disk."""


class RunOptions(JobOptions, total=False):
    debug: bool
    """Calls the functions in this process, so that `breakpoint()` works."""


@dataclass
class Invocation:
    """How `headrace run` or `headrace submit` was given the script that is running."""

    words: list[str]  # Those before the script.
    arguments: list[str]
    was_used: bool = False
    has_collected: bool = False

    @property
    def submits(self) -> bool:
        return next(word for word in self.words[1:] if word in ("run", "submit")) == "submit"


invocation: Invocation | None = None
PRINTED = "the job failed or was stopped, for the reason printed above"


def flags_of(options: Mapping[str, Any], given: list[str]) -> list[str]:
    """Those that are `given` on the command line go first."""
    flags = []
    for name, value in options.items():
        if name not in RunOptions.__annotations__:
            raise PipelineError(
                f"there is no setting {name}=, only {', '.join(RunOptions.__annotations__)}"
            )
        if name == "slots" and not (isinstance(value, int) and 1 <= value <= 1024):
            raise PipelineError(f"slots is {value!r}, but must be from 1 to 1024")
        if name == "guarantee" and value not in ("exactly-once", "at-least-once"):
            raise PipelineError(f'guarantee is "exactly-once" or "at-least-once", not {value!r}')
        flag = f"--{name.replace('_', '-')}"
        if name != "debug" and not any(word.partition("=")[0] == flag for word in given):
            flags.append(f"{flag}={_for_flag(name, value)}")
    return flags


def _for_flag(name: str, value: Any) -> Any:
    if name == "state_memory":
        return state_memory_of(value)
    return milliseconds(value, name, 1) if name == "commit_interval" else value


def state_memory_of(size: int | str) -> int:
    if (number := size_of(size, "state_memory")) < 10**6:
        raise PipelineError(f"state_memory is {size!r}, but must be 1MB at least")
    return number


@contextlib.contextmanager
def temporary_folder() -> Iterator[Path]:
    """If this process is killed, a shell that waits for the end of its input removes the folder."""
    folder = tempfile.TemporaryDirectory(prefix="headrace-", ignore_cleanup_errors=True)
    with subprocess.Popen(
        ["/bin/sh", "-c", 'read -r _; command -p rm -rf -- "$0"', folder.name],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as shell:
        try:
            with folder:
                yield Path(folder.name)
        finally:
            shell.kill()  # A forked child may hold its input open.


def launch(
    bundle: Bundle,
    folder: Path,
    words: list[str],
    arguments: list[str],
    *,
    travels: bool = False,
    debug: bool = False,
    output: IO[bytes] | None = None,
) -> None:
    """`words` come before the job. Raises JobFailure, and leaves no process however it ends."""
    if "HEADRACE_WORKER_INDEX" in os.environ:
        raise PipelineError(
            "a worker has imported a module that runs a pipeline: put that call under "
            '`if __name__ == "__main__":`'
        )
    failure, complaints = folder / "failure", folder / "complaints"
    address = str(folder / "debugger") if debug else ""
    plan = bundle.write(folder / "pipeline", travels=travels, debugger=address)
    with contextlib.ExitStack() as stack:
        listener = stack.enter_context(_listening(address)) if debug else None
        command = [*words, str(folder), *arguments]
        # A caller that takes the output also gets the command's complaints, as the exception.
        errors = stack.enter_context(complaints.open("wb")) if output else None
        source = None if "-" in bundle.files("read") else subprocess.DEVNULL
        process = stack.enter_context(
            _started(command, failure, source, output, errors, debug=debug)
        )
        if listener:
            stack.enter_context(_as_in_a_worker(plan["python"]))
            _serve(bundle, plan, listener, process)
        status = process.wait()
    said = complaints.read_text(errors="replace") if output else ""
    if status != 0:
        cause = failure.read_text(errors="replace") if failure.exists() else ""
        if status < 0:
            cause = f"the engine was ended by signal {-status}"
        raise JobFailure(cause or said.strip().removeprefix("headrace: ") or PRINTED)
    if said:
        print(said, end="", file=sys.stderr)
    if debug and bundle.on_completion:
        with _as_in_a_worker(plan["python"]):
            bundle.on_completion()


@contextlib.contextmanager
def _as_in_a_worker(python: Mapping[str, Any]) -> Iterator[None]:
    """Gives this process the pipeline's `environment` and `base_dir`, for a while."""
    variables, paths = os.environ.copy(), sys.path.copy()
    try:
        os.environ.update(python["environment"])
        sys.path[:0] = filter(None, [python["base_dir"]])
        with contextlib.chdir(python["base_dir"] or "."):
            yield
    finally:
        sys.path[:] = paths
        for name in python["environment"]:
            os.environ.pop(name, None)
        os.environ.update(variables)


@contextlib.contextmanager
def _started(
    command: list[str],
    failure: Path,
    source: int | None,
    output: IO[bytes] | None,
    errors: IO[bytes] | None,
    *,
    debug: bool,
) -> Iterator[subprocess.Popen[bytes]]:
    """A notebook or a test has its own streams, which the command cannot write to."""
    streams = (sys.stdout, sys.stderr)
    for stream in filter(None, streams):
        stream.flush()
    process = subprocess.Popen(
        command,
        stdin=source,
        stdout=output or (None if sys.stdout is sys.__stdout__ else subprocess.PIPE),
        stderr=errors or (None if sys.stderr is sys.__stderr__ and not debug else subprocess.PIPE),
        env=os.environ | {"HEADRACE_FAILURE_FILE": str(failure)},
    )
    copiers = [
        threading.Thread(target=_copy, args=pair, daemon=True)
        for pair in zip((process.stdout, process.stderr), streams, strict=True)
        if pair[0]
    ]
    try:
        for copier in copiers:
            copier.start()
        yield process
    finally:
        process.terminate()
        process.wait()
        for copier in copiers:
            copier.join()


def _copy(pipe: IO[bytes], stream: IO[str]) -> None:
    decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
    with pipe:
        while piece := os.read(pipe.fileno(), 1 << 16):
            stream.write(decoder.decode(piece))
            stream.flush()


def _listening(address: str) -> Any:
    import socket

    return socket.create_server(address, family=socket.AF_UNIX)


def _serve(bundle: Bundle, plan: Any, listener: Any, process: subprocess.Popen[bytes]) -> None:
    chain, relay = _engine.worker_module("chain"), _engine.worker_module("relay")
    chains = {at: chain.Chain(plan, at, payloads) for at, payloads in bundle.payloads().items()}
    for at, node in enumerate(bundle.nodes):
        if (connector := node.operation.connector) is not None:
            from headrace_worker.connectors.debugged import DebuggedConnector

            chains[at] = DebuggedConnector(connector)
    try:
        relay.Server(chains).serve(listener, lambda: process.poll() is not None)
    except chain.ContractError as error:
        raise JobFailure(str(error)) from None

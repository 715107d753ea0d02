"""Samples the stacks of workers with py-spy."""

from __future__ import annotations

import contextlib
import json
import math
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from stage_steps import StepError, Steps
from stage_tools import Tool

PY_SPY = Tool("py-spy", "0.4.3")
# Samples a second: of one worker at least and at most, and of all together.
LEAST_RATE, MOST_RATE, TOTAL_RATE = 20, 100, 800
PATIENCE_SECONDS = 10


class ProfileError(Exception):
    """The message is for whoever asked for the profile."""


class Frame(NamedTuple):
    name: str
    file: str = ""
    line: int = 0


Stack = tuple[Frame, ...]  # The outermost first.


@dataclass
class Recording:
    # Of the main thread, in order of time.
    stacks: list[Stack]
    # Why they are few, or none.
    trouble: str


def record(pids: Sequence[int], seconds: float) -> dict[int, Recording]:
    """Samples them all at once."""
    program = _provide()
    rate = max(LEAST_RATE, min(TOTAL_RATE // len(pids), MOST_RATE))
    with contextlib.ExitStack() as held:
        samplers = [_Sampler(program, pid, rate, seconds, held) for pid in pids]
        if any([sampler.await_start() for sampler in samplers]):
            time.sleep(seconds)
        for sampler in samplers:
            sampler.stop()
        return {pid: sampler.result() for pid, sampler in zip(pids, samplers, strict=True)}


def _provide() -> str:
    try:
        with contextlib.closing(Steps()) as steps:
            return PY_SPY.provide(steps)
    except StepError as error:
        raise ProfileError(
            "A profile needs py-spy, which is not on the member's PATH and cannot be fetched. "
            f"Install it there, as with `pip install py-spy`.\n{error}"
        ) from None


class _Sampler:
    """One py-spy, which ends with `held` at the latest."""

    def __init__(
        self, program: str, pid: int, rate: int, seconds: float, held: contextlib.ExitStack
    ) -> None:
        self._pid = pid
        self._said = ""
        self._output = held.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        # Its own limit counts whole seconds, and only ends one that is orphaned.
        limit = math.ceil(seconds) + PATIENCE_SECONDS
        flags = [f"--pid={pid}", f"--rate={rate}", f"--duration={limit}", "--idle"]
        flags += ["--full-filenames", "--format=speedscope"]
        self._process = held.enter_context(
            subprocess.Popen(
                [program, "record", *flags, f"--output=/dev/fd/{self._output.fileno()}"],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[self._output.fileno()],
                env=os.environ | {"RUST_BACKTRACE": "0", "RUST_LOG": "off"},
                errors="replace",
            )
        )
        held.callback(self._process.kill)

    def await_start(self) -> bool:
        """Returns false if it has given up."""
        for line in self._process.stdout or ():
            if "Sampling process" in line:
                return True
            self._said += line
        return False

    def stop(self) -> None:
        self._process.send_signal(signal.SIGINT)

    def result(self) -> Recording:
        try:
            self._said += self._process.communicate(timeout=PATIENCE_SECONDS)[0]
        except subprocess.TimeoutExpired:
            self._said = "it does not stop when asked"
        stacks = self._stacks()
        return Recording(stacks, self._trouble(has_samples=bool(stacks)))

    def _stacks(self) -> list[Stack]:
        try:
            file = json.load(self._output)
        except ValueError:
            return []
        frames = [Frame(f["name"], f["file"], f["line"]) for f in file["shared"]["frames"]]
        samples = (sample for thread in file["profiles"] for sample in thread["samples"])
        stacks = (tuple(frames[at] for at in sample) for sample in samples)
        # Only the main thread runs the code of the command line.
        return [stack for stack in stacks if stack and stack[0][:2] == ("<module>", "<string>")]

    def _trouble(self, *, has_samples: bool) -> str:
        worker = f"the worker {self._pid}"
        if not _is_alive(self._pid):
            when = "while it was sampled" if has_samples else "before it could be sampled"
            return f"Worker {self._pid} ended {when}. The job's log may say why."
        if has_samples:
            return ""
        if any(words in self._said.lower() for words in ("permission denied", "not permitted")):
            return f"The system does not let py-spy trace {worker}. {_advice_on_tracing(self._pid)}"
        if self._process.returncode in (0, -signal.SIGINT):
            return f"py-spy got no sample of {worker}. Give it more --seconds."
        return f"py-spy cannot sample {worker}: {self._said.strip().removeprefix('Error: ')}"


def _status(pid: int, name: str) -> str:
    with contextlib.suppress(OSError):
        for line in Path(f"/proc/{pid}/status").read_text(errors="replace").splitlines():
            if line.startswith(f"{name}:"):
                return line.split()[1]
    return ""


def _is_alive(pid: int) -> bool:
    return _status(pid, "State") not in ("", "Z", "X")


def _advice_on_tracing(pid: int) -> str:
    if (tracer := _status(pid, "TracerPid")) not in ("", "0"):
        return f"The process {tracer} traces it already: end that debugger or profiler first."
    yama = Path("/proc/sys/kernel/yama/ptrace_scope")
    if yama.exists() and (scope := int(yama.read_text())) > 1:
        return f"kernel.yama.ptrace_scope is {scope}, and must be 0 or 1."
    return (
        "The member needs the system calls ptrace and process_vm_readv: allow them in its "
        "container's seccomp profile, or in its service's SystemCallFilter."
    )

"""Runs the commands that set a stage up and clean up after it, each under a warden."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
import time
from pathlib import Path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from subprocess import Popen
    from typing import IO

OUTPUT_LINES_KEPT = 15
OUTPUT_BYTES_KEPT = 64 * 1024
# No pipe holds more, so one read empties it.
PIPE_BYTES = 1024 * 1024


class SetupError(Exception):
    """The stage cannot be set up. The message is for the submitter."""


class StepError(SetupError):
    """A command ran, and failed."""


class Steps:
    """Runs one command at a time. Only `interrupt` may be called from another thread."""

    def __init__(self) -> None:
        self.environment = dict(os.environ)
        self.is_activated = False
        self._interrupted = False
        self._wardens: list[Popen[bytes]] = []
        self._copiers: list[threading.Thread] = []

    def activate(self, venv: Path) -> None:
        """Makes later commands run in that environment."""
        self.environment["VIRTUAL_ENV"] = str(venv)
        self.environment["PATH"] = f"{venv}/bin:{os.environ.get('PATH', os.defpath)}"
        self.is_activated = True

    def interrupt(self) -> None:
        """Kills the command that runs, and refuses others until `resume`."""
        self._interrupted = True

    def resume(self) -> None:
        self._interrupted = False

    def check(self) -> None:
        """Raises if the job no longer wants the set-up."""
        if self._interrupted:
            raise SetupError("the stage's set-up was interrupted")

    def run_script(self, name: str, seconds: float | None = None) -> None:
        """Runs a file of the stage by its #! line, or else by Bash. It need not be executable."""
        with Path(name).open("rb") as script:
            first = script.readline()
        words = os.fsdecode(first[2:]).strip().split(None, 1) if first.startswith(b"#!") else []
        # Jet takes them for Bash scripts, so one that says sh may well use more.
        if not words or words[0] in ("/bin/sh", "/usr/bin/sh") or words[1:] == ["sh"]:
            words = ["bash", *(word for word in words[1:] if word != "sh")]
        self.run(name, [*words, f"./{name}"], seconds=seconds)

    def run(
        self,
        step: str,
        command: list[str],
        variables: Mapping[str, str] | None = None,
        *,
        seconds: float | None = None,
        quiet: bool = False,
    ) -> str:
        """Returns the last lines of output, all of which goes to the job's log unless `quiet`.

        What the command leaves in the background runs on until `close`.
        """
        import select
        from subprocess import PIPE, Popen

        self.check()
        warden = Popen(
            [sys.executable, "-ESs", Path(__file__).with_name("stage_warden.py"), *command],
            bufsize=0,
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            env={**self.environment, **(variables or {})},
            start_new_session=True,
        )
        self._wardens.append(warden)
        assert warden.stdin and warden.stdout and warden.stderr
        deadline = time.monotonic() + (seconds or float("inf"))
        tail, ended = b"", False
        while not ended:
            if self._interrupted or time.monotonic() > deadline:
                with contextlib.suppress(BrokenPipeError):
                    warden.stdin.write(b"k")
            ended = warden.stdout in select.select([warden.stdout, warden.stderr], [], [], 0.1)[0]
            if select.select([warden.stderr], [], [], 0)[0]:
                output = warden.stderr.read(PIPE_BYTES)
                tail = (tail + output)[-OUTPUT_BYTES_KEPT:]
                if not quiet:
                    _log(output)
        status = warden.stdout.readline().decode().strip()
        self._copiers.append(threading.Thread(target=_copy, args=[warden.stderr], daemon=True))
        self._copiers[-1].start()
        last_lines = "\n".join(tail.decode(errors="replace").splitlines()[-OUTPUT_LINES_KEPT:])
        if status != "0":
            self.check()
            if time.monotonic() > deadline:
                raise StepError(f"{step} was ended after its limit of {seconds:g} s:\n{last_lines}")
            raise StepError(f"{step} failed with status {status or 'unknown'}:\n{last_lines}")
        return last_lines

    def close(self) -> None:
        """Ends every process that a command started."""
        for warden in self._wardens:
            assert warden.stdin
            warden.stdin.close()
        for warden in self._wardens:
            warden.wait()
        for copier in self._copiers:
            copier.join(0.2)


def note(message: str) -> None:
    """Adds a line to the job's log."""
    _log(f"{message}\n".encode(errors="replace"))


def _copy(pipe: IO[bytes]) -> None:
    while output := pipe.read(PIPE_BYTES):
        _log(output)


def _log(output: bytes) -> None:
    # The log's reader may have died, and the clean-up must go on.
    with contextlib.suppress(OSError):
        os.write(sys.stderr.fileno(), output)

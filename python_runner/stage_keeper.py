"""Sets one Python stage up, and cleans up after it.

A job starts this in the stage's folder. It answers once on descriptor 3: "+" and the virtual
environment's path, or "-" and what went wrong. Then it waits for the end of its standard input,
which comes however the job ends, kills the workers that are left and runs cleanup.sh.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
import signal
import sys
import threading
from collections import deque
from pathlib import Path

import stage_venv

ANSWER = 3
CLEANUP_SECONDS = 60
OUTPUT_LINES_KEPT = 15


class StepError(Exception):
    """A step of the set-up failed."""


class Keeper:
    """Knows the process groups that must not outlive the job."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._workers: set[int] = set()
        self._step: int | None = None
        self._interrupted = False
        self.environment = dict(os.environ)

    def listen(self) -> None:
        """Follows the job's orders until it is gone."""
        for line in sys.stdin:
            order, _, group = line.partition(" ")
            if order == "track":
                self._workers.add(int(group))
            elif order == "forget":
                self._workers.discard(int(group))
            else:
                self._interrupt()
        self._interrupt()
        for worker in self._workers:
            _kill_group(worker)

    def _interrupt(self) -> None:
        with self._lock:
            self._interrupted = True
            if self._step is not None:
                _kill_group(self._step)

    def check(self) -> None:
        """Raises if the job no longer wants the set-up."""
        if self._interrupted:
            raise StepError("the stage's set-up was interrupted")

    def run(self, step: str, command: list[str], *, is_cleanup: bool = False) -> None:
        """Runs a command, and copies its output to the job's log."""
        import subprocess
        import tempfile

        # A file and not a pipe, which a daemon that the step starts would keep open.
        with tempfile.NamedTemporaryFile(dir="..") as file, Path(file.name).open("rb") as output:
            with self._lock:
                if not is_cleanup:
                    self.check()
                process = subprocess.Popen(
                    command,
                    stdin=subprocess.DEVNULL,
                    stdout=file,
                    stderr=file,
                    env=self.environment,
                    start_new_session=True,
                )
                self._step = process.pid
            limit = threading.Timer(CLEANUP_SECONDS, _kill_group, [process.pid])
            if is_cleanup:
                limit.start()
            tail: deque[bytes] = deque(maxlen=OUTPUT_LINES_KEPT)
            while process.returncode is None:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(0.2)
                lines = output.readlines()
                tail.extend(lines)
                with contextlib.suppress(BrokenPipeError):
                    os.write(sys.stderr.fileno(), b"".join(lines))
            limit.cancel()
            self._step = None
        if process.returncode != 0:
            last_lines = b"".join(tail).decode(errors="replace")
            raise StepError(f"{step} failed with status {process.returncode}:\n{last_lines}")

    def set_up(self) -> Path:
        """Returns the virtual environment, with requirements.txt and init.sh applied."""
        with stage_venv.provide(self.check) as venv:
            self.environment["VIRTUAL_ENV"] = str(venv.path)
            self.environment["PATH"] = f"{venv.path}/bin:{os.environ.get('PATH', os.defpath)}"
            for step, command in venv.missing_steps():
                print(f"Running {step}, once for this environment", file=sys.stderr)
                self.run(step, command)
            venv.mark_complete()
            if Path("init.sh").exists():
                self.run("init.sh", ["bash", "init.sh"])
            return venv.path


def _kill_group(group: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(group, signal.SIGKILL)


def main() -> None:
    # The member waits for this lock before it removes the job's files or starts the job again.
    fcntl.flock(os.open("..", os.O_RDONLY), fcntl.LOCK_SH)
    # A service manager signals every process at once, and this one must outlast the job.
    signal.signal(signal.SIGTERM, lambda *_: None)
    keeper = Keeper()
    listener = threading.Thread(target=keeper.listen)
    listener.start()
    try:
        answer = b"+" + bytes(keeper.set_up())
    except (StepError, OSError) as error:
        answer = b"-" + str(error).encode(errors="replace")
    with contextlib.suppress(BrokenPipeError), os.fdopen(ANSWER, "wb") as pipe:
        pipe.write(answer)
    listener.join()
    if Path("cleanup.sh").exists():
        try:
            keeper.run("cleanup.sh", ["bash", "cleanup.sh"], is_cleanup=True)
        except StepError as error:
            sys.exit(str(error).partition(":")[0])


if __name__ == "__main__":
    main()

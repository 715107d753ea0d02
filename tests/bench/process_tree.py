"""Accounts for every process that a command starts, including those that detach. Linux only.

This process adopts orphans, so all of them stay its descendants, and the kernel adds the CPU time
of each to this process's account of its children. Only one command may be measured at a time.
"""

import contextlib
import ctypes
import os
import resource
import threading
import time

import psutil

_PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    if ctypes.CDLL(None, use_errno=True).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != 0:
        raise OSError(ctypes.get_errno(), "cannot become a subreaper")


def descendants() -> list[psutil.Process]:
    return psutil.Process().children(recursive=True)


def kill_descendants() -> None:
    for process in descendants():
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


def reap(grace_seconds: float) -> None:
    """Waits for all descendants, and kills those that outlive the grace period."""
    deadline = time.monotonic() + grace_seconds
    with contextlib.suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                if time.monotonic() >= deadline:
                    kill_descendants()
                time.sleep(0.01)


def reaped_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cpu_seconds_so_far() -> float:
    """Returns the CPU time of all descendants, whether they have ended or not."""
    total = reaped_cpu_seconds()
    for process in descendants():
        with contextlib.suppress(psutil.NoSuchProcess):
            times = process.cpu_times()
            total += times.user + times.system + times.children_user + times.children_system
    return total


def memory_bytes() -> int:
    """Returns the descendants' summed PSS, which counts a shared page once."""
    return sum(map(_pss_bytes, descendants()))


class MemoryWatch(threading.Thread):
    """Samples the descendants' memory."""

    # Reading PSS walks page tables. Resting in proportion keeps that to about 2% of one core.
    _REST_PER_CPU_SECOND = 50

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.peak_bytes = 0
        self._stopped = threading.Event()

    def run(self) -> None:
        rest = 0.02
        while not self._stopped.wait(rest):
            before = time.thread_time()
            self.peak_bytes = max(self.peak_bytes, memory_bytes())
            rest = max(0.02, (time.thread_time() - before) * self._REST_PER_CPU_SECOND)

    def stop(self) -> None:
        self._stopped.set()
        if self.is_alive():
            self.join()


def _pss_bytes(process: psutil.Process) -> int:
    try:
        return process.memory_full_info().pss
    except psutil.Error:
        return 0  # It ended after it was listed.

"""The lines of code that a worker runs."""

from __future__ import annotations

import contextlib
import linecache
import os
import pickle
from collections.abc import Iterable
from pathlib import Path
from typing import NoReturn

FOLDER_VARIABLE = b"HEADRACE_JOB_FOLDER="


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"{module}.{name} is no plain value")


class Sources:
    """A pipeline ships its script's lines, whose file may be elsewhere, or have changed since."""

    def __init__(self, workers: Iterable[int]) -> None:
        self._shipped: dict[str, list[str]] = {}
        # What a notebook calls its files.
        self.cells: dict[str, str] = {}
        for folder in set(filter(None, map(_job_folder, workers))):
            with (
                contextlib.suppress(OSError, pickle.UnpicklingError),
                (folder / "pipeline/functions/shared").open("rb") as file,
            ):
                shared = _PlainUnpickler(file).load()
                self._shipped |= shared["sources"]
                self.cells |= shared["cells"]

    def line(self, file: str, number: int) -> str:
        """Empty if it cannot be read."""
        lines = self._shipped.get(file) or linecache.getlines(file)
        return lines[number - 1].strip() if 0 < number <= len(lines) else ""


def _job_folder(pid: int) -> Path | None:
    with contextlib.suppress(OSError):
        for variable in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0"):
            if variable.startswith(FOLDER_VARIABLE):
                return Path(os.fsdecode(variable.removeprefix(FOLDER_VARIABLE)))
    return None

"""Installs pinned software into the cache, once for each version of its recipe."""

import hashlib
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from bench import paths


class UnavailableError(Exception):
    """A contender cannot run on this machine. The message says why."""


def require(program: str | Path, remedy: str) -> None:
    if not shutil.which(program):
        raise UnavailableError(f"{program} is missing: {remedy}")


def call(*command: str | Path) -> None:
    """Runs one step of a set-up, silently unless it fails."""
    step = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if step.returncode != 0:
        raise UnavailableError(f"{' '.join(map(str, command))} failed:\n{step.stdout[-2000:]}")


def cached(name: str, recipe: Iterable[Path], build: Callable[[Path], None]) -> Path:
    """Returns the folder `name`, which `build` fills anew whenever a file of `recipe` changes."""
    folder = paths.CACHE / name
    stamp = folder / "recipe.sha256"
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in recipe)).hexdigest()
    if not stamp.exists() or stamp.read_text() != digest:
        print(f"Installing {name}", file=sys.stderr)
        if folder.exists():
            shutil.rmtree(folder)
        folder.mkdir(parents=True)
        build(folder)
        stamp.write_text(digest)
    return folder


def virtual_environment(name: str, *requirements: Path) -> Path:
    def build(folder: Path) -> None:
        call(paths.PYTHON, "-m", "venv", folder)
        files = [f"--requirement={file}" for file in requirements]
        call(folder / "bin/pip", "install", "--prefer-binary", *files)

    return cached(f"venvs/{name}", requirements, build)


def site_packages(environment: Path) -> Path:
    return next(environment.glob("lib/python3*/site-packages"))

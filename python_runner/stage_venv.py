"""Virtual environments for the stage in the working folder, cached by content."""

from __future__ import annotations

import contextlib
import fcntl
import os
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

RECIPES = (Path("requirements.txt"), Path("init.sh"))
# Beyond this many, the environments that were used longest ago are removed, unless in use.
CACHED_ENVIRONMENTS = 16


class Venv:
    """A virtual environment that sees the system's packages."""

    def __init__(self, path: Path, *, needs_pip: bool) -> None:
        self.path = path
        self._needs_pip = needs_pip

    def missing_steps(self) -> list[tuple[str, list[str]]]:
        """The name and command of each step that is left to build it."""
        if not self._needs_pip or (self.path / "complete").exists():
            return []
        # With -P, a file of the stage cannot stand in for a standard module.
        create = [sys.executable, "-P", "-m", "venv", "--clear", "--system-site-packages"]
        steps = [("python -m venv", [*create, str(self.path)])]
        if RECIPES[0].exists():
            pip = [f"{self.path}/bin/python", "-P", "-m", "pip", "--disable-pip-version-check"]
            install = [*pip, "install", "-q", "-r", "requirements.txt"]
            steps.append(("pip install -r requirements.txt", install))
        return steps

    def mark_complete(self) -> None:
        (self.path / "complete").touch()


@contextlib.contextmanager
def provide(check_interrupted: Callable[[], None]) -> Iterator[Venv]:
    """Yields the stage's environment, which no other process builds or changes meanwhile."""
    if not any(recipe.exists() for recipe in RECIPES):
        yield Venv(_create_bare(Path(f"{Path.cwd()}.venv")), needs_pip=False)
        return
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "headrace/venvs"
    cache.mkdir(parents=True, exist_ok=True)
    path = cache / _content_key()
    # Held until this process exits, which keeps the environment from eviction.
    fcntl.flock(os.open(f"{path}.use", os.O_RDONLY | os.O_CREAT, 0o600), fcntl.LOCK_SH)
    with path.with_suffix(".build").open("w") as building:
        while not _try_lock(building.fileno()):
            check_interrupted()
            time.sleep(0.1)
        yield Venv(path, needs_pip=True)
    _evict(cache)


def _create_bare(path: Path) -> Path:
    """What PEP 405 asks for and no more: `venv` takes longer to import than a job to start."""
    (path / "bin").mkdir(parents=True, exist_ok=True)
    for name in ("python", "python3"):
        (path / "bin" / name).unlink(missing_ok=True)
        (path / "bin" / name).symlink_to(sys.executable)
    home = Path(sys.executable).parent
    (path / "pyvenv.cfg").write_text(f"home = {home}\ninclude-system-site-packages = true\n")
    return path


def _content_key() -> str:
    """Covers the interpreter, the recipes, and the stage's files that they name, such as wheels."""
    import hashlib
    import re

    digest = hashlib.sha256(f"{sys.executable} {sys.version}".encode())
    pending, seen = list(RECIPES), set()
    while pending:
        path = pending.pop()
        if path in seen:
            continue
        seen.add(path)
        if path.is_dir():
            pending += sorted(path.iterdir())
        elif path.is_file():
            content = path.read_bytes()
            digest.update(bytes(path) + b"\0" + hashlib.sha256(content).digest())
            # An editable install points into this copy of the stage, so no other job can share it.
            if path.suffix in (".txt", ".in") and re.search(rb"(?m)^\s*(-e|--editable)", content):
                digest.update(bytes(Path.cwd()))
            if path.suffix in (".txt", ".in", ".sh"):
                pending += _named_files(path.parent, content)
    return digest.hexdigest()[:24]


def _named_files(folder: Path, recipe: bytes) -> list[Path]:
    words = (os.fsdecode(word.strip(b"\"'")) for word in recipe.replace(b"=", b" ").split())
    inside = (word for word in words if word and not word.startswith("/") and ".." not in word)
    return [folder / word for word in inside if os.path.lexists(folder / word)]


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _evict(cache: Path) -> None:
    import shutil

    newest_first = sorted(cache.glob("*/complete"), key=lambda marker: -marker.stat().st_mtime)
    for marker in newest_first[CACHED_ENVIRONMENTS:]:
        with marker.parent.with_suffix(".use").open("a") as use:
            if _try_lock(use.fileno()):
                marker.unlink(missing_ok=True)
                shutil.rmtree(marker.parent, ignore_errors=True)

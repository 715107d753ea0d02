"""Finds a program that PyPI has, or installs it once into the cache."""

from __future__ import annotations

import shutil
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

import stage_venv
from stage_steps import StepError, Steps, note


@dataclass(frozen=True)
class Tool:
    name: str  # Of both the package and its program.
    version: str  # To install. One that is there already may have any.

    def find(self) -> str | None:
        """On PATH, beside this interpreter, or in the cache."""
        cached = stage_venv.cache_folder(self.name) / self.version / "bin"
        places = (None, Path(sys.executable).parent, cached)
        return next(filter(None, (shutil.which(self.name, path=place) for place in places)), None)

    def provide(self, steps: Steps) -> str:
        """Returns its path, or raises StepError if the member's package index does not give it."""
        cache = stage_venv.cache_folder(self.name)
        with stage_venv.locked(cache / "lock", steps.check):
            if found := self.find():
                return found
            # pip runs from its wheel, and the system may have no other.
            if not (pip := bundled_wheel("pip")):
                raise StepError("There is no pip to fetch it with: install python3-venv.")
            note(f"Installing {self.name} {self.version}, once for this member")
            partial, pinned = cache / "partial", f"{self.name}=={self.version}"
            shutil.rmtree(partial, ignore_errors=True)
            # A member with no way to an index should find that out soon.
            patience = ["--retries=1", "--timeout=10", "--disable-pip-version-check"]
            install = ["install", "-q", *patience, "--only-binary=:all:", f"--target={partial}"]
            steps.run(
                f"pip install {pinned}",
                [sys.executable, "-I", f"{pip}/pip", *install, pinned],
                {"PIP_REQUIRE_VIRTUALENV": "0", "PIP_USER": "0"},
                quiet=True,
            )
            partial.rename(cache / self.version)
            return str(cache / self.version / "bin" / self.name)


def bundled_wheel(package: str) -> Path | None:
    """What the system's ensurepip would install."""
    bundled = f"{sysconfig.get_path('stdlib')}/ensurepip/_bundled"
    for folder in filter(None, (sysconfig.get_config_var("WHEEL_PKG_DIR"), bundled)):
        for wheel in Path(folder).glob(f"{package}-*.whl"):
            return wheel
    return None

"""Builds an environment from a recipe: with uv, or with pip where only pip will do."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import site
import sys
from pathlib import Path

from stage_interpreter import Python
from stage_pip_settings import PipSettings
from stage_recipe import PYLOCK, PYPROJECT, REQUIREMENTS, UV_LOCK, Recipe
from stage_steps import SetupError, StepError, Steps, note
from stage_tools import bundled_wheel
from stage_uv import UV

# With one of these, pip would look elsewhere than uv, and could find a stranger's package there.
UV_SOURCES = ("UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS")
# A line for a .pth file. Workers and scripts start in the stage's folder.
SRC_ON_PATH = "import os, sys; sys.path.append(os.path.abspath('src'))\n"
PIP_COMMAND = '#!/bin/sh\nexec "${0%/*}/python" -P -m pip "$@"\n'


class Installer:
    def __init__(self, recipe: Recipe, python: Python, steps: Steps, *, sees_system: bool) -> None:
        self._recipe = recipe
        self._python = python
        self._steps = steps
        self._sees_system = sees_system

    def build(self, venv: Path) -> None:
        """Replaces whatever is at that path."""
        recipe = self._recipe
        note(f"Building an environment on {self._python}, once for this recipe")
        # With -I, a file of the stage cannot stand in for a standard module.
        create = [
            self._python.executable,
            "-I",
            "-m",
            "venv",
            "--clear",
            "--without-pip",
            str(venv),
        ]
        if self._sees_system:
            create.append("--system-site-packages")
        self._steps.run("python -m venv", create)
        if self._sees_system or recipe.has_scripts:
            self._add_pip(venv)

        if recipe.source == REQUIREMENTS:
            lines = Path(REQUIREMENTS).read_text(errors="replace").splitlines()
            self._install_requirements(venv, ["-r", REQUIREMENTS], lines)
        elif recipe.source == PYLOCK:
            self._run_uv(venv, "pip install", ["-r", PYLOCK], with_sources=False)
        elif recipe.source == UV_LOCK:
            self._sync_lock(venv)
        elif recipe.source == PYPROJECT:
            self._install_unlocked(venv)
        if recipe.has_src_layout:
            (_packages_of(venv) / "headrace-src.pth").write_text(SRC_ON_PATH)

    def _add_pip(self, venv: Path) -> None:
        if not self._python.is_system:
            ensure = [f"{venv}/bin/python", "-I", "-m", "ensurepip", "--default-pip"]
            self._steps.run("python -m ensurepip", ensure, quiet=True)
            return
        # ensurepip takes seconds over this, which is longer than uv needs for most stages.
        for package in ("pip", "setuptools"):
            if wheel := bundled_wheel(package):
                shutil.unpack_archive(wheel, _packages_of(venv), "zip")
        for name in ("pip", "pip3", f"pip3.{self._python.version[1]}"):
            (venv / "bin" / name).write_text(PIP_COMMAND)
            (venv / "bin" / name).chmod(0o755)

    def _sync_lock(self, venv: Path) -> None:
        try:
            self._sync(venv, "--locked", with_sources=False)
        except StepError as error:
            if "needs to be updated" not in str(error):
                raise
            raise SetupError(
                f"{UV_LOCK} does not match {PYPROJECT}. Run `uv lock` in the stage's folder, and "
                f"submit again.\n{error}"
            ) from None

    def _install_unlocked(self, venv: Path) -> None:
        note(f"{PYPROJECT} has no lock file, so members may get different versions: run `uv lock`")
        pyproject = self._recipe.pyproject
        listed = [str(line) for line in pyproject["project"].get("dependencies", [])]
        if listed and "uv" not in pyproject.get("tool", {}):
            self._install_requirements(venv, ["--", *listed], listed)
        else:
            self._sync(venv, *_no_index(PipSettings()), with_sources=True)

    def _sync(self, venv: Path, *flags: str, with_sources: bool) -> None:
        # The environment is new, so all that --inexact spares is pip.
        only_needed = ["--no-default-groups", "--no-install-project", "--no-editable", "--inexact"]
        self._run_uv(venv, "sync", [*flags, *only_needed], with_sources=with_sources)

    def _install_requirements(self, venv: Path, arguments: list[str], lines: list[str]) -> None:
        """Installs what pip could, from where pip would."""
        settings = PipSettings()
        for_uv = ["--no-config", *_no_index(settings), *arguments]
        if any(map(os.environ.get, UV_SOURCES)):
            self._run_uv(venv, "pip install", for_uv, with_sources=True)
            return
        reason = self._reason_for_pip(settings, [line.strip() for line in lines])
        if not reason:
            try:
                self._run_uv(venv, "pip install", for_uv, with_sources=True)
                return
            except StepError:
                reason = "uv failed"
        note(f"Installing {self._recipe.source} with pip, because {reason}")
        if not (venv / "bin/pip").exists():
            self._add_pip(venv)
        python = f"{venv}/bin/python"
        pip = [python, "-P", "-m", "pip", "--disable-pip-version-check", "install", "-q"]
        path = f"{venv}/bin:{os.environ.get('PATH', os.defpath)}"
        variables = {"VIRTUAL_ENV": str(venv), "PATH": path}
        self._steps.run(f"pip install {' '.join(arguments)}", [*pip, *arguments], variables)

    def _reason_for_pip(self, settings: PipSettings, lines: list[str]) -> str | None:
        if unknown := settings.unknown_to_uv():
            return f"uv does not take pip's setting {unknown[0]}"
        if self._sees_system and (name := _held_by_system(lines)):
            return f"uv would not use the system's {name}"
        if UV.find():
            return None
        listed = [line for line in lines if line and not line.startswith("#")]
        if "--no-index" in listed or all(map(os.path.exists, listed)):
            return "it needs no index, and uv is not installed"
        with contextlib.suppress(StepError):
            UV.provide(self._steps)
            return None
        return "uv is not on PATH and cannot be fetched"

    def _run_uv(self, venv: Path, verb: str, arguments: list[str], *, with_sources: bool) -> None:
        try:
            uv = UV.provide(self._steps)
        except StepError as error:
            raise SetupError(
                f"{self._recipe.source} needs uv, which is not on the member's PATH and cannot be "
                f"fetched. Install uv there, or name a ready environment with --python.\n{error}"
            ) from None
        variables = PipSettings().for_uv(with_sources=with_sources)
        variables |= {"VIRTUAL_ENV": str(venv), "UV_PROJECT_ENVIRONMENT": str(venv)}
        if self._recipe.has_scripts:
            # A script that edits a package in place must not reach uv's cache through a link.
            variables["UV_LINK_MODE"] = "copy"
        common = [f"--python={venv}/bin/python", "--no-python-downloads", "--color=never"]
        note(f"Installing {self._recipe.source} with uv")
        self._steps.run(f"uv {verb}", [uv, *verb.split(), *common, *arguments], variables)


def _packages_of(venv: Path) -> Path:
    return next(venv.glob("lib/python*/site-packages"))


def _no_index(settings: PipSettings) -> list[str]:
    return ["--no-index"] if settings.is_on("no-index") else []


def _held_by_system(requirements: list[str]) -> str | None:
    """A listed package that the system has, and that is not pinned to another version."""
    from importlib import metadata

    folders = [*site.getsitepackages([sys.base_prefix]), site.getusersitepackages()]
    for line in requirements:
        if match := re.match(r"(\w[\w.-]*)\s*(?:\[.*?\])?\s*(?:==\s*([\w.]+)(?![\w.*]))?", line):
            for held in metadata.distributions(name=match[1], path=folders):
                if match[2] in (None, held.version.partition("+")[0]):
                    return match[1]
    return None

"""Installations of the build, which run with the checkout and the build tree out of reach."""

import shlex
import subprocess

import pytest

from e2e import harness
from e2e.harness import BUILD, REPOSITORY


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """What `cmake --install` makes, moved to another folder."""
    folder = tmp_path_factory.mktemp("installation")
    subprocess.run(["cmake", "--install", BUILD, "--prefix", folder / "first"], check=True)
    return (folder / "first").rename(folder / "moved here")


@pytest.fixture
def use_installation(tmp_path, monkeypatch):
    """Makes a prefix's `headrace` the one under test.

    It and `cmake` then run in a mount namespace where the checkout and the build tree are empty.
    """
    hide = "".join(
        f"mount -t tmpfs hidden {shlex.quote(str(tree))} && "
        for tree in sorted({BUILD, REPOSITORY}, reverse=True)
    )
    unshare = ["unshare", "--map-root-user", "--mount", "sh", "-c", f'{hide}exec "$0" "$@"']

    def use(prefix):
        assert subprocess.check_output([*unshare, "ls", "-A", REPOSITORY]) == b""
        programs = {"headrace": prefix / "bin/headrace", "cmake": "/usr/bin/cmake"}
        for name, program in programs.items():
            wrapper = tmp_path / name
            wrapper.write_text(f'#!/bin/sh\nexec {shlex.join([*unshare, str(program)])} "$@"\n')
            wrapper.chmod(0o755)
        monkeypatch.setattr(harness, "HEADRACE", tmp_path / "headrace")

    return use

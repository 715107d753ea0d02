"""Dask's local cluster."""

from pathlib import Path

from bench import install, paths
from bench.measure import Command
from bench.peers.isolation import isolated
from bench.programs import python_module

NAME = "Dask"


def chess(pgn: Path) -> Command:
    requirements = (
        folder / "requirements.txt" for folder in (Path(__file__).parent, paths.CHESS_HANDLERS)
    )
    venv = install.virtual_environment("dask", *requirements)
    return isolated(python_module(f"{__package__}.games", pgn, python=venv / "bin/python"))

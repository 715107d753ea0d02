"""The chess job's handler in one process. Argument: a PGN file."""

import sys
from pathlib import Path

import heatmap

from bench import chess_games

if __name__ == "__main__":
    chess_games.write_summary(heatmap.process(chess_games.items(Path(sys.argv[1]))))

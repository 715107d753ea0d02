"""The Python stage of `chess-heatmap`: one PGN game in, its report and its GIF out."""

from heatmap.handler import process

__all__ = ["process"]

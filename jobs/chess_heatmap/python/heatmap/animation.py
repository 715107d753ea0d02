"""Records a game as a GIF file that appears whole or not at all."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from heatmap.frames import Painter
from heatmap.gif import GifWriter
from heatmap.layout import Layout
from heatmap.options import Options
from heatmap.replay import Position
from heatmap.titles import Titles

_FINAL_PAUSE_MS = 3000


@contextmanager
def record(path: str, titles: Titles, options: Options) -> Iterator[Callable[[Position], None]]:
    """Gives a function that adds a frame. An exception in the block discards the file."""
    layout = Layout(options.size // 8, 3 if options.difference else 2, options.flip)
    painter = Painter(layout, titles)
    # The name is UTF-8 on disk, as the gallery's links are, whatever the worker's locale.
    with _replacing(options.out / os.fsdecode(path.encode())) as file:
        writer = GifWriter(file, layout.size, options.ply_ms)
        # By this, stale_gifs.cc tells the job's files from the user's, and from copies of them.
        writer.comment(f"chess-heatmap {path}".encode())
        yield lambda position: writer.add(painter.paint(position))
        writer.finish(options.ply_ms + _FINAL_PAUSE_MS)


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    # The temporary name is fixed, so a retry takes over what a killed attempt left.
    temporary = path.with_name(f".{path.name}.part")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with temporary.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())  # The engine never redoes a game that it has recorded.
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)

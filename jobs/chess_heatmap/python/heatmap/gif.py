"""Writes an animated GIF a frame at a time.

Pillow's own writer holds every frame in memory and compares each with the last, so only its
LZW encoder is used here.
"""

import struct
from typing import BinaryIO, NamedTuple

from PIL import Image

from heatmap import palette

_GLOBAL_PALETTE_OF_256 = 0xF7
_LOOP_FOREVER = b"!\xff\x0bNETSCAPE2.0\x03\x01\x00\x00\x00"
_KEEP_FRAME_WITH_TRANSPARENCY = 0x05
_BITS_PER_PIXEL = 8
_MIN_CENTISECONDS = 2  # Browsers slow anything shorter to a tenth of a second.


class Frame(NamedTuple):
    """Palette indices to lay over the frames before, at an offset."""

    image: Image.Image
    left: int
    top: int


class GifWriter:
    def __init__(self, file: BinaryIO, size: tuple[int, int], frame_ms: int) -> None:
        self._file = file
        self._frame_ms = frame_ms
        self._pending = b""  # The newest frame, whose delay depends on whether it is the last.
        screen = struct.pack("<HHBBB", *size, _GLOBAL_PALETTE_OF_256, palette.PAGE, 0)
        file.write(b"GIF89a" + screen + palette.RGB + _LOOP_FOREVER)

    def add(self, frame: Frame) -> None:
        if self._pending:
            self._write_pending(self._frame_ms)
        place = struct.pack("<4HBB", frame.left, frame.top, *frame.image.size, 0, _BITS_PER_PIXEL)
        self._pending = b"," + place + frame.image.tobytes("gif", "L") + b"\0"

    def finish(self, last_frame_ms: int) -> None:
        """At least one frame must have been added."""
        self._write_pending(last_frame_ms)
        self._file.write(b";")

    def _write_pending(self, milliseconds: int) -> None:
        delay = max(_MIN_CENTISECONDS, min((milliseconds + 5) // 10, 0xFFFF))
        control = struct.pack("<BHB", _KEEP_FRAME_WITH_TRANSPARENCY, delay, palette.TRANSPARENT)
        self._file.write(b"!\xf9\x04" + control + b"\0" + self._pending)

"""Writes an animated GIF a frame at a time; Pillow's writer would hold them all in memory."""

import struct
from typing import BinaryIO, NamedTuple, Self

from PIL import Image

from heatmap import palette

_GLOBAL_PALETTE_OF_256 = 0xF7
_LOOP_FOREVER = b"!\xff\x0bNETSCAPE2.0\x03\x01\x00\x00\x00"
_KEEP_FRAME_WITH_TRANSPARENCY = 0x05
_BITS_PER_PIXEL = 8
_MAX_BLOCK = 255
_MIN_CENTISECONDS = 2  # Browsers slow anything shorter to a tenth of a second.


class Frame(NamedTuple):
    """Whole rows of the picture, to lay over the frames before."""

    top: int
    height: int
    lzw: bytes

    @classmethod
    def of(cls, picture: Image.Image) -> Self:
        """Compresses a whole picture of palette indices."""
        blocks = picture.tobytes("gif", "L")  # Each is a length and that many bytes.
        lzw = bytearray()
        start = 0
        while start < len(blocks):
            end = start + 1 + blocks[start]
            lzw += blocks[start + 1 : end]
            start = end
        return cls(0, picture.height, bytes(lzw))


class GifWriter:
    def __init__(self, file: BinaryIO, size: tuple[int, int], frame_ms: int) -> None:
        self._file = file
        self._width = size[0]
        self._frame_ms = frame_ms
        self._pending: Frame | None = None  # Its delay depends on whether it is the last.
        screen = struct.pack("<HHBBB", *size, _GLOBAL_PALETTE_OF_256, palette.PAGE, 0)
        file.write(b"GIF89a" + screen + palette.RGB + _LOOP_FOREVER)

    def comment(self, text: bytes) -> None:
        self._file.write(b"!\xfe" + _blocks(text))

    def add(self, frame: Frame) -> None:
        if self._pending:
            self._write(self._pending, self._frame_ms)
        self._pending = frame

    def finish(self, last_frame_ms: int) -> None:
        if self._pending:
            self._write(self._pending, last_frame_ms)
        self._file.write(b";")

    def _write(self, frame: Frame, milliseconds: int) -> None:
        delay = max(_MIN_CENTISECONDS, min((milliseconds + 5) // 10, 0xFFFF))
        control = struct.pack("<BHB", _KEEP_FRAME_WITH_TRANSPARENCY, delay, palette.TRANSPARENT)
        place = struct.pack("<4HBB", 0, frame.top, self._width, frame.height, 0, _BITS_PER_PIXEL)
        self._file.write(b"!\xf9\x04" + control + b"\0," + place + _blocks(frame.lzw))


def _blocks(content: bytes) -> bytearray:
    data = bytearray()
    for start in range(0, len(content), _MAX_BLOCK):
        block = content[start : start + _MAX_BLOCK]
        data.append(len(block))
        data += block
    data.append(0)
    return data

"""GIF's LZW compression with a dictionary that is known in advance.

An ordinary encoder visits every pixel, because each code depends on all that came before. Here
every stream opens with the same preamble, and the rest uses only the phrases that the preamble
taught the decoder. The codes for a row of pixels are then the same wherever it appears, so they
can be kept and joined. The decoder goes on learning phrases that are never used; once its table
is full it carries on with 12-bit codes, which GIF89a calls a deferred clear.

Until they are packed, codes are held as 16-bit little-endian numbers.
"""

import struct

_CLEAR, _END, _FIRST_PHRASE, _TABLE_SIZE = 256, 257, 258, 4096

# Every code adds a phrase, so codes widen on a fixed schedule: (how many, bits), then 12 bits.
_WIDTHS = [(256, 9), (512, 10), (1024, 11)]
_CHUNK = 1024  # The most codes that are packed at once.
_LOW_HALVES = {
    lane: int.from_bytes((b"\xff" * lane + b"\0" * lane) * (_CHUNK // lane), "little")
    for lane in (2, 4, 8)
}


class Phrasebook:
    def __init__(self, preamble: bytes) -> None:
        self._phrases: dict[tuple[int, int], int] = {}  # A phrase and a pixel give a longer one.
        self._preamble = _to_bytes([_CLEAR, *self._parse(preamble, learn=True)])

    def codes(self, pixels: bytes) -> bytes:
        return _to_bytes(self._parse(pixels, learn=False))

    def stream(self, codes: bytes) -> bytes:
        """Returns the compressed form of the preamble followed by `codes`."""
        codes = self._preamble + codes + _to_bytes([_END])
        widths = iter(_WIDTHS)
        chunks = []
        start = 0
        while start < len(codes):
            count, bits = next(widths, (_CHUNK, 12))
            chunks.append(_pack(codes[start : start + 2 * count], bits))
            start += 2 * count
        return b"".join(chunks)

    def _parse(self, pixels: bytes, *, learn: bool) -> list[int]:
        if not pixels:
            return []
        codes = []
        phrase = pixels[0]
        for pixel in pixels[1:]:
            if longer := self._phrases.get((phrase, pixel)):
                phrase = longer
                continue
            if learn and (code := _FIRST_PHRASE + len(self._phrases)) < _TABLE_SIZE:
                self._phrases[phrase, pixel] = code
            codes.append(phrase)
            phrase = pixel
        return [*codes, phrase]


def _to_bytes(codes: list[int]) -> bytes:
    return struct.pack(f"<{len(codes)}H", *codes)


def _pack(codes: bytes, bits: int) -> bytes:
    """Squeezes 16-bit codes to `bits` each, treating them as lanes of one long integer."""
    number = int.from_bytes(codes, "little")
    for lane, low_halves in _LOW_HALVES.items():  # Joins codes into pairs, fours and eights.
        low = number & low_halves
        number = low | (number ^ low) >> (16 - bits) * lane // 2
    packed = bytearray(number.to_bytes(len(codes), "little"))
    for stride in range(16, bits, -1):  # Eight codes now fill `bits` bytes of every 16.
        del packed[bits::stride]
    return bytes(packed[: (len(codes) // 2 * bits + 7) // 8])

"""Compresses a frame that is transparent but for a few sprites, without visiting its pixels."""

from functools import lru_cache
from itertools import chain, groupby

from heatmap import palette
from heatmap.gif import Frame
from heatmap.lzw import Phrasebook
from heatmap.sprite import Patch, Sprite


class OverlayEncoder:
    """Every frame begins by repainting `preamble`, a strip across the picture at `top`.

    The more long runs of the sprites' colours and of transparency it holds, the smaller the
    frames are.
    """

    def __init__(self, preamble: Sprite, top: int) -> None:
        self._width = preamble.width
        self._top = top
        self._preamble_bottom = top + preamble.height
        self._phrasebook = Phrasebook(preamble.pixels)
        self._rows = lru_cache(maxsize=4096)(self._encode_rows)
        self._gap = lru_cache(maxsize=4096)(self._encode_gap)

    def encode(self, patches: list[Patch]) -> Frame:
        """Patches lie below the preamble and never overlap; those that share a row share all."""
        codes: list[bytes] = []
        bottom = self._preamble_bottom
        for top, group in groupby(sorted(patches), lambda patch: patch.top):
            band = list(group)
            height = band[0].sprite.height
            columns: list[list[bytes]] = []
            right = 0
            for _, left, sprite in band:
                if left > right:
                    columns.append([self._gap(left - right)] * height)
                columns.append(self._rows(sprite))
                right = left + sprite.width
            columns.append([self._gap(self._width - right)] * height)
            codes.append(self._gap(self._width) * (top - bottom))
            codes.extend(chain.from_iterable(zip(*columns, strict=True)))
            bottom = top + height
        return Frame(self._top, bottom - self._top, self._phrasebook.stream(b"".join(codes)))

    def _encode_rows(self, sprite: Sprite) -> list[bytes]:
        width, height, pixels = sprite
        return [self._phrasebook.codes(pixels[y * width : (y + 1) * width]) for y in range(height)]

    def _encode_gap(self, length: int) -> bytes:
        return self._phrasebook.codes(bytes([palette.TRANSPARENT]) * length)

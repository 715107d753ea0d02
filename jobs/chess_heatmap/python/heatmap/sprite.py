"""Small pictures that are drawn once and placed many times."""

from typing import NamedTuple, Self

from PIL import Image


class Sprite(NamedTuple):
    """Palette indices, row by row. Unlike an image, it can be the key of a cache."""

    width: int
    height: int
    pixels: bytes

    @classmethod
    def of(cls, image: Image.Image) -> Self:
        return cls(image.width, image.height, image.tobytes())

    def image(self) -> Image.Image:
        return Image.frombytes("L", (self.width, self.height), self.pixels)


class Patch(NamedTuple):
    """A sprite in its place. Patches sort in reading order."""

    top: int
    left: int
    sprite: Sprite

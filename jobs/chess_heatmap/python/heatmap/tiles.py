"""Draws one square of a board. Few distinct squares exist, so each is drawn once and kept."""

from functools import lru_cache

from PIL import Image, ImageDraw

from heatmap import palette
from heatmap.lettering import label
from heatmap.pieces import piece_sprite


@lru_cache(maxsize=2048)
def tile(pixels: int, background: int, count: str, piece: str, moved: bool) -> Image.Image:
    """The top and left edges hold the grid. The caller must not change the image."""
    image = Image.new("L", (pixels, pixels), background)
    border = max(1, pixels // 16)
    if piece:
        shades, coverage = piece_sprite(piece, pixels * 13 // 16)
        sprite = palette.inked(coverage, background)
        sprite.paste(palette.greys(shades), mask=_at_least(coverage, 224))
        image.paste(sprite, (1 + pixels // 32, pixels - sprite.height - pixels // 32))
    draw = ImageDraw.Draw(image)
    draw.line([(0, pixels), (0, 0), (pixels, 0)], palette.GRID)
    if moved:
        draw.rectangle((0, 0, pixels - 1, pixels - 1), outline=palette.LAST_MOVE, width=border)
    if count:
        coverage = label(count, max(9, pixels * 11 // 32))
        coverage = coverage.crop(coverage.getbbox())
        digits = palette.inked(coverage, background, white=palette.is_dark(background))
        corner = (pixels - digits.width - border, border + 1)
        image.paste(digits, corner, _at_least(coverage, 32))
    return image


def _at_least(coverage: Image.Image, threshold: int) -> Image.Image:
    return coverage.point([0] * threshold + [255] * (256 - threshold))

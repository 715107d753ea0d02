"""Draws squares and the letters of captions. Few distinct ones exist, so each is kept."""

from functools import cache, lru_cache

from PIL import Image, ImageDraw

from heatmap import palette
from heatmap.lettering import label
from heatmap.pieces import draw_piece
from heatmap.sprite import Sprite


@lru_cache(maxsize=2048)
def tile(pixels: int, background: int, count: str, piece: str, moved: bool) -> Sprite:
    """The top and left edges hold the grid."""
    image = Image.new("L", (pixels, pixels), background)
    border = max(1, pixels // 16)
    if piece:
        shades, coverage = draw_piece(piece, pixels * 13 // 16)
        figure = palette.inked(coverage, background)
        figure.paste(palette.greys(shades), mask=_at_least(coverage, 224))
        image.paste(figure, (1 + pixels // 32, pixels - figure.height - pixels // 32))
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
    return Sprite.of(image)


@cache
def glyph(character: str, pixels: int) -> Sprite:
    return Sprite.of(palette.inked(label(character, pixels), palette.PAGE))


def _at_least(coverage: Image.Image, threshold: int) -> Image.Image:
    return coverage.point([0] * threshold + [255] * (256 - threshold))

"""Draws a line of text in Pillow's built-in font, adding the accents that the font lacks."""

import math
import unicodedata
from functools import cache

from PIL import Image, ImageDraw, ImageFont

from heatmap.spelling import BAR, LOW_BAR, SLASH, spell

_OVERSAMPLING = 3
_BASELINE = 1.0  # In ems from the top, as is the height.
_HEIGHT = 1.3

# Strokes in hundredths of an em, x to the right and y upwards, from the point where they attach.
_Strokes = list[list[tuple[int, int]]]
_ABOVE: dict[str, _Strokes] = {
    "\u0300": [[(6, 11), (-8, 23)]],
    "\u0301": [[(-6, 11), (8, 23)]],
    "\u0302": [[(-13, 11), (0, 23), (13, 11)]],
    "\u0303": [[(-16, 13), (-7, 21), (7, 13), (16, 21)]],
    "\u0304": [[(-14, 15), (14, 15)]],
    "\u0306": [[(-13, 23), (-6, 12), (6, 12), (13, 23)]],
    "\u0307": [[(0, 13), (0, 18)]],
    "\u0308": [[(-12, 13), (-12, 18)], [(12, 13), (12, 18)]],
    "\u030a": [[(0, 8), (-9, 16), (0, 25), (9, 16), (0, 8)]],
    "\u030b": [[(-13, 11), (-5, 23)], [(7, 11), (15, 23)]],
    "\u030c": [[(-13, 23), (0, 11), (13, 23)]],
}
_ON_BASELINE: dict[str, _Strokes] = {
    "\u0323": [[(0, -13), (0, -18)]],
    "\u0326": [[(2, -11), (-4, -23)]],
    "\u0327": [[(0, 0), (7, -14), (-7, -21)]],
    "\u0328": [[(15, 0), (7, -14), (20, -20)]],
    SLASH: [[(-17, 12), (17, 48)]],
    BAR: [[(-18, 60), (24, 60)]],
    LOW_BAR: [[(-34, 35), (2, 35)]],
}


@cache
def _font(pixels: int) -> ImageFont.FreeTypeFont:
    font = ImageFont.load_default(pixels)
    if not isinstance(font, ImageFont.FreeTypeFont):
        raise RuntimeError("Pillow was built without FreeType; install its official wheel")
    return font


@cache
def label(text: str, pixels: int) -> Image.Image:
    """As `letter`, for the few texts that every game uses. The caller must not change the image."""
    return letter(text, pixels)


def letter_within(text: str, pixels: int, width: int) -> Image.Image:
    """As `letter`, but shrinks the text a little, and then cuts it, to fit `width`."""
    smallest = pixels * 3 // 4
    while (image := letter(text, pixels)).width > width:
        if pixels > smallest:
            pixels = max(smallest, pixels * width // image.width)
        else:
            text = text[: len(text) * width // image.width - 2] + "…"
    return image


def letter(text: str, pixels: int) -> Image.Image:
    """Returns the ink coverage of `text` at `pixels` to the em."""
    em = pixels * _OVERSAMPLING
    font = _font(em)
    plain = ""
    marks: list[tuple[int, str]] = []  # Each with the index of its letter in `plain`.
    for character in spell(text):
        if not unicodedata.combining(character):
            plain += character
        elif plain:
            marks.append((len(plain) - 1, character))
    image = Image.new("L", (math.ceil(font.getlength(plain)) + 1, math.ceil(em * _HEIGHT)))
    draw = ImageDraw.Draw(image)
    draw.text((0, em * _BASELINE), plain, 255, font, "ls", stroke_width=em / 80)
    for index, mark in marks:
        _draw_mark(draw, em, plain[: index + 1], mark)
    return image.reduce(_OVERSAMPLING)


def _draw_mark(draw: ImageDraw.ImageDraw, em: int, text: str, mark: str) -> None:
    """Puts `mark` on the last letter of `text`, which is already drawn."""
    font, base = _font(em), text[-1]
    right, advance = font.getlength(text), font.getlength(base)
    x, y = right - advance / 2, em * _BASELINE
    if mark in _ABOVE:
        y += font.getbbox("x" if base in "ij" else base, anchor="ls")[1]
        if base in "ij":  # The accent replaces the dot.
            draw.rectangle((right - advance, 0, right, y - 1), 0)
    for stroke in _ABOVE.get(mark) or _ON_BASELINE.get(mark, []):
        points = [(x + dx * em / 100, y - dy * em / 100) for dx, dy in stroke]
        draw.line(points, 255, round(em / 10), "curve")

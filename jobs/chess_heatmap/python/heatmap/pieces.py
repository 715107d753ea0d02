"""Draws the chess pieces from outlines on a 100 by 100 grid, so that no font is needed."""

import math
from functools import cache

from PIL import Image, ImageDraw

_Path = list[tuple[float, float]]

_CANVAS = 400  # Drawn large and then reduced, which smooths the edges.


def _path(points: str) -> _Path:
    return [(float(x), float(y)) for x, y in (point.split(",") for point in points.split())]


def _mirrored(left_half: str) -> _Path:
    half = _path(left_half)
    return half + [(100 - x, y) for x, y in reversed(half)]


def _disc(x: float, y: float, radius: float) -> _Path:
    angles = (math.tau * i / 24 for i in range(24))
    return [(x + radius * math.cos(angle), y + radius * math.sin(angle)) for angle in angles]


_BASE = _mirrored("25,81 20,86 20,93")

# Filled shapes, from back to front.
_SHAPES = {
    "p": [_mirrored("42,46 33,55 42,57 39,70 27,82 25,93"), _disc(50, 35, 13)],
    "n": [
        _path(
            "30,81 34,68 48,55 49,46 40,50 32,54 26,61 18,60 12,52 15,45 28,26 35,21 35,8 46,18"
            " 58,19 69,27 76,42 78,60 76,81"
        ),
        _path("28,81 23,86 23,93 82,93 82,86 77,81"),
    ],
    "b": [
        _mirrored("41,66 36,81"),
        _mirrored("50,17 38,28 30,41 29,51 33,61 39,67"),
        _disc(50, 13, 6),
        _BASE,
    ],
    "r": [_mirrored("34,42 31,81"), _mirrored("44,18 44,28 35,28 35,18 24,18 24,36 33,44"), _BASE],
    "q": [
        _mirrored("50,16 42,52 31,22 29,55 12,33 22,66 29,81"),
        *(_disc(x, y, 5) for x, y in [(12, 32), (30, 20), (50, 14), (70, 20), (88, 32)]),
        _BASE,
    ],
    "k": [
        _mirrored("46,3 46,11 37,11 37,20 46,20 46,40"),
        _mirrored("50,43 41,35 29,33 19,38 15,48 19,60 27,70 29,81"),
        _BASE,
    ],
}

# Lines inside the shapes, drawn in the opposite colour.
_DETAILS = {
    "p": [],
    "n": [_path("33,35 36,33")],
    "b": [_path("50,36 50,56"), _path("42,45 58,45")],
    "r": [_path("38,44 62,44")],
    "q": [_path("32,70 68,70")],
    "k": [_path("50,49 50,69"), _path("33,70 67,70")],
}


@cache
def draw_piece(letter: str, pixels: int) -> tuple[Image.Image, Image.Image]:
    """Returns a piece's grey shades and its coverage. Upper-case letters are White's."""
    fill, detail = (255, 0) if letter.isupper() else (0, 255)
    shades = Image.new("L", (_CANVAS, _CANVAS), 0)
    coverage = shades.copy()
    for shape in _SHAPES[letter.lower()]:
        for image, inside, edge in ((shades, fill, 0), (coverage, 255, 255)):
            ImageDraw.Draw(image).polygon(_scaled(shape), inside)
            _stroke(image, shape + shape[:1], edge)
    for line in _DETAILS[letter.lower()]:
        _stroke(shades, line, detail)
    size = (pixels, pixels)
    return shades.resize(size, Image.Resampling.BOX), coverage.resize(size, Image.Resampling.BOX)


def _scaled(path: _Path) -> _Path:
    return [(x * _CANVAS / 100, y * _CANVAS / 100) for x, y in path]


def _stroke(image: Image.Image, path: _Path, shade: int) -> None:
    width = _CANVAS // 25
    draw = ImageDraw.Draw(image)
    draw.line(_scaled(path), shade, width)
    for corner in _scaled(path):
        draw.circle(corner, (width - 1) / 2, shade)

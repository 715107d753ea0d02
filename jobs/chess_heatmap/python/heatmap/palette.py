"""The one GIF palette, and the two fixed scales in it.

Pictures are "L" images whose values are palette indices, so no frame is ever quantised. Each
background is followed by its blends with black and with white, which smooth the edges of
whatever is drawn on it.
"""

from functools import cache

from PIL import Image, ImageColor

MAX_COUNT = 7  # Larger counts and leads share the last colour.

# Lightness falls at every step, so the order survives any colour blindness.
_CONTROL = ["#fbfaf0", "#edf3be", "#c6e5ae", "#92d2b0", "#5fbabb", "#3f9bc0", "#3878b4", "#3c569f"]
_WHITE_LEADS = ["#fde6bd", "#fbcf8e", "#f6b463", "#ec993f", "#db7f26", "#c26717", "#a4520e"]
_BLACK_LEADS = ["#e2dff2", "#cbc5e6", "#b4aad8", "#9e8fc8", "#8974b7", "#765aa5", "#634291"]

_GREYS = 16  # The first indices, from black to white.
_EDGE_STEPS = 4
_colours: list[tuple[int, ...]] = [(255 * i // (_GREYS - 1),) * 3 for i in range(_GREYS)]


def _add(colour: str) -> int:
    _colours.append(ImageColor.getrgb(colour))
    return len(_colours) - 1


def _add_background(colour: str) -> int:
    index = _add(colour)
    for ink in (0, 255):
        for step in range(1, _EDGE_STEPS):
            _colours.append(tuple(c + (ink - c) * step // _EDGE_STEPS for c in _colours[index]))
    return index


BLACK, GRID, PAGE = 0, 10, _GREYS - 1
LAST_MOVE = _add("#d6112e")
_CONTROL_SCALE = [_add_background(colour) for colour in _CONTROL]
_DIFFERENCE_SCALE = [
    *map(_add_background, reversed(_BLACK_LEADS)),
    _CONTROL_SCALE[0],
    *map(_add_background, _WHITE_LEADS),
]
TRANSPARENT = _add("#ffffff")
RGB = bytes(channel for colour in _colours for channel in colour).ljust(3 * 256, b"\0")


def control_colour(count: int) -> int:
    return _CONTROL_SCALE[min(count, MAX_COUNT)]


def difference_colour(white_lead: int) -> int:
    return _DIFFERENCE_SCALE[MAX_COUNT + max(-MAX_COUNT, min(white_lead, MAX_COUNT))]


def is_dark(background: int) -> bool:
    red, green, blue = _colours[background]
    return 0.3 * red + 0.59 * green + 0.11 * blue < 125


def greys(shades: Image.Image) -> Image.Image:
    """Converts an ordinary grey picture to palette indices."""
    return shades.point([round(shade * (_GREYS - 1) / 255) for shade in range(256)])


def inked(coverage: Image.Image, background: int, *, white: bool = False) -> Image.Image:
    """Returns the indices of black or white ink laid on a background."""
    table = _ink_table(background, white)
    return Image.frombytes("L", coverage.size, coverage.tobytes().translate(table))


@cache
def _ink_table(background: int, white: bool) -> bytes:
    if background == PAGE:
        ramp = list(range(PAGE, BLACK - 1, -1))
    else:
        first = background + (_EDGE_STEPS if white else 1)
        ramp = [background, *range(first, first + _EDGE_STEPS - 1), PAGE if white else BLACK]
    return bytes(ramp[round(coverage * (len(ramp) - 1) / 255)] for coverage in range(256))

"""Turns a game's positions into frames, each holding only what changed since the one before."""

from PIL import Image

from heatmap import palette
from heatmap.backdrop import backdrop
from heatmap.gif import Frame
from heatmap.layout import BLACK, DIFFERENCE, WHITE, Layout
from heatmap.lettering import label
from heatmap.replay import Position
from heatmap.tiles import tile
from heatmap.titles import Titles

_Patch = tuple[Image.Image, int, int]  # With its left and top in the picture.


class Painter:
    """Paints one game. Positions must come in order, beginning with the start."""

    def __init__(self, layout: Layout, titles: Titles) -> None:
        self._layout = layout
        self._titles = titles
        self._previous: Position | None = None
        self._caption_width = 0
        self._corners = [
            [layout.corner(board, square) for square in range(64)] for board in range(layout.boards)
        ]

    def paint(self, position: Position) -> Frame:
        patches = [] if self._previous else [(backdrop(self._layout, self._titles), 0, 0)]
        patches += self._changed_squares(position)
        patches.append(self._caption(position))
        self._previous = position
        return _combine(patches)

    def _changed_squares(self, now: Position) -> list[_Patch]:
        before = self._previous
        marked = now.moved + (before.moved if before else ())
        patches = []
        for square in range(64):
            piece, white, black = now.pieces[square], now.white[square], now.black[square]
            redraw = not before or square in marked or piece != before.pieces[square]
            new_white = redraw or not before or white != before.white[square]
            new_black = redraw or not before or black != before.black[square]
            if new_white:
                patches.append(self._square(WHITE, square, white, now))
            if new_black:
                patches.append(self._square(BLACK, square, black, now))
            if (new_white or new_black) and self._layout.boards > DIFFERENCE:
                patches.append(self._square(DIFFERENCE, square, white - black, now))
        return patches

    def _square(self, board: int, square: int, value: int, position: Position) -> _Patch:
        if board == DIFFERENCE:
            colour, text = palette.difference_colour(value), f"{value:+}"
        else:
            colour, text = palette.control_colour(value), str(value)
        piece, moved = position.pieces[square], square in position.moved
        image = tile(self._layout.square, colour, text if value else "", piece, moved)
        return image, *self._corners[board][square]

    def _caption(self, position: Position) -> _Patch:
        """Is wide enough to cover the caption before it."""
        size = self._layout.unit * 3 // 2
        # Drawn apart, numbers and moves recur often enough to be cached.
        number, move = label(position.move_number, size), label(position.san or "Start", size)
        width = number.width + move.width
        coverage = Image.new("L", (max(width, self._caption_width), move.height))
        self._caption_width = width
        indent = coverage.width // 2 - width // 2
        coverage.paste(number, (indent, 0))
        coverage.paste(move, (indent + number.width, 0))
        left = self._layout.size[0] // 2 - coverage.width // 2
        return palette.inked(coverage, palette.PAGE), left, self._layout.caption_top


def _combine(patches: list[_Patch]) -> Frame:
    left = min(x for _, x, _ in patches)
    top = min(y for _, _, y in patches)
    right = max(x + image.width for image, x, _ in patches)
    bottom = max(y + image.height for image, _, y in patches)
    canvas = Image.new("L", (right - left, bottom - top), palette.TRANSPARENT)
    for image, x, y in patches:
        canvas.paste(image, (x - left, y - top))
    return Frame(canvas, left, top)

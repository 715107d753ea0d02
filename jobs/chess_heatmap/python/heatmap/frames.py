"""Turns a game's positions into frames, each holding only what changed since the one before."""

from functools import cache

from heatmap import palette
from heatmap.backdrop import backdrop, legend_strip
from heatmap.gif import Frame
from heatmap.layout import BLACK, DIFFERENCE, WHITE, Layout
from heatmap.overlay import OverlayEncoder
from heatmap.replay import Position
from heatmap.sprite import Patch, Sprite
from heatmap.tiles import glyph, tile
from heatmap.titles import Titles

_MAX_NUMBER_LENGTH = 8  # A FEN may give any move number, but the caption must fit.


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
        patches = self._changed_squares(position) + self._caption(position)
        previous, self._previous = self._previous, position
        if previous:
            return _overlay_encoder(self._layout).encode(patches)
        picture = backdrop(self._layout, self._titles)
        for top, left, sprite in patches:
            picture.paste(sprite.image(), (left, top))
        return Frame.of(picture)

    def _changed_squares(self, now: Position) -> list[Patch]:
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

    def _square(self, board: int, square: int, value: int, position: Position) -> Patch:
        if board == DIFFERENCE:
            colour, text = palette.difference_colour(value), f"{value:+}"
        else:
            colour, text = palette.control_colour(value), str(value)
        piece, moved = position.pieces[square], square in position.moved
        left, top = self._corners[board][square]
        sprite = tile(self._layout.square, colour, text if value else "", piece, moved)
        return Patch(top, left, sprite)

    def _caption(self, position: Position) -> list[Patch]:
        """Is padded with blank page to cover the caption before it."""
        size, page_width = self._layout.unit * 3 // 2, self._layout.size[0]
        text = position.move_number[-_MAX_NUMBER_LENGTH:] + position.san or "Start"
        glyphs = [glyph(character, size) for character in text]
        width, height = sum(each.width for each in glyphs), glyphs[0].height
        if (padding := (self._caption_width - width) // 2 + 1) > 0:
            blank = Sprite(padding, height, bytes([palette.PAGE]) * (padding * height))
            glyphs = [blank, *glyphs, blank]
        self._caption_width = width
        left = (page_width - sum(each.width for each in glyphs)) // 2
        patches = []
        for each in glyphs:
            patches.append(Patch(self._layout.caption_top, left, each))
            left += each.width
        return patches


@cache
def _overlay_encoder(layout: Layout) -> OverlayEncoder:
    return OverlayEncoder(legend_strip(layout), layout.legend_top)

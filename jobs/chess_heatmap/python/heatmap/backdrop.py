"""Draws what stays the same throughout a game: names, headings, coordinates and legends."""

from functools import cache

from PIL import Image, ImageDraw

from heatmap import palette
from heatmap.layout import BLACK, DIFFERENCE, WHITE, Layout
from heatmap.lettering import label, letter_within
from heatmap.sprite import Sprite
from heatmap.titles import Titles

_HEADINGS = {WHITE: "White's control", BLACK: "Black's control", DIFFERENCE: "White minus Black"}


def backdrop(layout: Layout, titles: Titles) -> Image.Image:
    page = _blank_page(layout).copy()
    unit, middle = layout.unit, page.width // 2
    # Each name has its own half of the line, so a long one cannot push the other out.
    size, room = unit * 4 // 3, middle - 2 * unit
    white, versus = letter_within(titles.white, size, room), label(" vs ", size)
    black = letter_within(titles.black, size, room)
    left = middle - (white.width + versus.width + black.width) // 2
    for part in (white, versus, black):
        _centre(page, part, left + part.width // 2, unit * 5 // 4)
        left += part.width
    _centre(page, letter_within(titles.details, unit, page.width - unit), middle, unit * 11 // 4)
    return page


def legend_strip(layout: Layout) -> Sprite:
    """The rows from the legends to the boards, transparent but for the legends' colours."""
    width = layout.size[0]
    strip = Image.new("L", (width, layout.board_top - layout.legend_top), palette.TRANSPARENT)
    strip.paste(_blank_page(layout).crop((0, layout.legend_top, width, layout.legend_bottom + 1)))
    return Sprite.of(strip)


@cache
def _blank_page(layout: Layout) -> Image.Image:
    page = Image.new("L", layout.size, palette.PAGE)
    for board in range(layout.boards):
        _draw_surround(page, layout, board)
        _draw_legend(page, layout, board)
    return page


def _draw_surround(page: Image.Image, layout: Layout, board: int) -> None:
    unit, half, side = layout.unit, layout.square // 2, 8 * layout.square
    left, top, bottom = layout.board_left(board), layout.board_top, layout.board_bottom
    ImageDraw.Draw(page).rectangle((left, top, left + side, bottom), outline=palette.GRID)
    _centre(page, label(_HEADINGS[board], unit * 7 // 6), left + side // 2, top - unit)
    for i, (file, rank) in enumerate(zip("abcdefgh", "12345678", strict=True)):
        x, y = layout.corner(board, 9 * i)  # The long diagonal meets every file and rank.
        _centre(page, label(file, unit), x + half, bottom + unit * 3 // 4)
        _centre(page, label(rank, unit), left - unit * 2 // 3, y + half)


def _draw_legend(page: Image.Image, layout: Layout, board: int) -> None:
    most = palette.MAX_COUNT
    if board == DIFFERENCE:
        names = {lead: f"{lead:+}" for lead in (-most, -3, 3, most)} | {0: "0"}
        leads = range(-most, most + 1)
        keys = [(palette.difference_colour(lead), names.get(lead, "")) for lead in leads]
    else:
        keys = [(palette.control_colour(count), str(count)) for count in range(most)]
        keys.append((palette.control_colour(most), f"{most}+"))
    unit, top, bottom = layout.unit, layout.legend_top, layout.legend_bottom
    start, width = layout.board_left(board) + layout.square, 6 * layout.square
    edges = [start + width * i // len(keys) for i in range(len(keys) + 1)]
    draw = ImageDraw.Draw(page)
    for (colour, text), left, right in zip(keys, edges, edges[1:], strict=False):
        draw.rectangle((left, top, right, bottom), colour, palette.BLACK)
        if text:
            _centre(page, label(text, unit * 11 // 12), (left + right) // 2, bottom + unit * 3 // 4)


def _centre(page: Image.Image, coverage: Image.Image, x: int, y: int) -> None:
    corner = (x - coverage.width // 2, y - coverage.height // 2)
    page.paste(palette.inked(coverage, palette.PAGE), corner)

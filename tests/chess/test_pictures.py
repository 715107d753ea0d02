"""Decodes the GIFs with Pillow and looks at their pixels."""

import io
import random
from itertools import pairwise
from pathlib import Path

import pytest
from heatmap import palette
from heatmap.frames import Painter
from heatmap.gif import Frame, GifWriter
from heatmap.layout import BLACK, DIFFERENCE, WHITE, Layout
from heatmap.lettering import letter, letter_within
from heatmap.lzw import Phrasebook
from heatmap.pgn import read_game
from heatmap.replay import replay
from heatmap.spelling import spell
from heatmap.titles import Titles
from PIL import Image, ImageSequence
from stage import BYRNE_FISCHER, Stage

# After 1. Rad1, White has doubled rooks on the d-file; Black has a bishop behind a pawn.
ASYMMETRIC = b'[FEN "6k1/1b6/2p5/8/8/8/3R4/R6K w - - 0 1"] 1. Rad1 *'


def frames(path: Path) -> list[Image.Image]:
    with Image.open(path) as gif:
        return [frame.convert("RGB") for frame in ImageSequence.Iterator(gif)]


def rgb(index: int) -> tuple[int, ...]:
    return tuple(palette.RGB[3 * index : 3 * index + 3])


@pytest.mark.parametrize("flip", [False, True])
def test_known_squares_have_their_colours(stage: Stage, flip: bool) -> None:
    _, picture = frames(stage.gif(ASYMMETRIC, difference=True, flip=flip))
    layout = Layout(32, 3, flip)

    def pixel(board: int, name: str, x: int = 4, y: int = 4) -> object:
        column = ("hgfedcba" if flip else "abcdefgh").index(name[0])
        row = ("12345678" if flip else "87654321").index(name[1])
        left, top = layout.board_left(board) + 32 * column, layout.board_top + 32 * row
        return picture.getpixel((left + x, top + y))

    known = {"d8": (2, 0), "d5": (2, 2), "g1": (2, 0), "a2": (1, 0), "a6": (0, 1), "e4": (0, 0)}
    for name, (white, black) in known.items():
        assert pixel(WHITE, name) == rgb(palette.control_colour(white))
        assert pixel(BLACK, name) == rgb(palette.control_colour(black))
        assert pixel(DIFFERENCE, name) == rgb(palette.difference_colour(white - black))
    for board in (WHITE, BLACK, DIFFERENCE):
        assert pixel(board, "a1", 1, 1) == pixel(board, "d1", 1, 1) == rgb(palette.LAST_MOVE)
        assert pixel(board, "d1", 15, 22) == (255, 255, 255)
        assert pixel(board, "c6", 15, 24) == (0, 0, 0)
        assert pixel(board, "a1", 15, 22) == pixel(board, "a1")


@pytest.mark.parametrize(("size", "boards"), [(160, 3), (256, 2), (333, 2), (1024, 3)])
def test_changes_add_up_to_a_picture_drawn_afresh(stage: Stage, size: int, boards: int) -> None:
    layout = Layout(size // 8, boards, flip=False)
    pgn = BYRNE_FISCHER if size < 1024 else b"1. e4 d5 2. exd5 -- 3. Bb5+"
    game = read_game(pgn)
    with Image.open(stage.gif(pgn, size=size, difference=boards == 3)) as gif:
        for frame, position in zip(ImageSequence.Iterator(gif), replay(game), strict=True):
            afresh = decode(Painter(layout, Titles.of(game)).paint(position), layout.size)
            assert frame.convert("RGB").tobytes() == afresh.convert("RGB").tobytes()


def decode(frame: Frame, size: tuple[int, int]) -> Image.Image:
    file = io.BytesIO()
    writer = GifWriter(file, size, 100)
    writer.add(frame)
    writer.finish(100)
    return Image.open(file)


@pytest.mark.parametrize("preamble_length", [1, 500, 30000])
@pytest.mark.parametrize("length", [0, 1, 253, 254, 255, 766, 1790, 3838, 20000])
def test_compression_round_trips_at_every_code_width(preamble_length: int, length: int) -> None:
    pixels = bytes(random.Random(length).choices(range(6), k=preamble_length + length))
    book = Phrasebook(pixels[:preamble_length])
    frame = Frame(0, 1, book.stream(book.codes(pixels[preamble_length:])))
    assert decode(frame, (len(pixels), 1)).tobytes() == pixels


@pytest.mark.parametrize(
    ("pgn", "ply_ms", "delays"),
    [(b"1. e4 e5", 250, [250, 250, 3250]), (b"1. e4", 1, [20, 3000]), (b'[A "b"] *', 600, [3600])],
)
def test_a_start_frame_a_frame_per_ply_and_a_pause(
    stage: Stage, pgn: bytes, ply_ms: int, delays: list[int]
) -> None:
    assert [frame.info["duration"] for frame in frames(stage.gif(pgn, ply_ms=ply_ms))] == delays


def test_scales_darken_at_every_step_and_then_saturate() -> None:
    for scale in (
        [palette.control_colour(count) for count in range(12)],
        [palette.difference_colour(lead) for lead in range(12)],
        [palette.difference_colour(-lead) for lead in range(12)],
    ):
        lightness = [0.3 * r + 0.59 * g + 0.11 * b for r, g, b in map(rgb, scale[:8])]
        assert all(lighter > darker + 8 for lighter, darker in pairwise(lightness))
        assert set(scale[7:]) == {scale[7]}


def test_accented_letters_are_told_apart() -> None:
    letters = "aàáâãäåāăącçćčdđDĐiíïlłoøőöȯsșš?"
    assert len({letter(each, 16).tobytes() for each in letters}) == len(letters)


def test_other_scripts_are_spelled_in_latin_letters() -> None:
    assert spell("Таль, Weiß, 丁") == "Tal, Weiss, ?"


def test_long_text_is_cut_to_fit() -> None:
    assert 100 < letter_within("Wolfeschlegel " * 14, 16, 150).width <= 150

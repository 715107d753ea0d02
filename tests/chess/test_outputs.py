"""File names, gallery cards, problem lines, and what retries leave on disk."""

import json
import re
import tracemalloc
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from PIL import Image
from stage import SAMPLES, Stage, item

NAMES = [
    "../../up/and/out",
    "C:\\con.",
    '<script>alert("x")</script> & \'',
    "a\0b\x1b[2J\u202e\u2028",
    "é" * 5000,
    "丁" * 5000,
    "\u0301",
    "%2e#?",
    "",
]


def game_between(white: str, black: str, moves: str = "1. e4 *") -> bytes:
    return f'[Event "{white}"]\n[White "{white}"]\n[Black "{black}"]\n{moves}'.encode()


def test_file_names_carry_the_players(stage: Stage) -> None:
    path = stage.gif(game_between("Van Nüss, Alfred", "Таль"))
    assert path == stage.out / "gifs/00001-Van-Nüss-Alfred-vs-Таль.gif"
    assert path.is_file()


def test_a_gif_names_itself_in_a_comment(stage: Stage) -> None:
    with Image.open(stage.gif(game_between("Zoë", "B"))) as gif:
        assert gif.info["comment"].decode() == "chess-heatmap gifs/00001-Zoë-vs-B.gif"


def test_file_names_are_safe_and_never_collide(stage: Stage) -> None:
    summaries = stage.summaries(b"\n".join(game_between(name, name) for name in NAMES * 2))
    assert stage.files() == [stage.out / summary["gif"] for summary in summaries]
    assert len({path.name.casefold() for path in stage.files()}) == 2 * len(NAMES)
    for summary in summaries:
        assert re.fullmatch(r"gifs/\d+-[\w\u0301-]+\.gif", summary["gif"])
        assert len(summary["gif"].encode()) < 150


@pytest.mark.parametrize("name", NAMES, ids=range(len(NAMES)))
def test_a_card_links_to_its_gif(stage: Stage, name: str) -> None:
    (result,) = stage.process([item(game_between(name, "Zoë"), file=name)])
    card = ElementTree.fromstring(result["card"])
    assert {element.tag for element in card.iter()} == {"article", "a", "img", "h2", "bdi", "p"}
    assert [stage.out / unquote(image.attrib["src"]) for image in card.iter("img")] == stage.files()
    assert len(result["card"].splitlines()) == 1


@pytest.mark.parametrize("moves", ["1. e4 *", "1. <b>&amp"])
def test_markup_stays_text(stage: Stage, moves: str) -> None:
    name = '<i onclick="x">&lt;'
    (result,) = stage.process([item(game_between(name, "B", moves), file="<u>.pgn")])
    text = "".join(ElementTree.fromstring(result["card"]).itertext())
    assert f"{name} vs B" in text
    assert "<u>.pgn, game 1" in text
    assert ("<b>&amp" in text) == ("problem" in result)


def test_a_problem_names_the_file_the_game_and_the_move(stage: Stage) -> None:
    (result,) = stage.process([item(b"1. e4 Ke7", file="a\nb.pgn", game=7)], counts=True)
    assert result["problem"] == "a b.pgn, game 7: illegal move Ke7 at Black's move 1"
    assert json.loads(result["summary"])["file"] == "a\nb.pgn"
    assert set(result) == {"summary", "card", "problem"}


def test_an_error_from_the_source_makes_the_game_bad(stage: Stage) -> None:
    (result,) = stage.process([item(b"", error="too long")])
    assert json.loads(result["summary"]) == {"file": "test.pgn", "game": 1, "error": "too long"}
    assert result["problem"] == "test.pgn, game 1: too long"


def test_counts_without_a_gif(stage: Stage) -> None:
    (result,) = stage.process([item(b"1. g1f3 e5")], gif=False, counts=True)
    first, second = json.loads(result["counts"])["counts"]
    assert (first["ply"], first["san"], second["ply"]) == (1, "Nf3", 2)
    assert (first["white"][36], first["black"][36]) == (1, 0)  # e5
    assert "<img" not in result["card"]
    assert stage.files() == []


def test_a_retry_writes_the_same_file_and_clears_up(stage: Stage) -> None:
    path = stage.gif(b"1. e4 e5")
    whole = path.read_bytes()
    path.with_name(f".{path.name}.part").write_bytes(b"left by a killed worker" * 10000)
    assert stage.gif(b"1. e4 e5").read_bytes() == whole
    assert stage.files() == [path]


def test_a_failure_to_write_is_not_blamed_on_the_game(stage: Stage) -> None:
    stage.out.write_text("a file where the folder should be")
    with pytest.raises(NotADirectoryError):
        stage.gif(b"1. e4")


def test_a_long_game_takes_little_memory(stage: Stage) -> None:
    shuffle = b"Nf3 Nf6 Ng1 Ng8 "
    stage.gif(shuffle * 2)  # Fills the caches.
    tracemalloc.start()
    path = stage.gif(shuffle * 250)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1_000_000 < path.stat().st_size / 3


def test_the_lessons_play(stage: Stage) -> None:
    summaries = stage.summaries((SAMPLES / "lessons.pgn").read_bytes())
    assert [summary["plies"] for summary in summaries] == [7, 2, 14]

"""Checks real files against their known answers, when the shared folder is present."""

import json

import pytest
from stage import BYRNE_FISCHER, SHARED, Stage, item

pytestmark = pytest.mark.skipif(not SHARED.is_dir(), reason=f"{SHARED} is absent")


@pytest.mark.parametrize("name", sorted(path.name for path in SHARED.glob("*.pgn")))
def test_every_game_gives_its_expected_value(stage: Stage, name: str) -> None:
    answers = map(json.loads, (SHARED / "expected.jsonl").read_bytes().splitlines())
    expected = [answer for answer in answers if answer["file"] == name]
    actual = stage.summaries((SHARED / name).read_bytes(), gif=False)
    for key in ("game", "plies", "sha256"):
        assert [game.get(key) for game in actual] == [game.get(key) for game in expected]
    assert ["error" in game for game in actual] == ["error" in game for game in expected]


def test_counts_of_byrne_fischer_match_ply_by_ply(stage: Stage) -> None:
    lines = (SHARED / "byrne-fischer-1956.control.jsonl").read_bytes().splitlines()
    (result,) = stage.process([item(BYRNE_FISCHER)], gif=False, counts=True)
    actual = [{"game": 1} | ply for ply in json.loads(result["counts"])["counts"]]
    assert actual == [json.loads(line) for line in lines]

"""The job chess-heatmap: its inputs, its outputs and its recovery. tests/chess has its rules."""

import os
import pty
import random
import re
import signal
import subprocess
from urllib.parse import unquote

import pytest
from PIL import Image
from stage import BYRNE_FISCHER, SAMPLES, SHARED, Stage
from test_splitter import CASES

from dashboard.conftest import browser, page  # noqa: F401
from e2e.harness import HEADRACE, INSTALL_SECONDS, json_lines, wait_until

JOB = ("chess-heatmap", "--out", "out")
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason=f"{SHARED} is absent")


def run(headrace, *arguments):
    return headrace.call("run", *JOB, *arguments, timeout=INSTALL_SECONDS)


def output(headrace, name="summary.jsonl"):
    path = headrace.work / "out" / name
    return json_lines(path.read_text()) if path.exists() else []


def gifs(headrace):
    return sorted((headrace.work / "out").glob("gifs/*.gif"))


def verdicts(games):
    return [(g["file"], g["game"], g.get("plies"), g.get("sha256"), "error" in g) for g in games]


@needs_shared
def test_every_real_game_gives_its_expected_value(headrace):
    result = run(headrace, "--no-gif", SHARED)
    expected = json_lines((SHARED / "expected.jsonl").read_text())
    assert verdicts(output(headrace)) == verdicts(expected), result.stderr
    assert result.returncode == 1
    assert gifs(headrace) == []


@needs_shared
def test_the_counts_of_byrne_fischer_match_ply_by_ply(headrace):
    run(headrace, "--no-gif", "--counts", SAMPLES / "byrne-fischer-1956.pgn")
    [game] = output(headrace, "counts.jsonl")
    expected = json_lines((SHARED / "byrne-fischer-1956.control.jsonl").read_text())
    assert [{"game": 1} | ply for ply in game["counts"]] == expected


def test_the_samples_become_gifs_a_summary_and_a_gallery(headrace):
    result = run(headrace, SAMPLES)
    assert (result.returncode, result.stdout) == (0, ""), result.stderr
    games = output(headrace)
    assert [(game["file"], game["game"], game["plies"]) for game in games] == [
        ("byrne-fischer-1956.pgn", 1, 82),
        ("lessons.pgn", 1, 7),
        ("lessons.pgn", 2, 2),
        ("lessons.pgn", 3, 14),
    ]
    assert games[1]["gif"] == "gifs/00002-Zoë-vs-André.gif"
    out = headrace.work / "out"
    assert sorted((out / "gifs").iterdir()) == [out / game["gif"] for game in games]
    for game in games:
        with Image.open(out / game["gif"]) as gif:
            assert gif.n_frames == game["plies"] + 1
    html = (out / "index.html").read_text()
    assert html.startswith("<!DOCTYPE html>")
    assert list(map(unquote, re.findall(r'<img src="(.+?)"', html))) == [g["gif"] for g in games]


def test_the_gallery_counts_and_links_its_bad_games_and_has_a_search(headrace, page):  # noqa: F811
    games = [f'[White "Player{number}"]\n1. e4 *' for number in range(1, 51)]
    games[6] = '[White "Zoë"]\n[Black "André"]\n1. d4 *'
    games[39] = '[White "<b>Bold"]\n1. e4 Ke7 *'
    games[49] = "1. e5 *"
    headrace.write("club.pgn", "\n\n".join(games))
    assert run(headrace, "club.pgn").returncode == 1
    page.open((headrace.work / "out/index.html").as_uri())

    def in_view(selector):
        box = "const box = document.querySelector(arguments[0]).getBoundingClientRect();"
        fits = "return box.height > 0 && box.top >= 0 && box.bottom <= innerHeight + 1"
        return page.browser.execute_script(box + fits, selector)

    assert page.text("#count") == "50 games, 2 bad"
    assert page.texts("#bad-games li") == [
        "club.pgn, game 40 (<b>Bold vs Black): illegal move Ke7 at Black's move 1",
        "club.pgn, game 50 (White vs Black): illegal move e5 at White's move 1",
    ]
    assert in_view("header") and not in_view("#game-40")

    page.type("search", "andre  ZOE")
    assert page.texts("article:not([hidden]) h2") == ["Zoë vs André"]
    assert page.text("#found") == "1 game found"
    assert not in_view("article")

    page.click("#bad-games a", "club.pgn, game 40")
    page.wait_for(lambda: in_view("#game-40"))
    assert len(page.texts("article:not([hidden])")) == 50
    page.type("search", "illegal")
    assert page.text("#found") == "2 games found"
    assert not page.complaints()


def test_a_second_run_removes_the_gifs_of_the_first_and_nothing_else(headrace):
    headrace.write("first.pgn", '1. e4 *\n1. d4 *\n[White "Zoë"]\n1. c4 *\n1. f4 *\n1. g4 *')
    run(headrace, "first.pgn")
    folder = headrace.work / "out/gifs"
    first, _, _, killed, linked = gifs(headrace)
    killed.rename(folder / f".{killed.name}.part")
    linked.symlink_to(linked.rename(headrace.work / "favourite.gif"))
    (folder / "00008-A-vs-B.gif").mkdir()
    Image.new("P", (1, 1)).save(folder / "00009-White-vs-Black.gif")
    for copy in ("00001-White-vs-Black-best.gif", "00001-White-vs-Black"):
        (folder / copy).write_bytes(first.read_bytes())
    own = {linked.name, "00008-A-vs-B.gif", "00009-White-vs-Black.gif"}
    own |= {"00001-White-vs-Black-best.gif", "00001-White-vs-Black"}

    # The second game has the name of one that was drawn, and is bad now.
    headrace.write("second.pgn", "1. e4 *\n1. e5 *")
    assert "1 of 2 games" in run(headrace, "second.pgn").stderr
    assert {file.name for file in folder.iterdir()} == own | {first.name}
    assert run(headrace, "--no-gif", "first.pgn").returncode == 0
    assert {file.name for file in folder.iterdir()} == own


def test_options_reach_the_picture(headrace, tmp_path, monkeypatch):
    headrace.write("game.pgn", "1. e4 d5 *")
    run(headrace, "--difference", "--flip", "--size", 200, "--ply-ms", 90, "game.pgn")
    options = {"difference": True, "flip": True, "size": 200, "ply_ms": 90}
    expected = Stage(tmp_path, monkeypatch).gif(b"1. e4 d5 *", **options)
    assert [gif.read_bytes() for gif in gifs(headrace)] == [expected.read_bytes()]


def test_bad_games_are_reported_and_the_rest_are_finished(headrace):
    headrace.write("club.pgn", "1. e4 *\n1. e4 Ke7 *\n1. d4 *\n")
    headrace.write("wide.pgn", "1. e4 *".encode("utf-16"))
    headrace.write("huge.pgn", f"1. e4 {{{' ' * (16 << 20)}}} *\n1. c4 *")
    result = run(headrace, "club.pgn", "wide.pgn", "huge.pgn")
    assert result.returncode == 1
    for problem in (
        "club.pgn, game 2: illegal move Ke7 at Black's move 1",
        "wide.pgn, game 1: the file is UTF-16",
        "huge.pgn, game 1: the game is larger than 16 MiB",
        "3 of 6 games",
    ):
        assert result.stderr.count(problem) == 1, result.stderr
    assert ["error" in game for game in output(headrace)] == [False, True, False, True, True, False]
    assert len(gifs(headrace)) == 3
    assert (headrace.work / "out/index.html").read_text().count('class="bad"') == 3


def test_folders_are_searched_in_order_and_a_file_may_have_any_name(headrace):
    for name in ("in/b.pgn", "in/a/deep/é.PGN", "in/notes.txt", "in/._b.pgn", "moves.txt"):
        headrace.write(name, "1. e4 *")
    headrace.write("in/empty.pgn", "")
    result = run(headrace, "moves.txt", "in")
    assert [game["file"] for game in output(headrace)] == ["moves.txt", "é.PGN", "b.pgn"]
    assert len(gifs(headrace)) == 3
    assert "empty.pgn has no games" in result.stderr


@pytest.mark.parametrize("path", ["absent.pgn", "notes"])
def test_a_path_without_games_gets_one_plain_line(headrace, path):
    headrace.write("notes/readme.txt", "")
    [line] = headrace.fails("run", *JOB, path).splitlines()
    assert path in line
    assert not (headrace.work / "out").exists()


def damaged_files(count):
    rng = random.Random(5)
    pieces = [b"".join(p[0] if isinstance(p, list) else p for p in case) for case in CASES.values()]
    noise = [*(bytes([byte]) for byte in b'{}()[]";%*\r\n\0 '), b"\n\n", b"1-0", b"\xef\xbb\xbf"]
    for _ in range(count):
        data = bytearray(b"\n".join(rng.choices(pieces, k=4)))
        for _ in range(rng.randrange(6)):
            at = rng.randrange(len(data))
            data[at : at + rng.randrange(3)] = rng.choice(noise)
        yield bytes(data).replace(b"\n", rng.choice([b"\n", b"\r\n", b"\r"]))


def test_the_source_cuts_files_as_the_reference_does(headrace, tmp_path, monkeypatch):
    files = list(damaged_files(300))
    # Longer than the source's window, which then has to slide.
    files.append((b" " * 4000).join(files))
    stage, expected = Stage(tmp_path, monkeypatch), []
    for number, data in enumerate(files):
        name = headrace.write(f"in/{number:03}.pgn", data).name
        expected += [game | {"file": name} for game in stage.summaries(data, gif=False)]
    run(headrace, "--no-gif", "in")
    assert output(headrace) == expected


def hold_up(headrace, number):
    """Makes the worker that draws that game without tags wait, as a very long game would."""
    (headrace.work / "out/gifs").mkdir(parents=True)
    pipe = headrace.work / f"out/gifs/.{number:05}-White-vs-Black.gif.part"
    os.mkfifo(pipe)
    return pipe


def test_one_long_game_leaves_no_worker_idle(member):
    hold_up(member, 1)
    member.write("games.pgn", "1. e4 *\n" * 200)
    member.submit(*JOB, "--workers", 2, "games.pgn", timeout=INSTALL_SECONDS)
    # That worker may hold a second call, of about 25 ms of work.
    wait_until(lambda: len(gifs(member)) > 150, "the other games")
    assert output(member) == []


@pytest.mark.parametrize("victim", ["job", "member"])
def test_a_killed_job_resumes_without_redoing_finished_games(member, victim, monkeypatch):
    count, last_safe = 200, 20
    pipe = hold_up(member, count)
    stale = Stage(member.work / "out", monkeypatch).gif(b'[White "Earlier"] 1. e4 *')
    member.write("games.pgn", BYRNE_FISCHER[BYRNE_FISCHER.index(b"1. Nf3") :] * count)
    job = member.submit(*JOB, "--workers", 2, "games.pgn", timeout=INSTALL_SECONDS)
    wait_until(lambda: len(output(member)) > count * 0.9, "most of the games")
    drawn = {gif: gif.stat().st_mtime_ns for gif in gifs(member)[:last_safe] if gif != stale}
    pipe.unlink()
    if victim == "job":
        os.kill(member.status(job)["parts"][0]["pid"], signal.SIGKILL)
    else:
        member.kill()
        member.start()
    member.wait_for_status(job, "COMPLETED")
    assert {gif: gif.stat().st_mtime_ns for gif in drawn} == drawn
    assert [game["game"] for game in output(member)] == list(range(1, count + 1))
    assert len(list((member.work / "out/gifs").iterdir())) == count
    assert (member.work / "out/index.html").read_text().count("<article>") == count


def test_a_terminal_shows_progress_rate_and_time_left(headrace):
    headrace.write("games.pgn", BYRNE_FISCHER * 5000)
    terminal, stderr = pty.openpty()
    command = [HEADRACE, "run", *JOB, "--no-gif", "games.pgn"]
    with subprocess.Popen(command, stderr=stderr, cwd=headrace.work, env=headrace.environment) as j:
        os.close(stderr)
        shown = b""
        while not re.search(rb"\] +\d+%  \d+ \w+  \d+/s  \d+:\d\d left", shown):
            shown += os.read(terminal, 4096)
        j.terminate()
    os.close(terminal)

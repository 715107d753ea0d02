"""The largest item at each place that it passes."""

import contextlib
import json
import socketserver
import threading
from pathlib import Path

import pytest

import headrace as hr
from e2e.network import call, free_address, message
from e2e.python_map import DEAD_LETTERS, ENDS, handler, run_source
from limits.edges import GIB, KIB, MIB, Refused, attempt, edges, write_line
from pipelines.outputs import objects

LENGTHS = "transform_list = lambda items: [str(len(item)) for item in items]"


@edges([80 * MIB], [80 * MIB + 16, 200 * MIB], f"80 MiB|larger than max.*{96 * MIB}")
@pytest.mark.parametrize("way", ["socket", "tcp"])
def test_item_from_the_client(headrace, way, n, outcome):
    token = "t" * 16
    with free_address() as address:
        headrace.start("--listen", address, "--token-file", headrace.write("token", token))
    client = hr.Client(address, token=token) if way == "tcp" else hr.Client(home=headrace.home)
    with client:
        client.publish("in", ["first"])
        with outcome:
            client.publish("in", ["x" * n])
        items = client.subscribe("in", from_start=True, until_now=True)
        assert [len(item.value) for item in items] == ([5, n] if n <= 80 * MIB else [5])


def test_request_over_tcp(headrace):
    """test_security.py has the one that is refused."""
    token = "t" * 16
    with free_address() as address:
        headrace.start("--listen", address, "--token-file", headrace.write("token", token))
    request = message("PublishRequest", topic="in", items=[b"x" * (MIB - 8)] * 96)
    call(address, "/headrace.v1.Member/Publish", request.SerializeToString(), token)
    assert list(map(len, headrace.topic("in"))) == [MIB - 8] * 96


LOADS = {
    "topic": (("publish", "in"), ("subscribe", "in", "--from-start", "--until-now")),
    "map": (("map", "load", "in"), ("map", "get", "in", "k")),
}


@edges([80 * MIB], [80 * MIB + 1, 3 * GIB], "line 2: .*(80|256) MiB.* 1 lines? before")
@pytest.mark.parametrize("kind", LOADS)
def test_line_from_the_command_line(member, kind, n, outcome):
    write, read = LOADS[kind]
    with write_line(member.work / "in", 80 * MIB - 2, b"a,1\nk,", b"").open("r+b") as stdin:
        stdin.truncate(len("a,1\n") + n)
        command = member.spawn(*write, stdin=stdin)
    with outcome:
        if command.wait() == 1:
            raise Refused(command.stderr)
        assert member.ok(*read).count("x") == n - len("k,")


def mapped(headrace, source, *flags):
    attempt(
        headrace, "run", "python-map", *ENDS, *handler(headrace, source), "--workers", 1, *flags
    )
    return headrace.work / "out.txt"


@edges([128 * MIB], [128 * MIB + 1, 256 * MIB], "max_item_bytes")
def test_item_of_a_python_stage(headrace, n, outcome):
    write_line(headrace.work / "in.txt", n)
    with outcome:
        assert mapped(headrace, "transform_list = list").stat().st_size == n + 1


# The results' own framing counts too.
@edges([144 * MIB - KIB], [144 * MIB + 1, 600 * MIB], "max_item_bytes")
def test_results_of_one_call(headrace, n, outcome):
    headrace.write("in.txt", "a\n")
    with outcome:
        out = mapped(headrace, f"transform_list = lambda items: ['x' * {n}]")
        assert out.stat().st_size == n + 1


@edges([256 * MIB], [257 * MIB, 3 * GIB], r"in\.txt.*256 MiB")
def test_line_of_a_file(headrace, n, outcome):
    path = headrace.write("in.txt", "first\n")
    with path.open("r+b") as file:
        file.seek(6 + n)
        file.write(b"\nlast\n")
    with outcome:
        out = mapped(headrace, LENGTHS, "--max-item-bytes", GIB)
        assert out.read_text().split() == ["5", str(n), "4"]


# What each line takes in memory counts too.
@edges([230 * MIB], [257 * MIB], "line 2.*256 MiB")
def test_csv_record_of_many_lines(work, n, outcome):
    with Path("in.csv").open("w") as file:
        file.write('a,b\n1,"')
        file.writelines("x" * (KIB - 1) + "\n" for _ in range(n // KIB))
        file.write('"\n')
    with outcome:
        rows = hr.Pipeline().read_from("in.csv")
        assert rows.map(lambda row: len(row["b"]), max_item_bytes=GIB, workers=1).collect() == [n]


@edges([256 * MIB], [257 * MIB, 3 * GIB], "256 MiB")
def test_line_of_a_tcp_source(work, n, outcome):
    class Line(socketserver.BaseRequestHandler):
        def handle(self):
            with contextlib.suppress(ConnectionError):
                for start in range(0, n, MIB):
                    self.request.sendall(b"x" * min(MIB, n - start))
                self.request.sendall(b"\n")

    with socketserver.TCPServer(("127.0.0.1", 0), Line) as server, outcome:
        threading.Thread(target=server.handle_request, daemon=True).start()
        lines = hr.Pipeline().read_from(f"tcp://127.0.0.1:{server.server_address[1]}", limit=1)
        assert lines.map(len, max_item_bytes=GIB, workers=1).collect() == [n]


@edges([256], [273, 600], "256 MiB")
def test_what_a_source_yields(work, n, outcome):
    class Large(hr.Source):
        bounded = True

        def read(self, split, position):
            if position is None:
                yield ["x" * MIB] * n, 1

    with outcome:
        assert hr.Pipeline().read_from(Large()).map(len, workers=1).collect() == [MIB] * n


@edges([255], [257], "256 MiB")
def test_what_a_sink_takes(work, n, outcome):
    class Lengths(hr.Sink):
        def prepare(self, items):
            return [len(item) for item in items]

        def publish(self, load):
            (work / "out.json").write_text(json.dumps(load.data))

    write_line(work / "in.txt", n * MIB // 2)
    pipeline = hr.Pipeline()
    doubled = pipeline.read_from("in.txt").map(lambda x: x * 2, max_item_bytes=GIB, workers=1)
    doubled.write_to(Lengths())
    with outcome:
        pipeline.run()
        assert json.loads(Path("out.json").read_text()) == [n * MIB]


def test_item_and_error_in_a_dead_letter(headrace):
    source = f"""
        import headrace
        transform_list = lambda items: [headrace.Reject("e" * {MIB}) for _ in items]
    """
    within = 16 * MIB - len('""')
    whole, cut = run_source(
        headrace, source, ["x" * within, "x" * (within + 1)], *DEAD_LETTERS
    ).dead
    assert (len(whole["item"]), whole.get("item_bytes")) == (within, None)
    assert (len(cut["item"]), cut["item_bytes"]) == (64 * KIB, within + 1)
    assert 19_000 < len(cut["error"]) <= 64 * KIB


def test_memory_of_a_worker(headrace):
    source = """
        import time
        def transform_list(items):
            held = []
            for _ in range(int(items[0])):
                held.append(b"x" * 10**7)
                time.sleep(0.01)
            time.sleep(0.3)
            return items
    """
    flags = ("--max-memory", 300 * 10**6, "--max-batch", 1, "--retries", 0, *DEAD_LETTERS)
    outcome = run_source(headrace, source, ["25", "31", "1000", "1"], *flags)
    assert outcome.lines == ["25", "1"]
    assert [letter["item"] for letter in outcome.dead] == ["31", "1000"]
    assert all("memory" in letter["error"] for letter in outcome.dead)


@edges([16 * MIB - KIB], [16 * MIB + 1, GIB], "game 2: .*16 MiB")
def test_game_of_chess(headrace, n, outcome):
    game = b'[Event "?"]\n\n1. e4 e5 *\n\n'
    write_line(headrace.work / "in.pgn", n, game + b'[Event "?"]\n\n1. e4 {', b"} e5 *\n\n" + game)
    with outcome:
        attempt(headrace, "run", "chess-heatmap", "--out", ".", "--no-gif", "in.pgn")
    plies = [game.get("plies") for game in objects(headrace.work / "summary.jsonl")]
    assert plies == [2, 2 if n < 16 * MIB else None, 2]

"""The limits of files, PostgreSQL, S3 and a schema registry."""

import socket
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import headrace as hr
from limits.edges import KIB, MIB, edges, refused
from pipelines.outputs import objects

pytestmark = pytest.mark.usefixtures("work")


def copy(items, end, **settings):
    pipeline = hr.Pipeline()
    pipeline.read_from(items).write_to(end, **settings)
    pipeline.run()


@edges([512], [513, 5000], "512")
@pytest.mark.parametrize("kind", ["jsonl", "parquet"])
def test_files_with_split_per_file(kind, n, outcome):
    for number in range(n):
        if kind == "parquet":
            pq.write_table(pa.table({"n": [number]}), f"{number}.parquet")
        else:
            Path(f"{number}.jsonl").write_text(f'{{"n":{number}}}\n')
    with outcome:
        rows = hr.Pipeline().read_from(f"*.{kind}", split_per_file=True).collect()
        assert sorted(row["n"] for row in rows) == list(range(n))


@dataclass
class Row:
    a: int
    b: int


@edges([100], [101, 1_000_000], "header")
def test_rows_above_a_csv_header(n, outcome):
    Path("in.csv").write_text("A title\n" * n + "a,b\n1,2\n")
    with outcome:
        assert hr.Pipeline().read_from("in.csv", schema=Row).collect() == [Row(1, 2)]


@edges([31], [32, 200], "deep")
def test_folders_of_a_glob(headrace, n, outcome):
    headrace.write("in/top.txt", "top\n")
    headrace.write("in/" + "d/" * n + "bottom.txt", "bottom\n")
    with outcome:
        assert sorted(hr.Pipeline().read_from("in/**/*.txt").collect()) == ["bottom", "top"]


@pytest.mark.parametrize("n", [10_000, 10_001])
def test_open_rolled_files(n):
    """Each partition gets a second row once all have had their first."""
    copy([{"k": k % n} for k in range(2 * n)], "out/rows.jsonl", partition_by="k")
    files = list(Path("out").glob("k=*/*"))
    assert sorted(row["k"] for file in files for row in objects(file)) == sorted([*range(n)] * 2)
    assert (len(files) == n) == (n <= 10_000)


@edges([255], [256, MIB], "255|too long")
@pytest.mark.parametrize("kind", ["jsonl", "parquet"])
def test_folder_of_a_partition(kind, n, outcome):
    plain = "x" * (n - len("k=%20"))
    with outcome:
        copy([{"k": f" {plain}", "v": 1}], f"out/rows.{kind}", partition_by="k")
        assert len(list(Path(f"out/k=%20{plain}").iterdir())) == 1


@pytest.mark.parametrize(
    ("rows", "width", "most"), [(1_600_000, 1, 500_000), (3200, 64 * KIB, KIB)]
)
def test_row_group_of_parquet(rows, width, most):
    pipeline = hr.Pipeline()
    pipeline.read_from(range(rows)).map(lambda _: {"v": "x" * width}).write_to("out.parquet")
    pipeline.run()
    metadata = pq.read_metadata("out.parquet")
    groups = [metadata.row_group(index).num_rows for index in range(metadata.num_row_groups)]
    assert sum(groups) == rows
    assert most <= groups[0] <= 2.1 * most  # A whole call is added first.


@edges([63], [64, 10_000], "63")
@pytest.mark.parametrize("what", ["table", "column"])
def test_names_in_postgres(postgres, what, n, outcome):
    names = {"table": "t", "column": "c", what: "é" + "x" * (n - 2)}
    with outcome:
        copy([{names["column"]: 7}], postgres.uri, table=f"public.{names['table']}")
        rows = hr.Pipeline().read_from(postgres.uri, table=names["table"]).collect()
        assert rows == [{names["column"]: 7}]


SILENT_ENDS = {
    "postgres": lambda at: (f"postgresql://app@{at}/shop", {"table": "t"}),
    "s3": lambda at: ("s3://bucket/in.txt", {"endpoint": f"http://{at}"}),
    "kafka": lambda at: (f"kafka://{at}/in", {"stop_at_end": True}),
}


@pytest.mark.parametrize("kind", SILENT_ENDS)
def test_a_silent_server_is_given_up_and_named(silent, monkeypatch, kind):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "made-up")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    end, settings = SILENT_ENDS[kind](silent)
    with refused(silent.partition(":")[2]):
        hr.Pipeline().read_from(end, **settings).collect()


def test_a_tcp_source_gives_up_connecting():
    """The kernel answers no more once a server's queue is full."""
    with socket.create_server(("127.0.0.1", 0), backlog=0) as server:
        host, port = server.getsockname()
        with socket.create_connection((host, port)), refused(f"{port}.*(timed out|10 s)"):
            hr.Pipeline().read_from(f"tcp://{host}:{port}", limit=1).collect()

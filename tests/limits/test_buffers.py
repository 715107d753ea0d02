"""Buffers hold a source back, so an input that is larger than the cap passes a slow stage."""

import gzip
import time
from pathlib import Path

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import headrace as hr
from limits.edges import KIB

pytestmark = pytest.mark.usefixtures("work")
# 3 GB in all.
PARTS, ROWS, WIDTH = 30, 10_000, 10 * KIB
TEXT = "x" * WIDTH


def text(_request):
    Path("in.jsonl.gz").write_bytes(gzip.compress(f'{{"v":"{TEXT}"}}\n'.encode() * ROWS, 1) * PARTS)
    return "in.jsonl.gz", {}


def parquet(_request):
    table = pa.table({"v": [TEXT] * ROWS})
    with pq.ParquetWriter("in.parquet", table.schema) as writer:
        for _ in range(PARTS):
            writer.write_table(table)
    return "in.parquet", {}


def avro(_request):
    schema = {"type": "record", "name": "Row", "fields": [{"name": "v", "type": "string"}]}
    with Path("in.avro").open("wb") as file:
        rows = [{"v": TEXT}] * (PARTS * ROWS)
        fastavro.writer(file, schema, rows, "zstandard", sync_interval=KIB * KIB)
    return "in.avro", {}


def query(request):
    rows = f"SELECT repeat('x', {WIDTH}) AS v FROM generate_series(1, {PARTS * ROWS})"
    return request.getfixturevalue("postgres").uri, {"query": rows}


@pytest.mark.parametrize("source", [text, parquet, avro, query])
def test_a_stage_that_stalls(request, source):
    stalled = []

    def width(row):
        if not stalled:
            stalled.append(time.sleep(10))
        return len(row["v"])

    end, settings = source(request)
    widths = hr.Pipeline().read_from(end, **settings).map(width, workers=1)
    assert widths.aggregate(total=hr.sum()).collect() == [{"total": PARTS * ROWS * WIDTH}]


@pytest.mark.parametrize("end", ["out.txt.zst", "out/part.txt.zst", "topic:out"])
def test_output_does_not_wait_for_a_distant_commit(member, end):
    pipeline = hr.Pipeline()
    lines = pipeline.read_from(range(PARTS * ROWS)).map(lambda _: "x" * WIDTH, workers=1)
    lines.write_to(end, **({"roll_size": "10GB"} if "/" in end else {}))
    job = pipeline.submit(commit_interval="1h")
    stages = member.wait_for_status(job, "COMPLETED", timeout=240)["stages"]
    assert stages[-1]["items_in"] == PARTS * ROWS

"""Sources that run in Python count their own backlog."""

import io
import itertools
import runpy
import time
from pathlib import Path

import fastavro
import pytest

import headrace as hr
from e2e.harness import wait_until
from ends.files import parquet
from ends.test_own_examples import FOLDER, add_sales

pytestmark = pytest.mark.usefixtures("work")

# Far more than the queues before a slow stage take.
ROWS = 500_000


def slowed(source, **options):
    """Submits a job that reads the start of a source, and then hardly moves."""
    pipeline = hr.Pipeline()
    stream = pipeline.read_from(source, **options)
    stream.map(lambda _: time.sleep(0.001) or 1, workers=1).write_to("topic:out")
    return pipeline.submit()


def backlogs(member, job, figure, splits=1):
    def measured():
        found = [each for each in member.status(job).get("backlogs", []) if each.get(figure)]
        return len(found) == splits and {each.get("split", ""): each[figure] for each in found}

    return wait_until(measured, lambda: f"a backlog in {member.status(job)}")


def two_files(put, extension, content):
    """Returns their pattern."""
    for name in "ab":
        path = str(put(f"{name}.{extension}", content))
    return f"{path.rpartition('/')[0]}/*.{extension}"


@pytest.mark.parametrize("splits", [1, 2])
def test_parquet_counts_rows_in_files_not_begun_too(member, splits):
    files = two_files(member.write, "parquet", parquet({"n": range(ROWS)}, row_group_size=1000))
    job = slowed(files, split_per_file=splits > 1)
    assert ROWS < sum(backlogs(member, job, "items", splits).values()) <= 2 * ROWS


def test_avro_counts_bytes(member):
    fastavro.writer(file := io.BytesIO(), "long", range(ROWS))
    size = len(file.getvalue())
    job = slowed(two_files(member.write, "avro", file.getvalue()))
    [left] = backlogs(member, job, "bytes").values()
    assert size < left <= 2 * size


def test_text_in_s3_counts_bytes_in_objects_not_begun_too(s3, headrace):
    headrace.start()
    content = b"0123456789abcde\n" * ROWS
    job = slowed(two_files(s3.put, "txt", content))
    [left] = backlogs(headrace, job, "bytes").values()
    assert len(content) < left <= 2 * len(content)


def test_the_sqlite_example_counts_rows(member):
    add_sales("in.db", "a", range(100_000))
    source = runpy.run_path(str(FOLDER / "sqlite.py"))["SqliteSource"]("in.db", "sales_*")
    assert [source.backlog("sales_a", at) for at in (None, 1, 100_000)] == [100_000, 99_999, 0]
    assert 0 < backlogs(member, slowed(source), "items")["sales_a"] <= 100_000


def test_a_source_is_asked_seldom_and_may_fail_to_answer(member):
    class Moody(hr.Source):
        def read(self, split, position):
            return itertools.chain([(["a"], 1)], itertools.repeat(([], 1)))

        def backlog(self, split, position):
            with Path("asked").open("a") as file:
                print(time.monotonic(), file=file)
            return int(Path("answer").read_text()) + position

    pipeline = hr.Pipeline()
    pipeline.read_from(Moody()).write_to("topic:out")
    job = pipeline.submit()
    assert member.wait_for_topic("out", 1) == ["a"]
    wait_until(lambda: "backlog is not known" in member.ok("logs", job), "the complaint")
    assert "backlog" not in member.status(job)

    member.write("answer", "41")
    wait_until(lambda: member.status(job).get("backlog") == 42, "the backlog")
    times = list(map(float, Path("asked").read_text().split()))
    assert len(times) - 2 < times[-1] - times[0]
    assert member.status(job)["restarts"] == 0

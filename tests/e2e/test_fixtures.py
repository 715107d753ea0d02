"""The stores and snapshots of every release in tests/fixtures still open."""

import json
import tarfile

import pytest

from e2e.harness import REPOSITORY, wait_until

FIXTURES = REPOSITORY / "tests/fixtures"
COUNT = (
    *("python-map", "--from", "topic:visits", "--to", "topic:counts"),
    *("--handler", FIXTURES / "count.py", "--key-separator", " "),
)


@pytest.fixture(params=["v1", "v2"])
def release(request):
    return FIXTURES / request.param


@pytest.fixture
def upgraded(headrace, release):
    """A member on the release's store."""
    with tarfile.open(release / "store.tar.gz") as archive:
        archive.extractall(headrace.home)
    headrace.start("--retention-hours", 1_000_000)
    return headrace


def test_the_store_has_its_topics_and_its_map(upgraded):
    assert upgraded.json("topic", "list") == ["points", "visits"]
    assert upgraded.topic("visits") == ["ada home", "bo home", "ada café"]
    upgraded.ok("map", "put", "prices", "cake", "6")
    assert upgraded.ok("map", "size", "prices") == "3\n"
    assert [upgraded.ok("map", "get", "prices", key) for key in ("tea", "café")] == ["4\n", "5\n"]


def test_a_job_goes_on_from_the_snapshot_in_the_store(upgraded):
    upgraded.submit("-s", "count", *COUNT)
    upgraded.publish("visits", ["bo shop", "ada shop", "cy home"])
    assert sorted(upgraded.wait_for_topic("counts", 3)) == ["ada 3", "bo 2", "cy 1"]


def test_a_job_goes_on_from_an_exported_snapshot(upgraded, release):
    upgraded.ok("import-snapshot", release / "pi.snapshot")
    upgraded.submit("-s", "pi", "pi2", "--from", "topic:points", "--window", 0.1)
    upgraded.publish("points", ["0,0"])
    # Two of the three earlier points were inside.
    assert wait_until(lambda: upgraded.topic("pi")) == [4 * 3 / 4]


def test_an_exported_snapshot_carries_state_to_a_new_store(member, release):
    member.ok("import-snapshot", release / "count.snapshot")
    member.publish("visits", ["ada shop"])
    member.submit("-s", "count", *COUNT)
    assert member.wait_for_topic("counts", 1) == ["ada 3"]


@pytest.mark.parametrize("release", ["v2"], indirect=True)
def test_a_mended_pipeline_replays_the_dead_letters_of_a_snapshot(member, release):
    member.ok("import-snapshot", release / "sales.snapshot")
    member.submit("-s", "sales", "--replay", FIXTURES / "sales.py", "--mended")
    member.publish("sales", [json.dumps({"shop": "ada", "cents": 1, "at": "2027-01-01T10:30:00Z"})])
    assert sorted(member.wait_for_topic("totals", 3)) == ["ada 101", "bo 200", "cy 0.5"]
    member.ok("drain", "sales")
    assert [hour["sales"] for hour in member.topic("hours")] == [4]

import os

import pytest

pytest.register_assert_rewrite("cluster.members", "cluster.workload")

from cluster.members import Members  # noqa: E402
from cluster.outside import Kafka  # noqa: E402


@pytest.fixture(scope="session")
def kafka():
    """The broker that all tests share. A test that must stop a broker starts its own."""
    address = os.environ.get("HEADRACE_TEST_KAFKA")
    assert address, "HEADRACE_TEST_KAFKA names no broker: run this through ./dev test"
    return Kafka(address)


@pytest.fixture
def members(kafka, make_headrace):
    """A cluster with no members yet. Topics whose names start with its own end with the test."""
    members = Members(make_headrace, kafka.address)
    yield members
    for member in members.live:
        member.close()
    kafka.delete(kafka.topics(members.name))

"""A broker that demands TLS and SASL, and grants only the ACLs of docs/security.md."""

import pytest

from cluster.members import properties_text
from cluster.outside import Kafka
from cluster.workload import Counting, python_map
from e2e.harness import wait_until


@pytest.fixture
def broker(strict_broker):
    return strict_broker


@pytest.fixture
def members(secured_members):
    return secured_members


def test_a_cluster_and_its_connectors_work_and_keep_the_password(broker, members):
    operator = Kafka(broker.address)
    source, sink = (
        f"kafka://{members.address}/{operator.create(end)}" for end in ("source", "sink")
    )
    members.name = "granted"
    one, two = members.start(2)
    login = one.write("login.properties", properties_text(broker.secure_properties))
    copy = python_map("transform_list", "--kafka-config", login, source=source, to=sink)
    jobs = [one.submit("--slots", 2, *copy)]
    operator.write("source", ["a", "b"])
    assert operator.wait_for_values("sink", 2) == ["a", "b"]
    counting = Counting()
    jobs.append(counting.submit(two, "--slots", 2))
    counting.feed_and_check(one)
    wait_until(lambda: operator.is_empty(f"granted.shuffle.{jobs[1]}"), "the shuffle to be trimmed")

    shown = [two.ok("cluster", "--json"), two.ok("list-jobs", "-a", "--json")]
    shown += [two.ok(command, job) for job in jobs for command in ("status", "logs")]
    for member in (one, two):
        shown.append((member.home / "member.log").read_text())
        shown += [
            str((each.info["cmdline"], each.info["environ"])) for each in member.descendants()
        ]
    password = broker.secure_properties["sasl.password"]
    assert not [text for text in shown if password in text]
    stored = (broker.directory / "data").glob("granted.*/*.log")
    assert not [file for file in stored if password.encode() in file.read_bytes()]

    one.ok("cancel", jobs[1])
    wait_until(lambda: not operator.topics(f"granted.state.{jobs[1]}"), "its state to be deleted")


@pytest.mark.parametrize(
    ("wrong", "complaint"),
    [
        ({"sasl.password": "not-the-password"}, "Authentication failed"),
        ({"ssl.ca.location": "/etc/ssl/certs"}, "certificate verify failed"),
    ],
)
def test_a_member_that_cannot_log_in_says_why(members, wrong, complaint):
    members.properties |= wrong
    member = members.new()
    start = member.spawn("start", *members.flags(member))
    start.wait_for_output(complaint)
    assert members.properties["sasl.password"] not in start.stderr


def test_a_cluster_without_acls_is_refused(members):
    member = members.new()
    error = member.fails("start", *members.flags(member))
    assert f"refuses to create the topic {members.name}.registry" in error


def test_a_member_without_the_acl_of_its_group_says_so(members):
    members.name = "loner"
    member = members.new()
    error = member.fails("start", *members.flags(member), timeout=30)
    assert "Kafka refuses" in error
    assert "group" in error


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("sasl.pasword=hunter2", "does not know the property 'sasl.pasword'"),
        ("security.protocol=hunter2", "refuses the value of the property 'security.protocol'"),
        ("sasl.password hunter2", "line 1: expected KEY=VALUE"),
    ],
)
def test_a_wrong_property_is_named_without_its_value(headrace, kafka, line, complaint):
    config = headrace.write("kafka.properties", line)
    error = headrace.fails("start", "--kafka", kafka.address, "--kafka-config", config)
    assert complaint in error
    assert "hunter2" not in error

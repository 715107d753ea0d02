"""The page of one member of a cluster shows and commands the whole of it."""

import re

from e2e.python_map import handler, numbers

NUMBERS = "transform_list = lambda items: [str(int(item)) for item in items]"


def test_it_shows_and_commands_a_job_on_two_members(kafka, members, page):
    shown = members.new()
    shown.start(*["127.0.0.1:0" if flag == "off" else flag for flag in members.flags(shown)])
    members.live.append(shown)
    other = members.join()
    topic = kafka.create(f"{members.name}-source", partitions=2)
    ends = ("--from", kafka.uri(topic), "--to", "topic:out", "--dead-letter", "topic:dead")
    job = other.submit("--slots", 2, "python-map", *ends, *handler(other, NUMBERS), "--workers", 1)
    members.settle(job)
    for partition in "01":
        kafka.write(topic, [f"bad {partition}"], "-p", partition)

    page.command(shown)
    page.wait_for(lambda: re.findall(r"(m\d)\s+1\sslot", page.text("#members")) == ["m1", "m2"])
    assert "kafka store · seen from m1" in page.text("#members")
    page.wait_for(lambda: re.findall(r"pid \d+ on (m\d)", page.text("#workers")) == ["m1", "m2"])
    page.wait_for_figure("Dead letters", "2")
    page.click(".group summary")
    page.wait_for(lambda: sorted(page.texts(".letter .item")) == ["bad 0", "bad 1"])
    page.click("#dead-letters button", "Discard all")
    page.click("dialog button", "Discard")
    page.wait_for_text("#dead-letters .outcome", "Discarded 2 dead letters")

    page.click("#summary button", "Suspend")
    page.wait_for_text(".outcome", "Suspended the job")
    other.wait_for_status(job, "SUSPENDED")
    kafka.write(topic, numbers(3), "-p", "0")
    kafka.write(topic, numbers(5), "-p", "1")
    page.wait_for(lambda: [row["Items"] for row in page.rows("#backlog")] == ["≈3", "≈5"])
    page.click("#summary button", "Resume")
    page.wait_for_figure("Catch-up", "Caught up")
    assert len(other.wait_for_topic("out", 8)) == 8

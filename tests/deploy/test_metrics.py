"""The queries of deploy/ against what a real member exposes."""

import re

from deploy.promtool import RULES, SCALER_QUERY, promtool
from e2e.harness import wait_until
from e2e.network import Port
from e2e.python_map import IDENTITY, handler, submit


def test_a_member_exposes_every_metric_and_label_that_the_queries_use(member):
    queries = "\n".join([SCALER_QUERY, *(rule["expr"] for rule in RULES.values())])
    metrics = set(re.findall(r"headrace_\w+", queries))
    groupings = " ".join(re.findall(r"\b(?:by|on|without|ignoring) \((.*?)\)", queries))
    # Prometheus adds `job`.
    labels = set(re.findall(r"\w+", groupings)) - {"job"}

    job = handler(member, IDENTITY)
    submit(member, job)
    # A backlog has an age and a time to catch up only while items wait.
    member.ok("suspend", submit(member, job, name="waiting"))
    member.publish("in", ["a"])
    port, text = Port(member), ""

    def missing():
        nonlocal text
        text = port.get_with_token("/metrics").text
        return metrics - set(re.findall(r"^\w+", text, re.MULTILINE))

    wait_until(lambda: not missing(), missing)
    assert labels and labels <= set(re.findall(r'(\w+)="', text))
    promtool("check", "metrics", stdin=text)

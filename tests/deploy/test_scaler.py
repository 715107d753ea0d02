"""How many members the query of keda.yaml asks for."""

import pytest

from deploy.promtool import SCALER, SCALER_QUERY, evaluate, gives, selector


@pytest.mark.parametrize("members", [1, 3])
@pytest.mark.parametrize(
    ("jobs", "wanted"),  # A job is its status, its backlog and its slots.
    [
        ([], 0),
        ([("RUNNING", 0, 8)], 0),
        ([("RUNNING", 450_000, 8)], 5),
        ([("STARTING", 800_000, 8)], 8),
        ([("RUNNING", 10**9, 8)], 8),
        ([("RUNNING", None, 8)], 0),
        ([("SUSPENDED", 10**9, 8), ("FAILED", 10**9, 8)], 0),
        ([("RUNNING", 10**9, 2), ("RUNNING", 300_000, 64)], 3),
    ],
)
def test_the_neediest_job_decides_up_to_its_slots(tmp_path, jobs, wanted, members):
    series = {}
    for instance in range(members):
        member = {"job": "headrace", "instance": instance}
        series[selector("headrace_member_memory_bytes", **member)] = "50000000"
        for number, (status, backlog, slots) in enumerate(jobs):
            job = member | {"job_name": f"Job{number}", "job_id": number}
            series[selector("headrace_job_status", **job, status=status)] = "1"
            series[selector("headrace_job_slots", **job)] = str(slots)
            if backlog is not None:
                series[selector("headrace_job_backlog_items", **job)] = str(backlog)
    evaluate(tmp_path, series, promql_expr_test=[gives(SCALER_QUERY, 0, wanted)])


def test_no_members_are_an_error_and_not_an_idle_cluster(tmp_path):
    evaluate(tmp_path, {}, promql_expr_test=[gives(SCALER_QUERY, 0)])
    assert SCALER["triggers"][0]["metadata"]["ignoreNullValues"] == "false"

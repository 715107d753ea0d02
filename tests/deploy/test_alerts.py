"""When each rule of alerts.yaml fires, and when it stays quiet."""

import re

import pytest

from deploy.promtool import ALERTS, RULES, evaluate, gives, promtool, selector

CLUSTER = ["one", "two", "three"]
JOB = {"job": "headrace", "job_name": "Orders", "job_id": "a1"}
STAGE = JOB | {"stage": "score"}


def of_job(name, **labels):
    return selector(f"headrace_job_{name}", **JOB | labels)


def steps(*runs):
    """Each run is a value, or `_` for none, and its minutes. Prometheus marks a series' end."""
    text = " ".join(str(value) for value, minutes in runs for _ in range(minutes))
    return re.sub(r"(?<=[^_] )_", "stale", text)


def always(value):
    return steps((value, 61))


def changes(before, after, minute=20):
    return steps((before, minute), (after, 61 - minute))


RUNNING, SUSPENDED, FAILED = (
    of_job("status", status=s) for s in ("RUNNING", "SUSPENDED", "FAILED")
)
ITEMS, OLDEST = of_job("backlog_items"), of_job("backlog_oldest_seconds")
CATCH_UP, UNCOMMITTED = of_job("backlog_catch_up_seconds"), of_job("uncommitted_seconds")
CRASHES, OTHER_CRASHES = (of_job("restarts_total", member=name) for name in ("one", "two"))
LETTERS = selector("headrace_stage_dead_letters_total", **STAGE)
WORKER, OTHER_WORKER = (
    selector("headrace_worker_restarts_total", **STAGE, worker=index) for index in (0, 1)
)
FREE, SIZE = (selector(f"headrace_member_disk_{n}_bytes", job="headrace") for n in ("free", "size"))
UP = selector("up", job="headrace")

# A job that keeps up has a small backlog, which does not shrink.
HEALTHY = {
    UP: always(1),
    FREE: always(500),
    SIZE: always(1000),
    RUNNING: always(1),
    ITEMS: always(200),
    OLDEST: always(0.2),
    CATCH_UP: always("+Inf"),
    UNCOMMITTED: always(0.2),
    **dict.fromkeys((CRASHES, OTHER_CRASHES, LETTERS, WORKER, OTHER_WORKER), always(0)),
}
AGEING = "0+60x60"
NEVER = always("_")

# What differs from HEALTHY, the one alert that it raises, and its first and last minute.
FIRING = {
    "a failed job, whose backlog grows": (
        {RUNNING: changes(1, "_"), FAILED: changes("_", 1), OLDEST: f"{steps((0, 20))} 0+60x40"},
        ("JobFailed", 21, 60),
    ),
    "too slow": ({OLDEST: AGEING}, ("FallingBehind", 16, 60)),
    "too slow, then fast enough": (
        {OLDEST: AGEING, CATCH_UP: changes("+Inf", 600, 30)},
        ("FallingBehind", 16, 34),
    ),
    "too slow for its bursts": (
        {OLDEST: AGEING, CATCH_UP: "+Inf 900 800 " * 21},
        ("FallingBehind", 16, 60),
    ),
    "too slow, with no age": ({OLDEST: NEVER, ITEMS: "0+20000x60"}, ("FallingBehind", 16, 60)),
    "left suspended": (
        {RUNNING: NEVER, SUSPENDED: always(1), UNCOMMITTED: NEVER, OLDEST: AGEING},
        ("FallingBehind", 16, 60),
    ),
    "stuck": ({UNCOMMITTED: AGEING}, ("NoCommit", 7, 60)),
    "one dead letter": ({LETTERS: changes(0, 1)}, ("DeadLettersRising", 20, 34)),
    "dead letters before the first scrape": ({LETTERS: always(4)}, ("DeadLettersRising", 0, 14)),
    "crashes on two members": (
        {CRASHES: changes(0, 2), OTHER_CRASHES: changes(0, 1)},
        ("JobRestarting", 20, 34),
    ),
    "workers that crash in turn": (
        {WORKER: changes(0, 2), OTHER_WORKER: changes(0, 1)},
        ("WorkersRestarting", 20, 34),
    ),
    "a nearly full disk": ({FREE: always(90)}, ("DiskFilling", 10, 60)),
    "a disk that fills fast": ({FREE: "500-5x60"}, ("DiskFilling", 31, 60)),
    "no answer": ({UP: changes(1, 0)}, ("MemberDown", 22, 60)),
    "no members": ({UP: changes(1, "_")}, ("NoMembers", 25, 60)),
}
QUIET = {
    "keeping up": {},
    "a refused upgrade": {
        of_job("status", job_name="trial-0123abcd", job_id="b2", status="FAILED"): always(1)
    },
    "a large backlog of fresh items": {ITEMS: always(5_000_000)},
    "old items, nearly caught up": {OLDEST: always(86400), CATCH_UP: "3000-50x60"},
    "a short delay": {OLDEST: steps((0, 20), (400, 8), (0, 33))},
    "a source that cannot tell": {ITEMS: NEVER, OLDEST: NEVER, CATCH_UP: NEVER},
    "a slow commit": {UNCOMMITTED: "0 60 120 180 240 " * 13},
    "two crashes": {CRASHES: changes(0, 2), WORKER: changes(0, 2)},
    "old crashes, and a resume": {CRASHES: changes(9, 0), WORKER: changes(9, 0)},
    "workers that are numbered anew": {WORKER: changes(0, 9), OTHER_WORKER: changes(9, 0)},
    "a disk that is mostly used, and steady": {FREE: always(200)},
    "a step in the disk's use": {FREE: changes(800, 300)},
    "a member's restart": {UP: steps((1, 20), (0, 2), (1, 39))},
}


def scraped(series, members):
    """The series, as each of those members reports them."""
    return {
        name.replace("{", f'{{instance="{member}",'): values
        for name, values in series.items()
        for member in members
    }


def firing(alert=".*"):
    return f'count(ALERTS{{alertstate="firing", alertname=~"Headrace{alert}"}})'


def test_promtool_accepts_the_rules():
    promtool("check", "rules", "--lint-fatal", ALERTS)


def test_every_rule_has_a_case():
    assert {f"Headrace{alert}" for _, (alert, _, _) in FIRING.values()} == set(RULES)


@pytest.mark.parametrize("members", [["one"], CLUSTER], ids=len)
@pytest.mark.parametrize("case", FIRING)
def test_one_alert_fires(tmp_path, case, members):
    series, (alert, first, last) = FIRING[case]
    count = len(members) if alert in ("DiskFilling", "MemberDown") else 1
    # Prometheus 3 leaves out the sample at a range's start, so the last minute is left open.
    checks = [
        gives(query, minute, *[count] * (first <= minute <= last))
        for query in (firing(), firing(alert))
        for minute in range(61)
        if minute != last
    ]
    evaluate(tmp_path, scraped(HEALTHY | series, members), promql_expr_test=checks)


@pytest.mark.parametrize("case", QUIET)
def test_no_alert_fires(tmp_path, case):
    checks = [gives(firing(), minute) for minute in range(61)]
    evaluate(tmp_path, scraped(HEALTHY | QUIET[case], CLUSTER), promql_expr_test=checks)


def test_old_dead_letters_are_not_new_when_members_come_and_go(tmp_path):
    series = scraped(HEALTHY | {LETTERS: changes(100, 60, 30)}, ["one"])
    series |= scraped({LETTERS: changes("_", 60, 40), RUNNING: changes("_", 1, 40)}, ["new"])
    evaluate(tmp_path, series, promql_expr_test=[gives(firing(), m) for m in range(16, 61)])


def test_an_alert_names_its_job_and_gives_a_clusters_count_once(tmp_path):
    alert = "HeadraceDeadLettersRising"
    texts = {
        "summary": "Items fail in score of Orders: 7 in 15 minutes",
        "description": "`headrace dead-letters show a1` groups them by exception. "
        "Mend the cause, then run `headrace dead-letters replay a1`.",
    }
    expected = {"exp_labels": STAGE | {"severity": "warning"}, "exp_annotations": texts}
    check = {"alertname": alert, "eval_time": "25m", "exp_alerts": [expected]}
    series = scraped(HEALTHY | {LETTERS: changes(0, 7)}, CLUSTER)
    evaluate(tmp_path, series, alert_rule_test=[check])


def test_the_commands_that_alerts_recommend_exist(headrace):
    advice = " ".join(rule["annotations"]["description"] for rule in RULES.values())
    commands = set(re.findall(r"`headrace ([a-z -]*[a-z])", advice))
    assert commands
    for command in commands:
        assert f"Usage: headrace {command}" in headrace.ok(*command.split(), "--help")

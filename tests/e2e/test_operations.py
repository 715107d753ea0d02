"""What docs/operations.md promises."""

import os
import re
import signal
import subprocess
from datetime import datetime

import pytest

from e2e.harness import REPOSITORY, json_lines, wait_until
from e2e.network import Port, call, free_address, make_secrets, socket_of
from e2e.python_map import IDENTITY, TOPICS, folder, handler, numbers, run, submit
from e2e.shell import shell

MIB = 1 << 20


# ---- Watching ----


def test_metrics_count_a_jobs_items_pass_promtool_and_are_all_in_the_manual(member):
    member.submit("pi2", "--from", "topic:in", "--workers", 1, "--window", 0.1)
    member.publish("in", ["0,0"] * 1234)
    bad_lines = "0,0\nx\n"
    bad = [
        "--from",
        f"file:{member.write('bad.txt', bad_lines)}",
        "--watch",
        "--dead-letter",
        "topic:bad",
    ]
    member.submit("-n", "Bad", "pi2", *bad, "--workers", 1)
    port = Port(member)

    def complete_metrics():
        text = port.get_with_token("/metrics").text
        counted = re.search(r'^headrace_worker_items_total\{.*"Pi2Job".* 1234$', text, re.M)
        return counted and "watermark" in text and "dead_letters_kept" in text and text

    text = wait_until(complete_metrics, "a metric of 1234 items")
    check = subprocess.run(
        ["promtool", "check", "metrics"], input=text, text=True, capture_output=True
    )
    assert check.returncode == 0, check.stdout + check.stderr

    manual = (REPOSITORY / "docs/operations.md").read_text()
    documented = re.findall(r"`((?:member|job|split|stage|worker)_(?!name|id)\w+)`", manual)
    assert set(documented) == set(re.findall(r"^# TYPE headrace_(\w+)", text, re.M))


def test_health_checks_need_no_token(headrace):
    token = make_secrets(headrace.work / "secrets") / "token"
    with free_address() as address:
        headrace.start("--listen", address, "--token-file", token)
    serving = b"\x08\x01"  # HealthCheckResponse{status: SERVING}
    for each in (address, socket_of(headrace)):
        assert call(each, "/grpc.health.v1.Health/Check") == serving
    assert Port(headrace).get("/healthz").status == 200


@pytest.mark.parametrize("detached", [False, True])
def test_json_logs(headrace, detached):
    if detached:
        headrace.start("--log-json")
    else:
        process = headrace.spawn("start", "--log-json")
        process.wait_for_output("Dashboard")
    job = submit(headrace, handler(headrace, """transform_list = lambda _: int('"é"')"""))
    headrace.publish("in", ["a"])
    headrace.wait_for_status(job, "FAILED")
    headrace.ok("stop")
    headrace.wait_for_no_processes()

    entries = json_lines((headrace.home / "member.log").read_text() if detached else process.stderr)
    for entry in entries:
        assert list(entry) == ["time", "level", "message"]
        assert datetime.fromisoformat(entry["time"]).tzinfo
    assert any(job in entry["message"] and entry["level"] != "info" for entry in entries), entries
    assert "stopped" in entries[-1]["message"]


# ---- The config file ----


def test_a_config_file_sets_flags_and_the_command_line_overrides_it(headrace):
    headrace.write("member.toml", '# Mine\nname = "mill"\ndashboard = "off"\nlog-json = true\n')
    cluster = headrace.start("--config", "member.toml", "--name", "weir")
    assert (cluster["member"], cluster["dashboard_url"]) == ("weir", "")
    headrace.stop()
    assert json_lines((headrace.home / "member.log").read_text())
    assert headrace.start("--config", "member.toml")["member"] == "mill"


@pytest.mark.parametrize(
    ("text", "culprit"),
    [("nmae = 'mill'", "nmae"), ("topic-bytes = 'lots'", "topic-bytes"), ("[a]\nname = 'b'", "a")],
)
def test_a_mistake_in_the_config_file_is_named(headrace, text, culprit):
    headrace.write("member.toml", text)
    assert culprit in headrace.fails("start", "--detach", "--config", "member.toml", status=2)
    assert not headrace.home.exists()


# ---- Stopping ----


def test_sigterm_commits_and_exits(headrace):
    source = f"""
        def transform_list(items):
            with open({str(headrace.work / "seen")!r}, "a") as seen:
                print(*items, file=seen)
            return items
    """
    process = headrace.spawn("start")
    process.wait_for_output("Dashboard")
    job = headrace.submit(
        "--commit-interval", 3_600_000, "python-map", *TOPICS, *handler(headrace, source)
    )
    headrace.publish("in", numbers(100))
    wait_until(lambda: headrace.status(job)["stages"][-1]["items_in"] == 100, "the sink")
    assert headrace.topic("out") == []
    process.process.send_signal(signal.SIGTERM)
    assert process.wait() == 0
    assert headrace.processes() == []

    headrace.start()
    assert headrace.topic("out") == numbers(100)
    headrace.publish("in", ["100"])
    wait_until(lambda: "100" in (headrace.work / "seen").read_text().split(), "the job to go on")
    assert sorted((headrace.work / "seen").read_text().split(), key=int) == numbers(101)


# ---- Bounds ----


def test_a_worker_that_leaks_is_replaced_and_no_item_is_lost(member):
    source = """
        import time
        leak = []
        def transform_list(items):
            leak.append(b"x" * (40 << 20))
            time.sleep(0.1)
            return items
    """
    job = submit(member, handler(member, source), "--max-batch", 1, "--max-memory", 150 * MIB)
    member.publish("in", numbers(12))
    assert member.wait_for_topic("out", 12) == numbers(12)
    wait_until(lambda: member.workers(job)[0]["restarts"] > 0, "a restart")
    assert "memory" in member.ok("logs", job)


def test_a_topic_keeps_its_newest_bytes(headrace):
    headrace.start("--topic-bytes", 100_000)
    items = [f"{number:01000}" for number in range(300)]
    for first in range(0, 300, 20):
        headrace.publish("bounded", items[first : first + 20])
    kept = headrace.topic("bounded")
    assert 90 <= len(kept) <= 120
    assert kept == items[-len(kept) :]


def test_a_topic_forgets_old_items(headrace):
    headrace.start("--retention-hours", 0.0001)
    headrace.publish("bounded", ["old"])
    wait_until(lambda: headrace.topic("bounded") == [], "the item to expire")


def test_a_jobs_log_keeps_its_newest_16_mib(member):
    source = """
        def transform_list(items):
            for number in range(30_000):
                print(f"{number:01000}")
            print("the end", flush=True)
            return items
    """
    job = submit(member, handler(member, source))
    member.publish("in", ["a"])
    member.wait_for_topic("out", 1)
    log = wait_until(lambda: "the end" in (text := member.ok("logs", job)) and text, "the log")
    assert 15 * MIB < len(log) < 17 * MIB


def test_the_members_log_rotates_through_three_files(headrace):
    headrace.home.mkdir(0o700)
    for name in ("member.log", "member.1.log", "member.2.log"):
        (headrace.home / name).write_text(name.ljust(10 * MIB))
    headrace.start()
    headrace.stop()
    logs = {path.name: path.read_text() for path in headrace.home.glob("*.log")}
    assert "stopped" in logs.pop("member.log")
    assert {name: text.strip() for name, text in logs.items()} == {
        "member.1.log": "member.log",
        "member.2.log": "member.1.log",
    }


def test_the_cache_keeps_the_16_environments_that_were_used_last(headrace):
    headrace.environment["XDG_CACHE_HOME"] = str(headrace.work)
    for number in range(16):
        marker = headrace.write(f"headrace/venvs/old-{number}/complete", "")
        os.utime(marker, (number, number))
    assert run(headrace, folder(headrace, {"init.sh": "true\n"}), ["a"]).lines == ["a"]
    kept = {marker.parent.name for marker in headrace.work.glob("headrace/venvs/*/complete")}
    assert len(kept) == 16
    assert not (headrace.work / "headrace/venvs/old-0").exists()


# ---- Topics and maps ----


def test_a_deleted_topic_stays_deleted_and_its_readers_go_on(member):
    submit(member, handler(member, IDENTITY))
    member.publish("in", ["a"])
    member.wait_for_topic("out", 1)
    assert member.ok("topic", "list") == "in\nout\n"
    member.ok("topic", "delete", "in")
    member.kill()
    member.start()
    assert member.json("topic", "list") == ["out"]
    assert "no topic 'in'" in member.fails("topic", "delete", "in")
    member.publish("in", ["b"])
    assert member.topic("in") == ["b"]
    assert member.wait_for_topic("out", 2) == ["a", "b"]


def test_a_deleted_map_stays_deleted_and_its_name_is_free(member):
    for name in ("prices", "price"):
        member.ok("map", "put", name, "tea", "3")
    assert member.ok("map", "list") == "price\nprices\n"
    member.ok("map", "delete", "price")
    member.kill()
    member.start()
    assert member.json("map", "list") == ["prices"]
    assert "no map 'price'" in member.fails("map", "delete", "price")
    member.ok("map", "put", "price", "cake", "4")
    assert member.ok("map", "size", "price") == "1\n"
    assert member.ok("map", "get", "prices", "tea") == "3\n"


# ---- The shell ----


def test_completion_offers_commands_flags_and_jobs(member):
    def offers(line):
        script = f"""
            source <(headrace completion bash)
            COMP_WORDS=(headrace {line}) COMP_CWORD={len(line.split())}
            _headrace
            echo "${{COMPREPLY[@]}}"
        """
        return sorted(set(shell(member, script).split()))

    member.submit("-n", "weir", "points", "--rate", 1)
    assert offers("su") == ["submit", "subscribe", "suspend"]
    assert offers("map l") == ["list", "load"]
    assert offers("start --tls-k") == ["--tls-key"]
    assert offers("submit -n mine pi") == ["pi1", "pi2", "pi3"]
    assert offers("cancel w") == offers("compare weir w") == ["weir"]


def test_the_command_and_its_member_report_one_version(member):
    assert member.ok("--version") == f"headrace {member.json('cluster')['version']}\n"

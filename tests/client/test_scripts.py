"""What a script that runs a pipeline leaves behind."""

from e2e.harness import wait_until
from pipelines.conftest import python  # noqa: F401

SCRIPT = """
    import headrace as hr

    pipeline = hr.Pipeline()
    pipeline.read_from(["began"]).write_to("-")
    pipeline.read_from("topic:in").write_to("topic:out")
    pipeline.run()
"""


def test_a_killed_script_leaves_no_temporary_folder(headrace, python):  # noqa: F811
    script = python.spawn(python.write("endless.py", SCRIPT))
    script.wait_for_output("began")
    assert list(headrace.tmp.glob("headrace-*/pipeline"))
    script.process.kill()
    headrace.wait_for_no_processes()
    wait_until(lambda: not list(headrace.tmp.iterdir()), "an empty folder")

"""A worker's life: load the handler, and answer each request until the job is gone."""

from __future__ import annotations

import atexit
import faulthandler
import os
import sys
from time import thread_time_ns

from headrace_worker import _link, cores, debugger
from headrace_worker.calls import Call
from headrace_worker.errors import BASE_FOLDER, describe, is_outage, with_standard_modules
from headrace_worker.loading import load

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import SimpleNamespace

    from headrace_worker.loading import Handler


_kept: list[Handler] = []  # An open client would complain if it were collected.


def main() -> None:
    """Runs on the main thread, where Python's signal handlers and `fork` expect to be."""
    _prepare()
    if spec := _link.connect():
        _serve(spec)
    # Finalisation would wait for the handler's threads.
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)


def _prepare() -> None:
    faulthandler.enable(_link.CRASH_REPORT, all_threads=False)
    # Workers share one pipe, in which only whole lines stay whole.
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(line_buffering=True, write_through=False)  # type: ignore[union-attr]
    sys.argv = [""]
    # Last, so that `import headrace` finds an installed package first.
    sys.path.append(f"{sys.path[0]}/python")
    sys.path[0] = BASE_FOLDER


def _serve(spec: SimpleNamespace) -> None:
    share = cores.Share(spec.worker, spec.workers, spec.threads)
    debugger.install(enabled=spec.debug)
    try:
        handler = load(spec)
        if handler.is_async:
            from importlib import import_module

            server = with_standard_modules(import_module, "headrace_worker.concurrent").Server
            run = server(handler, share).run
        else:
            handler.build()
        _kept.append(handler)
    except BaseException as error:
        flag = "outage" if is_outage(error, spec.retry_on) else ""
        _link.send(describe(error), flag, 0, 0, 0, [])
        wait_for_input()
        return
    _link.send(b"", "is_async" if handler.is_async else "", 0, 0, 0, [])
    if handler.is_async:
        run()
        return
    while request := wait_for_input():
        _answer(Call(handler, *request))
        share.widen()
    handler.close()


def wait_for_input() -> tuple[int, int, int, bool] | None:
    """A profile knows an idle worker by this name."""
    return _link.receive()


def _answer(call: Call) -> None:
    cpu_ns = 0
    spans = [call.whole]
    while spans:
        span = spans.pop()
        if call.defers(span, narrowed=span is not call.whole):
            continue
        try:
            results = call.read(span)
            start = thread_time_ns()
            try:
                results = call.handler.run(results)
            finally:
                cpu_ns += thread_time_ns() - start
            call.succeeded(span, results)
        except BaseException as error:
            spans += call.failed(span, error)
        results = []  # Otherwise the handler would seem to have kept its arrays.
    call.reply(cpu_ns)

"""Serves an `async def` handler. Several requests may be open, and are answered in their order."""

from __future__ import annotations

import asyncio
import threading
from collections import deque
from time import monotonic_ns, thread_time_ns

from headrace_worker import _link
from headrace_worker.awaits import Awaits
from headrace_worker.calls import Call

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from headrace_worker.calls import Span
    from headrace_worker.cores import Share
    from headrace_worker.loading import Handler


class Server:
    def __init__(self, handler: Handler, share: Share) -> None:
        self._handler = handler
        self._share = share
        self._loop = asyncio.new_event_loop()
        self._awaits = Awaits(self._loop)
        asyncio.set_event_loop(self._loop)
        self._room = asyncio.Semaphore(handler.spec.concurrency)
        self._open: deque[tuple[Call, asyncio.Future[Any]]] = deque()
        self._closed: asyncio.Future[None] = self._loop.create_future()
        self._last_reply = (thread_time_ns(), monotonic_ns())
        _link.lend_nothing()
        self._loop.run_until_complete(self._build())

    def run(self) -> None:
        """Returns when the job is gone."""
        self._last_reply = (thread_time_ns(), monotonic_ns())
        threading.Thread(target=self._receive, name="headrace", daemon=True).start()
        self._loop.run_until_complete(self._closed)
        if asyncio.iscoroutine(closing := self._handler.close()):
            self._loop.run_until_complete(closing)

    async def _build(self) -> None:
        self._handler.build()  # An HTTP client's constructor may want a running loop.

    def _receive(self) -> None:
        while request := _link.receive():
            self._loop.call_soon_threadsafe(self._begin, Call(self._handler, *request))
        self._loop.call_soon_threadsafe(self._closed.set_result, None)

    def _begin(self, call: Call) -> None:
        spec = self._handler.spec
        step = spec.min_batch if spec.concurrency > 1 else call.rows
        spans = ((at, min(at + step, call.rows), 0, b"") for at in range(0, call.rows, step))
        work = asyncio.gather(*(self._work(call, span) for span in spans))
        work.add_done_callback(self._reply)
        self._open.append((call, work))

    def _reply(self, _work: object) -> None:
        while self._open and self._open[0][1].done():
            call, work = self._open.popleft()
            if error := work.exception():  # Rows without an answer must never pass for answered.
                self._closed.set_exception(error)
                return
            cpu_ns, wall_ns = self._last_reply
            self._last_reply = (thread_time_ns(), monotonic_ns())
            call.reply(self._last_reply[0] - cpu_ns, wall_ns)
            self._share.widen()

    async def _work(self, call: Call, first: Span) -> None:
        spans = [first]
        async with self._room:
            while spans:
                span = spans.pop()
                if call.defers(span, narrowed=span is not first):
                    continue
                try:
                    call.succeeded(span, await self._run(call.read(span)))
                except BaseException as error:
                    spans += call.failed(span, error)

    async def _run(self, columns: list[Any]) -> list[Any]:
        seconds = self._handler.spec.timeout_ms / 1000
        limit = asyncio.timeout(seconds or None)
        work = self._handler.run_async(columns)
        self._awaits.calls.add(work)
        try:
            async with limit:
                return await work
        except TimeoutError as error:
            if not limit.expired():
                raise
            # The cancellation knows where the handler was.
            trace = error.__context__.__traceback__ if error.__context__ else None
            overdue = TimeoutError(f"the handler passed its timeout of {seconds:g} s")
            raise overdue.with_traceback(trace) from None
        finally:
            self._awaits.calls.remove(work)

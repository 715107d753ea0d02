"""Lets a sampling profiler see where an `async def` handler waits.

A suspended coroutine is on no thread's stack. So the event loop blocks beneath stand-ins, which
have the names, files and lines of the frames of one open call.
"""

from __future__ import annotations

import gc
from functools import lru_cache
from itertools import islice
from time import monotonic_ns
from types import CoroutineType, FunctionType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from collections.abc import Callable, Coroutine, Iterator
    from typing import Any

MOST_FRAMES = 64
# On one line, which each stand-in replaces.
_PASS_ON = (lambda call, *arguments: call(*arguments)).__code__


class Awaits:
    """Keep the handler's open `calls` up to date."""

    def __init__(self, loop: AbstractEventLoop) -> None:
        self.calls: set[Coroutine[Any, Any, Any]] = set()
        # The user's module may have installed a loop of another kind, such as uvloop's.
        if selector := getattr(loop, "_selector", None):
            self._select, selector.select = selector.select, self._block

    def _block(self, timeout: float | None = None) -> Any:
        if timeout == 0:
            return self._select(timeout)
        if not self.calls:
            return self.wait_for_input(timeout)
        # Any fixed order would favour one age of call, and so one line.
        call = next(islice(self.calls, monotonic_ns() // 1000 % len(self.calls), None))
        first, *rest = [*islice(_stand_ins(call), MOST_FRAMES), self.wait_for_handler]
        return first(*rest, timeout)

    # A profile knows these two by their names.

    def wait_for_input(self, timeout: float | None) -> Any:
        return self._select(timeout)

    def wait_for_handler(self, timeout: float | None) -> Any:
        return self._select(timeout)


def _stand_ins(awaited: Any) -> Iterator[Callable[..., Any]]:
    """The outermost first."""
    while True:
        if type(awaited) is CoroutineType:
            frame, awaited = awaited.cr_frame, awaited.cr_await
        elif type(awaited).__name__ == "async_generator_asend":
            generator = gc.get_referents(awaited)[0]
            frame, awaited = generator.ag_frame, generator.ag_await
        else:
            return
        if frame:
            code = frame.f_code
            yield _stand_in(code.co_name, code.co_qualname, code.co_filename, frame.f_lineno or 0)


@lru_cache(maxsize=1024)
def _stand_in(name: str, full_name: str, file: str, line: int) -> Callable[..., Any]:
    code = _PASS_ON.replace(
        co_name=name, co_qualname=full_name, co_filename=file, co_firstlineno=line
    )
    return FunctionType(code, {})

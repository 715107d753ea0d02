"""Says whose time a sample of a worker's stack is, and leaves Headrace's frames out of it."""

from __future__ import annotations

import enum
import re
from typing import NamedTuple

from stage_sampler import Frame, Stack

OWN = re.compile(r"/headrace_worker/|/(libexec/headrace/python|(site|dist)-packages)/headrace/")
# What is left of a library's path without this is its name for importing.
LIBRARY = re.compile(r".*/(site|dist)-packages/|.*/lib(64)?/python3\.\d+/|(?=<)")
# The modules that call users' functions, which may themselves be those of a library.
CALLER = re.compile(r"/(loading|styles|functions|\w*steps|source_server|sink_server|backlog)\.py$")
# Stands for the time that an `async def` is suspended.
AWAIT = Frame("(await)")


class Owner(enum.Enum):
    USER = "your code"
    HEADRACE = "Headrace"
    NOBODY = "waiting for input"


class Sample(NamedTuple):
    owner: Owner
    # The user's frames, or those of a library that Headrace has called.
    frames: Stack = ()


def is_library(frame: Frame) -> bool:
    return bool(LIBRARY.match(frame.file))


def sample_of(stack: Stack) -> Sample:
    own = [at for at, frame in enumerate(stack) if OWN.search(frame.file)]
    if not own:  # The interpreter is starting.
        return Sample(Owner.HEADRACE)
    last = stack[own[-1]].name.rpartition(".")[2]
    if last == "wait_for_input":
        return Sample(Owner.NOBODY)
    awaits = last == "wait_for_handler"
    end = own[-1] if awaits else len(stack)
    others = [at for at in range(own[0], end) if at not in own and "<frozen" not in stack[at].file]
    for first in others:
        is_called = first - 1 in own and CALLER.search(stack[first - 1].file)
        if is_called or not is_library(stack[first]):
            frames = tuple(stack[at] for at in others if at >= first)
            return Sample(Owner.USER, (*frames, AWAIT) if awaits else frames)
    if awaits:
        return Sample(Owner.USER, (AWAIT,))
    return Sample(Owner.HEADRACE, tuple(stack[at] for at in others if at > own[-1]))

"""Writes a profile as text, or as a file for speedscope."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath

from stage_sampler import Frame
from stage_samples import LIBRARY, Owner, Sample, is_library
from stage_sources import Sources

ROWS = 10
LONGEST_SOURCE = 80


@dataclass
class Stage:
    name: str
    workers: int
    samples: list[Sample]
    troubles: list[str]


def text(stages: list[Stage], seconds: float, sources: Sources) -> str:
    return "\n\n".join("\n".join(_section(stage, seconds, sources)) for stage in stages)


def _section(stage: Stage, seconds: float, sources: Sources) -> Iterator[str]:
    def share(count: int) -> str:
        return f"{count / len(stage.samples):7.1%}"

    def place(frame: Frame) -> str:
        file = sources.cells.get(frame.file) or _shortened(frame.file)
        return f"{file}:{frame.line}" if frame.line else file

    workers = f"{stage.workers} worker{'s' * (stage.workers != 1)}"
    yield f"{stage.name}: {len(stage.samples)} samples of {workers} in {seconds:g} s"
    yield from stage.troubles
    if not stage.samples:
        return
    owners = Counter(sample.owner for sample in stage.samples)
    yield from (f"{share(owners[owner])}  {owner.value}" for owner in Owner)

    stacks = [sample.frames for sample in stage.samples if sample.owner is Owner.USER]
    if stacks:
        own = Counter(_function(stack[-1]) for stack in stacks)
        total = Counter(each for stack in stacks for each in dict.fromkeys(map(_function, stack)))
        # A caller that does little itself still says what the time was spent for.
        callers = [each for each, _ in total.most_common() if not is_library(each)]
        chosen = dict.fromkeys([*dict(own.most_common(ROWS)), *callers[: ROWS // 2]])
        yield f"\n{'OWN':>7}{'TOTAL':>7}  FUNCTION"
        for each in sorted(chosen, key=lambda each: (-own[each], -total[each])):
            yield f"{share(own[each])}{share(total[each])}  {each.name}  {place(each)}".rstrip()

    if lines := Counter(_users_line(stack) for stack in stacks if stack[0].file):
        yield f"\n{'SHARE':>7}  LINE, WITH THE LIBRARIES THAT IT CALLS"
        for line, count in lines.most_common(ROWS):
            source = sources.line(line.file, line.line)
            if len(source) > LONGEST_SOURCE:
                source = f"{source[: LONGEST_SOURCE - 1]}…"
            yield f"{share(count)}  {place(line)}  {source}".rstrip()

    called = Counter(
        _function(sample.frames[0])
        for sample in stage.samples
        if sample.owner is Owner.HEADRACE and sample.frames
    )
    # Such as Parquet's reader, or the making of a frame.
    if costly := [row for row in called.most_common(3) if row[1] >= len(stage.samples) / 20]:
        yield f"\n{'SHARE':>7}  LIBRARY THAT HEADRACE CALLS"
        yield from (f"{share(count)}  {each.name}  {place(each)}" for each, count in costly)


def _function(frame: Frame) -> Frame:
    """Only its line tells one lambda or comprehension from another."""
    return frame if frame.name.endswith(">") else frame._replace(line=0)


def _users_line(stack: tuple[Frame, ...]) -> Frame:
    mine = [frame for frame in stack if frame.file and not is_library(frame)]
    return (mine[-1] if mine else stack[0])._replace(name="")


def _shortened(file: str) -> str:
    shipped = re.match(r".*/jobs/[0-9a-f]+/(stages/\d+|pipeline/modules)/", file)
    prefix = LIBRARY.match(file) or shipped
    return file[prefix.end() :] if prefix else PurePath(file).name


def speedscope(stages: list[Stage], seconds: float) -> str:
    """A profile for each stage, which shows the time of all its workers, one after another."""
    places: dict[Frame, int] = {}
    profiles = []
    for stage in stages:
        stacks = ((Frame(each.owner.value), *each.frames) for each in stage.samples)
        samples = [[places.setdefault(frame, len(places)) for frame in stack] for stack in stacks]
        profiles.append(
            {
                "type": "sampled",
                "name": " ".join([stage.name, *(f"({each})" for each in stage.troubles)]),
                "unit": "none",
                "startValue": 0,
                "endValue": len(samples),
                "samples": samples,
                "weights": [1] * len(samples),
            }
        )
    frames = [{name: part for name, part in frame._asdict().items() if part} for frame in places]
    return json.dumps(
        {
            "$schema": "https://www.speedscope.app/file-format-schema.json",
            "name": f"Headrace, {seconds:g} s",
            "shared": {"frames": frames},
            "profiles": profiles,
        },
        separators=(",", ":"),
    )

"""Input for the test job tests/jobs/ledger.cc, and a plain loop that says what it must write."""

import itertools
import random
from collections import Counter
from dataclasses import dataclass

from e2e.harness import TEST_JOBS, wait_until
from e2e.python_map import IDENTITY, handler

PROGRAM = TEST_JOBS / "ledger"
LAG_MS = 500
WINDOW_MS = 1000


def stream(seed, keys=12, step_ms=10, disorder_ms=700):
    """Endless distinct lines KEY,MS,AMOUNT. Disorder beyond LAG_MS makes some of them late."""
    chance = random.Random(seed)
    for number in itertools.count():
        time = number * step_ms - chance.randint(0, disorder_ms)
        yield f"k{chance.randrange(keys)},{time},{number + 1}"


def entries(count, seed=1, **shape):
    return list(itertools.islice(stream(seed, **shape), count))


@dataclass
class Books:
    """All that the job writes besides its lines. The lists are sorted."""

    windows: list
    late: list
    totals: dict


def expected(*splits, lag_ms=LAG_MS):
    """The books once all windows are closed, from the lines of each of the source's splits."""
    windows, late, totals = Counter(), [], Counter()
    for lines in splits:
        newest = float("-inf")
        for line in lines:
            key, time, amount = line.split(",")
            time, amount = int(time), int(amount)
            totals[key] += amount
            if time < newest - lag_ms:
                late.append(line)
            else:
                windows[key, time - time % WINDOW_MS] += amount
                newest = max(newest, time)
    rows = [f"{key},{start},{total}" for (key, start), total in windows.items()]
    return Books(sorted(rows), sorted(late), dict(totals))


def written(member, keys):
    """The books as the member has them. `keys` must be all that the map holds."""
    assert int(member.ok("map", "size", "totals")) == len(keys)
    return Books(
        windows=sorted(member.topic("windows")),
        late=sorted(",".join(map(str, entry)) for entry in member.topic("late")),
        totals={key: int(member.ok("map", "get", "totals", key)) for key in keys},
    )


def check(member, *splits, lag_ms=LAG_MS):
    """Compares the books of a job that has completed with the plain loop's."""
    wanted = expected(*splits, lag_ms=lag_ms)
    found = written(member, wanted.totals)
    for name in ("windows", "late"):
        same(getattr(found, name), getattr(wanted, name), f"the topic {name}")
    same(list(found.totals.items()), list(wanted.totals.items()), "the map totals")


def same(found, wanted, what):
    """Compares lists that are too long to print."""
    if found != wanted:
        missing = list((Counter(wanted) - Counter(found)).elements())
        extra = list((Counter(found) - Counter(wanted)).elements())
        raise AssertionError(
            f"{what} has {len(found)} items for {len(wanted)}: {len(missing)} missing, such as "
            f"{missing[:5]}, and {len(extra)} extra, such as {extra[:5]}"
            + ("" if missing or extra else ". The order differs")
        )


def command(
    member, *flags, source="topic:in", to="topic:out", workers=2, lag_ms=LAG_MS, python=IDENTITY
):
    """What follows the options of `submit` or `run`. `python` must return its items unchanged."""
    ends = ("--from", source, "--to", to)
    stage = (*handler(member, python), "--workers", workers)
    return (PROGRAM, *ends, *stage, "--lag-ms", lag_ms, *flags)


def held_while(gate):
    """A handler for `command` that says "held" and waits for as long as the file `gate` exists."""
    return f"""
        import os, time
        def transform_list(items):
            while os.path.exists({str(gate)!r}):
                print("held", flush=True)
                time.sleep(0.05)
            return items
    """


def lines_of(path):
    return path.read_text().splitlines() if path.exists() else []


def wait_for_line(path, line):
    """Waits until it is the last of a file that a job writes."""
    wait_until(lambda: lines_of(path)[-1:] == [line], f"{line!r} at the end of {path}")

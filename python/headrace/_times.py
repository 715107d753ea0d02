"""Times and durations as the engine has them: in milliseconds."""

from __future__ import annotations

import re
from datetime import UTC, datetime, timedelta

from headrace._errors import PipelineError

# Or text such as "500ms", "5s", "1m", "2h", "1d" or "1h30m".
Duration = timedelta | str

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MILLISECOND = timedelta(milliseconds=1)
NO_TIME, NEVER = -(2**63), 2**63 - 1
_UNITS = {"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000, "d": 86_400_000}
_LONGEST = 1000 * 365 * _UNITS["d"]


def milliseconds(duration: Duration, what: str, least: int = 0) -> int:
    part = r"\s*(\d+(?:\.\d+)?)\s*(ms|s|m|h|d)"
    if isinstance(duration, timedelta):
        exact = duration / MILLISECOND
    elif isinstance(duration, str) and re.fullmatch(rf"(?:{part})+\s*", duration):
        exact = sum(float(number) * _UNITS[unit] for number, unit in re.findall(part, duration))
    else:
        raise PipelineError(
            f'{what} is {duration!r}, but must be a timedelta, or text such as "500ms", "5s", '
            '"1m", "2h" or "1d"'
        )
    if not least <= exact <= _LONGEST or abs(exact - round(exact)) > 1e-3:
        raise PipelineError(
            f"{what} is {duration}, but must be whole milliseconds, from {least} ms to 1000 years"
        )
    return round(exact)


def signed_milliseconds(duration: Duration, what: str) -> int:
    """It may be negative, as in "-5s"."""
    if isinstance(duration, timedelta) and duration < timedelta(0):
        return -milliseconds(-duration, what)
    if isinstance(duration, str) and duration.startswith("-"):
        return -milliseconds(duration[1:], what)
    return milliseconds(duration, what)


def since_epoch(time: datetime) -> int:
    """One without a zone is in UTC."""
    if not isinstance(time, datetime):
        raise TypeError(f"a time must be a datetime, and not {time!r:.80}")
    return ((time if time.tzinfo else time.replace(tzinfo=UTC)) - EPOCH) // MILLISECOND

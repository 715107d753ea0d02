"""What a benchmark reports. `dataclasses.asdict` of these is the JSON format."""

from dataclasses import dataclass, field
from enum import StrEnum

from bench.measure import Spread

PER_SECOND = "items/s"
PER_CPU_SECOND = "items/CPU-s"
PEAK_MEMORY = "peak MiB"


class Role(StrEnum):
    HEADRACE = "headrace"
    LIMIT = "limit"
    PEER = "peer"


@dataclass
class Row:
    """One contender's figures, or why there are none."""

    name: str
    role: Role
    items: int
    metrics: dict[str, Spread] = field(default_factory=dict)
    unavailable: str | None = None
    failure: str | None = None


@dataclass(frozen=True)
class Target:
    """Bounds on the ratio of Headrace's `metric` to that of the contender named `other`."""

    metric: str
    other: str
    at_least: float | None = None
    at_most: float | None = None
    other_metric: str | None = None


@dataclass(frozen=True)
class Ratio:
    target: Target
    value: float
    met: bool


@dataclass
class Table:
    title: str
    headline: str  # The metric that the chart shows.
    rows: list[Row]
    ratios: list[Ratio]

    @classmethod
    def of(cls, title: str, headline: str, rows: list[Row], targets: list[Target]) -> "Table":
        """Judges the first row against each target whose other contender has run."""
        measured = {row.name: row.metrics for row in rows if row.metrics}
        ratios = []
        for target in targets:
            if rows[0].metrics and target.other in measured:
                theirs = measured[target.other][target.other_metric or target.metric].median
                value = rows[0].metrics[target.metric].median / theirs
                met = (target.at_least or 0) <= value <= (target.at_most or float("inf"))
                ratios.append(Ratio(target, value, met))
        return cls(title, headline, rows, ratios)

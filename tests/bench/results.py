"""What a benchmark reports. `dataclasses.asdict` of these is the JSON format."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from bench.measure import Spread

PER_SECOND = "items/s"
PER_CPU_SECOND = "items/CPU-s"
PEAK_MEMORY = "peak MiB"
SECONDS = "seconds"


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
    earlier: bool = False  # It comes from another run than the table's first row.


@dataclass(frozen=True)
class Target:
    """Bounds on the first row's `metric`, divided by that of the row `other` if one is named."""

    metric: str
    other: str | None = None
    at_least: float | None = None
    at_most: float | None = None
    other_metric: str | None = None

    def is_met_by(self, value: float) -> bool:
        return (self.at_least or 0) <= value <= (self.at_most or float("inf"))


@dataclass
class Table:
    title: str
    headline: str  # The metric that the chart shows.
    rows: list[Row]
    targets: list[Target]

    @classmethod
    def of(cls, title: str, headline: str, rows: list[Row], targets: list[Target]) -> "Table":
        return cls(title, headline, rows, targets)

    @classmethod
    def from_json(cls, table: dict[str, Any]) -> "Table":
        rows = []
        for row in table["rows"]:
            metrics = {name: Spread(**spread) for name, spread in row["metrics"].items()}
            rows.append(Row(**row | {"role": Role(row["role"]), "metrics": metrics}))
        targets = [Target(**target) for target in table["targets"]]
        return cls(table["title"], table["headline"], rows, targets)

    def value(self, target: Target) -> float | None:
        """Returns what `target` bounds, from medians, or None if one of its rows has not run."""
        medians = {
            (row.name, metric): spread.median
            for row in self.rows
            for metric, spread in row.metrics.items()
        }
        ours = medians.get((self.rows[0].name, target.metric))
        if ours is None or target.other is None:
            return ours
        theirs = medians.get((target.other, target.other_metric or target.metric))
        return ours / theirs if theirs else None

    def keep_peers_of(self, earlier: "Table") -> None:
        """Adds the earlier table's peers that this one lacks."""
        names = {row.name for row in self.rows}
        peers = [row for row in earlier.rows if row.role == Role.PEER and row.name not in names]
        self.rows += [replace(row, earlier=True) for row in peers]

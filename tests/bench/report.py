"""Formats a benchmark's results as a Markdown table that also reads well in a terminal."""

from bench.measure import Spread
from bench.results import Ratio, Row, Table


def number(value: float) -> str:
    """Returns three significant digits, with a suffix for thousands, millions or billions."""
    rounded = float(f"{value:.3g}")
    for scale, suffix in ((1e9, "G"), (1e6, "M"), (1e4, "k")):
        if rounded >= scale:
            return f"{rounded / (1e3 if suffix == 'k' else scale):g}{suffix}"
    return f"{rounded:g}"


def markdown(table: Table) -> str:
    metrics = list(dict.fromkeys(name for row in table.rows for name in row.metrics))
    cells = [["", "items", *metrics, f"first row / this, {table.headline}"]]
    for row in table.rows:
        figures = [_spread(row.metrics[name]) if name in row.metrics else "" for name in metrics]
        items = number(row.items) if row.items else ""
        cells.append([row.name, items, *figures, _relative(table, row)])
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    grid = ["| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in cells]

    notes = [_verdict(ratio) for ratio in table.ratios]
    notes += [
        f"- {row.name} did not run: {row.unavailable}" for row in table.rows if row.unavailable
    ]
    notes += [f"- {row.name} FAILED: {row.failure}" for row in table.rows if row.failure]
    return "\n\n".join(filter(None, [f"## {table.title}", "\n".join(grid), "\n".join(notes)]))


def _spread(spread: Spread) -> str:
    median, low, high = number(spread.median), number(spread.low), number(spread.high)
    return median if low == high else f"{median} ({low} to {high})"


def _relative(table: Table, row: Row) -> str:
    first, this = table.rows[0].metrics.get(table.headline), row.metrics.get(table.headline)
    return number(first.median / this.median) if first and this else ""


def _verdict(ratio: Ratio) -> str:
    target = ratio.target
    bound = f"at least {target.at_least:g}" if target.at_least else f"at most {target.at_most:g}"
    outcome = "met" if ratio.met else "MISSED"
    return f"- {outcome}: {target.metric} is {number(ratio.value)} x {target.other} ({bound})"

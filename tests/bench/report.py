"""Formats a benchmark's results as Markdown tables that also read well in a terminal."""

from bench.measure import Spread
from bench.results import Table, Target


def number(value: float) -> str:
    """Returns three significant digits, with a suffix for thousands, millions or billions."""
    rounded = float(f"{value:.3g}")
    for scale, suffix in ((1e9, "G"), (1e6, "M"), (1e4, "k")):
        if rounded >= scale:
            return f"{rounded / (1e3 if suffix == 'k' else scale):g}{suffix}"
    return f"{rounded:g}"


def markdown(table: Table) -> str:
    notes = [f"- {r.name} did not run: {r.unavailable}" for r in table.rows if r.unavailable]
    notes += [f"- {r.name} FAILED: {r.failure}" for r in table.rows if r.failure]
    if earlier := [row.name for row in table.rows if row.earlier]:
        notes.append(f"- From an earlier run: {', '.join(earlier)}")
    parts = [f"## {table.title}", _figures(table), _verdicts(table), "\n".join(notes)]
    return "\n\n".join(filter(None, parts))


def _figures(table: Table) -> str:
    metrics = list(dict.fromkeys(name for row in table.rows for name in row.metrics))
    cells = [["", "items", *metrics, f"first row / this, {table.headline}"]]
    for row in table.rows:
        figures = [_spread(row.metrics[name]) if name in row.metrics else "" for name in metrics]
        items = number(row.items) if row.items else ""
        ratio = table.value(Target(table.headline, row.name))
        cells.append([row.name, items, *figures, "" if ratio is None else number(ratio)])
    return _grid(cells if len(table.rows) > 1 else [line[:-1] for line in cells])


def _verdicts(table: Table) -> str:
    cells = [[table.rows[0].name, "divided by", "is", "target", "met"]]
    for target in table.targets:
        if (value := table.value(target)) is None:
            continue
        other = ", ".join(filter(None, [target.other, target.other_metric]))
        bound = f"≥ {target.at_least:.3g}" if target.at_least else f"≤ {target.at_most:.3g}"
        met = "yes" if target.is_met_by(value) else "**no**"
        cells.append([target.metric, other, number(value), bound, met])
    return _grid(cells) if len(cells) > 1 else ""


def _grid(cells: list[list[str]]) -> str:
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    lines = [cells[0], ["-" * width for width in widths], *cells[1:]]
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)


def _spread(spread: Spread) -> str:
    median, low, high = number(spread.median), number(spread.low), number(spread.high)
    return median if low == high else f"{median} ({low} to {high})"

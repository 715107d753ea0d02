// A job's rates, backlog and latency over the last half hour.

import { html } from "./dom.js";
import { duration, rate, roughly } from "./format.js";
import { themeColor } from "./job_colors.js";
import { lineChart } from "./line_chart.js";
import { muted, panel, swatch } from "./widgets.js";

// A line is [its field in the history, its label, its colour]. `least` is the lowest top of the
// axis, so that noise is not blown up to look like trouble.
const CHARTS = [
  {
    id: "rates",
    title: "Rate",
    format: rate,
    least: 1,
    lines: [
      ["read", "read", "flow"],
      ["written", "written", "series-2"],
      ["dead_letters", "dead", "bad"],
    ],
  },
  {
    id: "waiting",
    title: "Backlog",
    format: roughly,
    least: 10,
    lines: [["backlog", "items", "warn-fill"]],
  },
  {
    id: "oldest",
    title: "Oldest waiting",
    format: duration,
    least: 2,
    lines: [["oldest_seconds", "age", "series-1"]],
  },
  {
    id: "latency",
    title: "Commit latency",
    format: duration,
    least: 0.01,
    lines: [["latency_seconds", "cut to durable", "series-3"]],
  },
];

function figure({ id, title, format, least, lines: wanted }, points) {
  const lines = wanted
    .filter(([field]) => field !== "dead_letters" || points.some((point) => point[field] > 0))
    .map(([field, label, color]) => ({
      label,
      color: themeColor(color),
      points: points.map((point) => ({ x: point.time, y: point[field] })),
    }));
  const key =
    lines.length > 1 &&
    lines.map(({ label, color }) => html("span", {}, swatch(color), muted(label)));
  return html(
    "figure",
    { id },
    html("figcaption", {}, html("h2", {}, title), key),
    lines[0].points.some(({ y }) => y !== null)
      ? lineChart(`${title} over time`, lines, { format, least })
      : html("p", { class: "plot muted" }, "No figures"),
  );
}

export function historyPanel(job, { points, error }) {
  if (error) return panel("history", "History", error);
  if (points.length === 0 && job.ended) return undefined;
  const figures = CHARTS.map((chart) => figure(chart, points));
  return html(
    "section",
    { id: "history", class: "panel charts", "aria-label": "History" },
    figures,
  );
}

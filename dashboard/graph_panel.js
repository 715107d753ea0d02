// A job's stages, each with its place in the graph and its figures.

import { html, svg } from "./dom.js";
import { count, counted, duration, moment, percent, rate } from "./format.js";
import { assignLanes, rails, railsWidth } from "./rails.js";
import { badge, meter, muted, nothing, panel, table } from "./widgets.js";

function description(job, stage) {
  const inputs = stage.inputs.map((index) => job.stages[index].name);
  return [
    `${stage.name}: ${stage.kind}`,
    inputs.length > 0 && `Reads from ${inputs.join(", ")}`,
    stage.python_path,
  ]
    .filter(Boolean)
    .join("\n");
}

function nameCell(job, stage, indent) {
  return html(
    "div",
    { class: "stage-name" },
    svg("svg", { width: indent, height: 1 }),
    html("strong", { class: "clipped", title: description(job, stage) }, stage.name),
    stage.workers.length > 0 && muted(counted(stage.workers.length, "worker")),
    stage.progress_total > 0 &&
      muted(`${percent(stage.progress_done / stage.progress_total)} read`),
    stage === job.bottleneck && badge("warn", "Bottleneck"),
    stage.deadLetters > 0 && badge("bad", counted(stage.deadLetters, "dead letter")),
    stage.lost > 0 && badge("bad", `${count(stage.lost)} lost`),
    stage.late > 0 && badge("muted", `${count(stage.late)} late`),
  );
}

function flowCell(job, total, perSecond) {
  if (!job.running) return count(total);
  return html(
    "span",
    { class: !perSecond && "muted", title: `${count(total)} in all` },
    rate(perSecond),
  );
}

function lagCell(job, { watermark }) {
  // An input that has ended leaves a watermark beyond any date.
  if (!job.running || Number.isNaN(new Date(watermark).getTime())) return nothing();
  const lag = Math.max(0, Date.now() - watermark) / 1000;
  return html("span", { title: `At ${moment(watermark)}` }, duration(lag));
}

function verdict(job) {
  if (!job.running) return job.parts.length > 0 && "Totals and averages of the last run";
  return job.bottleneck ? `The bottleneck is ${job.bottleneck.name}` : "No bottleneck";
}

export function graphPanel(job) {
  const lanes = assignLanes(job.stages);
  const columns = [
    { title: "Stage", cell: (stage) => nameCell(job, stage, railsWidth(lanes)) },
    {
      title: "In",
      cell: (stage) => (stage.isSource ? nothing() : flowCell(job, stage.items_in, stage.rateIn)),
    },
    {
      title: "Out",
      cell: (stage) => (stage.isSink ? nothing() : flowCell(job, stage.items_out, stage.rateOut)),
    },
    {
      title: "Busy",
      help: "Python: the share of its workers' time spent in calls. C++: time in the stage, in threads.",
      cell: (stage) => meter(stage.load),
    },
    {
      title: "Back-pressure",
      help: "The share of time for which the stage had no room for more input",
      cell: (stage) => meter(stage.pressure, "pressure"),
    },
    {
      title: "Watermark lag",
      help: "How far the stage's event time is behind this browser's clock",
      cell: (stage) => lagCell(job, stage),
    },
  ];
  const rows = table(columns, job.stages, (stage) => stage === job.bottleneck && "bottleneck");
  const drawing = html("div", { class: "scrolls" }, rows, rails(job, lanes));
  return panel("graph", "Graph", verdict(job), drawing);
}

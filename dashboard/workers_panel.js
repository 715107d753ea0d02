// The Python workers of a job.

import { html } from "./dom.js";
import { bytes, count, duration, percent, rate } from "./format.js";
import { badge, meter, mishaps, muted, nothing, panel, table } from "./widgets.js";

const LONG_CALL_SECONDS = 5;

function nameCell(job, worker) {
  const place = job.parts.length > 1 ? ` on ${worker.member}` : "";
  const longCall = job.running && worker.call_seconds >= LONG_CALL_SECONDS;
  return html(
    "div",
    { class: "stage-name" },
    html("strong", { class: "clipped" }, worker.stage),
    muted((worker.pid ? `pid ${worker.pid}` : "not started") + place),
    longCall && badge("warn", `In one call for ${duration(worker.call_seconds)}`),
  );
}

export function workersPanel(job) {
  const workers = job.stages.flatMap((stage) =>
    stage.workers.map((worker) => ({ ...worker, stage: stage.name })),
  );
  const columns = [
    { title: "Worker", cell: (worker) => nameCell(job, worker) },
    { title: "Items", cell: ({ items }) => count(items) },
    { title: "Rate", cell: (worker) => rate(worker.rate) },
    { title: "Busy", help: "The share of time spent in calls", cell: ({ load }) => meter(load) },
    { title: "CPU", help: "Of one core", cell: ({ cpu }) => percent(cpu) },
    {
      title: "Memory",
      help: "Resident",
      cell: ({ memory_bytes }) => (memory_bytes ? bytes(memory_bytes) : nothing()),
    },
    { title: "Restarts", cell: ({ restarts }) => mishaps(restarts) },
  ];
  const rows = html("div", { class: "scrolls" }, table(columns, workers));
  return workers.length > 0 && panel("workers", "Python workers", "", rows);
}

// What waits for a job in each split of each source.

import { catchUp, isBehind, isKnown, items, waits } from "./backlog.js";
import { html } from "./dom.js";
import { bytes, counted, duration } from "./format.js";
import { badge, muted, nothing, panel, table } from "./widgets.js";

// More than these scroll, so the largest come first.
const FEW_SPLITS = 8;

const byName = new Intl.Collator("en", { numeric: true }).compare;

const sizeOf = (backlog) => backlog.items ?? backlog.bytes ?? 0;

function nameCell({ stage, split, error }) {
  return html(
    "div",
    { class: "stage-name" },
    html("strong", { class: "clipped", title: stage }, stage),
    html("span", { class: "clipped muted", title: split }, split),
    error && html("span", { class: "clipped bad", title: error }, error),
  );
}

function catchUpCell(job, backlog) {
  if (!isKnown(backlog)) return muted("Cannot tell");
  return html("span", { class: isBehind(job, backlog) ? "warn" : "muted" }, catchUp(job, backlog));
}

export function backlogPanel(job) {
  if (!job.hasFuture || job.backlogs.length === 0) return undefined;
  const many = job.backlogs.length > FEW_SPLITS;
  const splits = job.backlogs.toSorted(
    (a, b) =>
      (many && sizeOf(b) - sizeOf(a)) || byName(a.stage, b.stage) || byName(a.split, b.split),
  );
  const ifKnown = (name, text) => (backlog) =>
    backlog[name] === undefined ? nothing() : text(backlog);
  const columns = [
    { title: "Source and split", cell: nameCell },
    { title: "Items", help: "≈ marks an estimate from a sample", cell: ifKnown("items", items) },
    { title: "Bytes", cell: ifKnown("bytes", (backlog) => bytes(backlog.bytes)) },
    {
      title: "Oldest",
      help: "The age of the oldest item that waits",
      cell: ifKnown("oldest_seconds", (backlog) => duration(backlog.oldest_seconds)),
    },
    {
      title: "Catch-up",
      help: "At the rate at which the backlog has shrunk of late",
      cell: (backlog) => catchUpCell(job, backlog),
    },
  ];
  const remark = many
    ? `Items wait in ${splits.filter(waits).length} of ${counted(splits.length, "split")}, largest first`
    : "What lies beyond the last commit";
  return panel(
    "backlog",
    "Backlog",
    [muted(remark), job.bottleneck && badge("warn", `The bottleneck is ${job.bottleneck.name}`)],
    html("div", { class: "scrolls" }, table(columns, splits)),
  );
}

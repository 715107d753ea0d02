// The side bar's list of jobs.

import { addressWith } from "./address.js";
import { html } from "./dom.js";
import { counted, rate } from "./format.js";
import { colorOf } from "./job_colors.js";
import { statusBadge, swatch } from "./widgets.js";

export const hasEnded = (job) => ["COMPLETED", "FAILED", "CANCELLED"].includes(job.status);

function trouble(job) {
  if (job.restarts) return counted(job.restarts, "restart");
  return job.deadLetters > 0 && counted(job.deadLetters, "dead letter");
}

function entry(job, selected) {
  const problem = trouble(job);
  return html(
    "a",
    { href: addressWith({ job: job.id }), "aria-current": job === selected && "true" },
    html(
      "div",
      {},
      swatch(colorOf(job.name)),
      html("strong", { class: "clipped", title: job.name }, job.name),
      statusBadge(job.status),
    ),
    html(
      "p",
      { class: "muted" },
      job.running ? rate(job.readRate) : counted(job.itemsRead, "item"),
      problem && [" · ", html("span", { class: "bad" }, problem)],
    ),
  );
}

export function jobList(jobs, selected) {
  const live = jobs.filter((job) => !hasEnded(job)).sort((a, b) => a.name.localeCompare(b.name));
  const ended = jobs.filter(hasEnded).sort((a, b) => b.submitted - a.submitted);
  return [html("h2", {}, "Jobs"), [...live, ...ended].map((job) => entry(job, selected))];
}

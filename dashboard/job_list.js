// The side bar's list of jobs.

import { addressWith } from "./address.js";
import { amount, isBehind, waits } from "./backlog.js";
import { html } from "./dom.js";
import { counted, duration, rate } from "./format.js";
import { colorOf } from "./job_colors.js";
import { findJob } from "./selection.js";
import { statusBadge, swatch } from "./widgets.js";

const line = (tone, ...facts) => html("p", { class: tone }, facts.filter(Boolean).join(" · "));

function backlogLines(job) {
  const backlog = job.total_backlog;
  const pace = job.running ? rate(job.readRate) : `${counted(job.itemsRead, "item")} read`;
  if (!job.hasFuture || !waits(backlog)) return line("muted", pace);
  const waiting = `${amount(backlog)} waiting`;
  if (!isBehind(job, backlog)) return line("muted", pace, waiting);
  const { oldest_seconds: oldest, catch_up_seconds: left } = backlog;
  return [
    job.running &&
      line("muted", pace, left === undefined ? "not shrinking" : `${duration(left)} to catch up`),
    line("warn", waiting, oldest !== undefined && `oldest ${duration(oldest)}`),
  ];
}

function entry(job, selected) {
  const restarts = job.restarts + job.workerRestarts;
  const troubles = [
    job.deadLetters > 0 && counted(job.deadLetters, "dead letter"),
    restarts > 0 && counted(restarts, "restart"),
  ];
  return html(
    "a",
    {
      "data-key": job.id,
      href: addressWith({ job: job.id, topic: null, field: null, view: null }),
      "aria-current": job === selected && "true",
    },
    html(
      "div",
      {},
      swatch(colorOf(job.name)),
      html("strong", { class: "clipped", title: job.name }, job.name),
      statusBadge(job.status),
    ),
    backlogLines(job),
    troubles.some(Boolean) && line("bad", ...troubles),
  );
}

// A failed job leads the list until another takes its name.
export function jobList(jobs, selected) {
  const needsHelp = (job) => job.status === "FAILED" && findJob(jobs, job.name) === job;
  const newestFirst = jobs.toSorted((a, b) => b.submitted - a.submitted);
  const ordered = [
    ...newestFirst.filter(needsHelp),
    ...jobs.filter((job) => !job.ended).sort((a, b) => a.name.localeCompare(b.name)),
    ...newestFirst.filter((job) => job.ended && !needsHelp(job)),
  ];
  return [html("h2", {}, "Jobs"), ordered.map((job) => entry(job, selected))];
}

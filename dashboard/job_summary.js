// A job's name, its buttons and its headline figures.

import { amount, catchUp, isBehind, isKnown, waits } from "./backlog.js";
import { html } from "./dom.js";
import { bytes, count, counted, duration, moment, percent, rate } from "./format.js";
import { jobButtons } from "./job_buttons.js";
import { mishaps, nothing, statusBadge } from "./widgets.js";

function figure(name, value, help) {
  return html(
    "div",
    { "data-key": name, title: help },
    html("dt", {}, name),
    html("dd", {}, value),
  );
}

function backlogFigures(job) {
  const backlog = job.total_backlog;
  if (!isKnown(backlog)) return figure("Backlog", nothing(), "The job's sources cannot tell");
  const toned = (text) => html("span", { class: isBehind(job, backlog) && "warn" }, text);
  const aged = waits(backlog) && backlog.oldest_seconds !== undefined;
  return [
    figure("Backlog", toned(amount(backlog)), "What waits in its sources, beyond the last commit"),
    figure(
      "Oldest",
      aged ? toned(duration(backlog.oldest_seconds)) : nothing(),
      "The age of the oldest item that waits",
    ),
    job.running &&
      figure(
        "Catch-up",
        toned(catchUp(job, backlog)),
        "At the rate at which the backlog has shrunk of late",
      ),
  ];
}

function liveFigures(job) {
  const commit = job.commitSeconds === undefined ? nothing() : duration(job.commitSeconds);
  return [
    figure("Commit", commit, "The mean time from a cut until it is durable"),
    figure("CPU", percent(job.cpu), "Of one core, with the workers"),
    figure("Memory", bytes(job.memory), "Resident, with the workers"),
  ];
}

export function jobSummary(job, mayAct) {
  const uptime = Math.max(0, ...job.parts.map((part) => part.uptime_seconds));
  const facts = [
    job.id,
    job.at_least_once ? "at least once" : "exactly once",
    counted(job.slots, "slot"),
    `submitted ${moment(job.submitted)}`,
  ];
  const restarts = `${job.restarts} of the job's process, and ${job.workerRestarts} of its workers`;
  return html(
    "header",
    { id: "summary" },
    html(
      "div",
      { class: "title" },
      html("h1", {}, html("span", { class: "clipped" }, job.name), statusBadge(job.status)),
      html("p", { class: "muted" }, facts.join(" · ")),
    ),
    jobButtons(job, mayAct),
    html(
      "dl",
      {},
      job.running && figure("Rate", rate(job.readRate), "Items from all sources"),
      job.hasFuture && backlogFigures(job),
      figure("Dead letters", mishaps(job.deadLetters), "Those that the job keeps"),
      figure("Restarts", mishaps(job.restarts + job.workerRestarts), restarts),
      figure("Items", count(job.itemsRead), "Read since the job's process last started"),
      job.running ? liveFigures(job) : figure("CPU time", duration(job.cpuSeconds)),
      figure(job.running ? "Up" : "Ran", duration(uptime)),
    ),
  );
}

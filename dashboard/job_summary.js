// A job's name and headline figures, and why it failed or restarted.

import { html } from "./dom.js";
import { bytes, count, counted, duration, moment, percent, rate } from "./format.js";
import { callout, mishaps, nothing, statusBadge } from "./widgets.js";

const LONG_SILENCE_SECONDS = 5;

function figure(name, value, help) {
  return html("div", { title: help }, html("dt", {}, name), html("dd", {}, value));
}

function liveFigures(job) {
  const commit = job.commitSeconds === undefined ? nothing() : duration(job.commitSeconds);
  return [
    figure("Rate", rate(job.readRate), "Items from all sources"),
    figure("CPU", percent(job.cpu), "Of one core, with the workers"),
    figure("Memory", bytes(job.memory), "Resident, with the workers"),
    figure("Commit", commit, "The mean time from a cut until it is durable"),
  ];
}

export function jobSummary(job) {
  const facts = [
    job.id,
    job.at_least_once ? "at least once" : "exactly once",
    counted(job.slots, "slot"),
    `submitted ${moment(job.submitted)}`,
  ];
  const uptime = Math.max(0, ...job.parts.map((part) => part.uptime_seconds));
  return html(
    "header",
    { id: "summary" },
    html(
      "div",
      {},
      html("h1", {}, html("span", { class: "clipped" }, job.name), statusBadge(job.status)),
      html("p", { class: "muted" }, facts.join(" · ")),
    ),
    html(
      "dl",
      {},
      job.running ? liveFigures(job) : figure("CPU time", duration(job.cpuSeconds)),
      figure("Items", count(job.itemsRead), "Read since the job's process last started"),
      figure(job.running ? "Up" : "Ran", duration(uptime)),
      figure("Restarts", mishaps(job.restarts)),
    ),
  );
}

export function jobErrors(job) {
  const crashes = job.parts.filter(({ last_crash }) => last_crash && last_crash !== job.error);
  const title = job.status === "FAILED" ? "Why the job failed" : "The job's last error";
  return html(
    "div",
    { id: "errors" },
    job.silence >= LONG_SILENCE_SECONDS &&
      callout(
        "warn",
        `The job has not reported for ${duration(job.silence)}`,
        html("p", {}, "Its figures are out of date."),
      ),
    job.error && callout("bad", title, html("pre", {}, job.error)),
    crashes.map(({ member, last_crash }) =>
      callout("warn", `Why the job last restarted on ${member}`, html("pre", {}, last_crash)),
    ),
  );
}

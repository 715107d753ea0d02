// Why a job failed, restarted or stands still.

import { html } from "./dom.js";
import { duration } from "./format.js";
import { callout, code } from "./widgets.js";

const LONG_SILENCE_SECONDS = 5;
const LONG_UNCOMMITTED_SECONDS = 30;

const text = (words) => html("p", {}, words);

// The exception and the item come first, because a traceback can be of any length.
function failure({ headline, stage, item, error }) {
  const fact = (name, value) => [html("dt", {}, name), html("dd", {}, value)];
  return html(
    "section",
    { id: "failure", class: "callout bad" },
    html("h2", {}, headline),
    html(
      "dl",
      {},
      stage && fact("Stage", code(stage)),
      item && fact("Item", html("pre", { class: "item", tabindex: 0 }, item)),
      error.trim() !== headline &&
        fact("Error", html("pre", { class: "trace", tabindex: 0 }, error)),
    ),
  );
}

function standstill(job) {
  if (job.silence >= LONG_SILENCE_SECONDS) {
    const title = `The job has not reported for ${duration(job.silence)}`;
    return callout("warn", title, text("Its figures are out of date."));
  }
  const uncommitted = job.running && job.committed ? (Date.now() - job.committed) / 1000 : 0;
  const delays = job.stages.filter(({ delay }) => delay);
  return (
    uncommitted >= LONG_UNCOMMITTED_SECONDS &&
    callout(
      "warn",
      `The job has not committed for ${duration(uncommitted)}`,
      delays.map(({ name, delay }) => text(`${name}: ${delay}`)),
    )
  );
}

export function jobErrors(job) {
  const crashes = job.parts.filter(({ last_crash }) => last_crash && last_crash !== job.error);
  return html(
    "div",
    { id: "errors" },
    job.failure && failure({ ...job.failure, error: job.error }),
    standstill(job),
    crashes.map(({ member, last_crash }) =>
      callout("warn", `Why the job last restarted on ${member}`, html("pre", {}, last_crash)),
    ),
  );
}

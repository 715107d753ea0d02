// Sends a job's commands, and keeps what came of the last one in each place of the page.

import { html } from "./dom.js";
import { post } from "./member_api.js";
import { drawNow, pollNow } from "./updates.js";
import { button } from "./widgets.js";

// Good news goes by itself, since it may soon be out of date.
const GOOD_NEWS_MS = 20_000;

const outcomes = new Map();

const keyOf = (job, place) => `${job.id} ${place}`;

export const isPending = (job, place) => Boolean(outcomes.get(keyOf(job, place))?.pending);

function failed(verb, error) {
  if (error.reason !== "gone")
    return { tone: "bad", title: `Could not ${verb}`, details: [error.message] };
  const details = ["It may have carried out the command all the same."];
  return { tone: "bad", title: `The member did not answer the command to ${verb}`, details };
}

// `describe` turns the member's reply into {tone, title, details}.
export async function act(job, place, { verb, query, describe }) {
  const key = keyOf(job, place);
  outcomes.set(key, { tone: "flow", title: `Waiting for the job to ${verb}…`, pending: true });
  drawNow();
  const reply = post(["jobs", job.id, verb], query);
  const outcome = await reply.then(describe, (error) => failed(verb, error));
  const until = outcome.tone === "good" ? performance.now() + GOOD_NEWS_MS : Infinity;
  outcomes.set(key, { ...outcome, until });
  drawNow();
  pollNow();
}

export function outcomeOf(job, place) {
  const key = keyOf(job, place);
  if (!outcomes.has(key) || performance.now() > outcomes.get(key).until) return undefined;
  const { tone, title, details = [], pending } = outcomes.get(key);
  const dismiss = () => {
    outcomes.delete(key);
    drawNow();
  };
  return html(
    "div",
    {
      "data-key": "outcome",
      class: `outcome callout ${tone}`,
      role: tone === "bad" ? "alert" : "status",
    },
    html("h2", {}, title),
    details.filter(Boolean).map((detail) => html("p", {}, detail)),
    !pending && button("×", dismiss, { class: "plain", "aria-label": "Dismiss" }),
  );
}

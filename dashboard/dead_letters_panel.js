// The newest items that a job's stages rejected, each with its error.

import { html } from "./dom.js";
import { count } from "./format.js";
import { muted, panel } from "./widgets.js";

function entry({ item, error, stage }) {
  const lines = error.trim().split("\n");
  const cause = lines[0].startsWith("Traceback") ? lines.at(-1) : lines[0];
  const headline = [html("span", { class: "bad" }, cause), " ", muted(`in ${stage}`)];
  return html(
    "li",
    {},
    html("pre", { class: "item" }, item),
    lines.length > 1
      ? html("details", {}, html("summary", {}, headline), html("pre", {}, error))
      : html("p", {}, headline),
  );
}

export function deadLettersPanel(job) {
  const letters = job.stages.flatMap((stage) => stage.recent_dead_letters.toReversed());
  if (letters.length === 0) return undefined;
  const remark =
    letters.length < job.deadLetters && `The newest ${letters.length} of ${count(job.deadLetters)}`;
  const entries = letters.map((letter) => entry(JSON.parse(letter)));
  return panel("dead-letters", "Dead letters", remark, html("ul", {}, entries));
}

// The end of a job's log.

import { html } from "./dom.js";
import { panel } from "./widgets.js";

function toneOf(line) {
  if (/Traceback \(most recent|\w(Error|Exception):|\[(error|critical)\]|\bERROR\b/.test(line)) {
    return "bad";
  }
  return /\wWarning:|\[warning\]|\bWARNING\b/.test(line) && "warn";
}

export function logPanel({ lines, error }) {
  if (error || lines.length === 0) return panel("log", "Log", error ?? "Nothing so far");
  const rows = lines.map((line) => html("pre", { class: toneOf(line) }, line || " "));
  return panel("log", "Log", "", html("div", { class: "log", tabindex: 0 }, html("div", {}, rows)));
}

// The side bar's list of members, with the slots that each runs.

import { sum } from "./arithmetic.js";
import { html } from "./dom.js";
import { counted } from "./format.js";
import { muted } from "./widgets.js";

export function memberList(cluster, jobs) {
  const running = jobs.filter((job) => job.running);
  // With the embedded store, one slot stands for all of a job's.
  const held = (job, part) => (cluster.store === "embedded" ? job.slots : part.slots.length);
  const entry = (name) => {
    const slots = sum(running, (job) =>
      sum(job.parts, (part) => (part.member === name ? held(job, part) : 0)),
    );
    return html(
      "li",
      {},
      html("span", { class: "clipped", title: name }, name),
      muted(counted(slots, "slot").replace(" ", "\u00a0")),
    );
  };
  return [
    html("h2", {}, "Members"),
    html("ul", {}, cluster.members.map(entry)),
    html(
      "p",
      { class: "muted" },
      `Version ${cluster.version} · ${cluster.store} store`,
      cluster.members.length > 1 && ` · seen from ${cluster.member}`,
    ),
  ];
}

// The commands that a job takes in its present status.

import { act, isPending } from "./actions.js";
import { ask } from "./dialog.js";
import { html } from "./dom.js";
import { bytes, counted, moment } from "./format.js";
import { button, code } from "./widgets.js";

const control = (verb, title) => (job) =>
  act(job, "job", { verb, describe: () => ({ tone: "good", title }) });

async function snapshot(job) {
  const value = `${job.name}-${moment(Date.now()).replace(/[-:]/g, "").replace(" ", "-")}`;
  const name = html("input", { id: "snapshot-name", value, required: "", spellcheck: "false" });
  name.select();
  const agreed = await ask({
    title: `Save a snapshot of ${job.name}`,
    body: [
      html(
        "p",
        {},
        "It keeps the job's state and its place in each source. The job is left as it is.",
      ),
      html("label", {}, "Name", name),
    ],
    yes: "Save",
    no: "Back",
    tone: "primary",
  });
  const describe = (saved) => ({
    tone: "good",
    title: `Saved the snapshot ${saved.name} (${bytes(saved.bytes)})`,
  });
  if (agreed) act(job, "job", { verb: "snapshot", query: { name: name.value.trim() }, describe });
}

async function cancel(job) {
  const letters = job.deadLetters > 0 ? `, with ${counted(job.deadLetters, "dead letter")}` : "";
  const agreed = await ask({
    title: `Cancel ${job.name}?`,
    body: [
      html(
        "p",
        {},
        `This deletes its state and its place in each source${letters}. It cannot be resumed.`,
      ),
      html("p", { class: "muted" }, "To keep its state, save a snapshot first."),
    ],
    yes: "Cancel the job",
    no: "Keep the job",
    tone: "danger",
  });
  if (agreed) control("cancel", "Cancelled the job")(job);
}

const LIVE = ["STARTING", "RUNNING"];
const STOPPED = ["SUSPENDED", "FAILED"];

const COMMANDS = [
  {
    label: "Suspend",
    when: LIVE,
    run: control("suspend", "Suspended the job"),
    help: "Stop it, and keep its state",
  },
  {
    label: "Resume",
    when: STOPPED,
    run: control("resume", "Told the job to resume"),
    help: "Go on from its last commit",
    tone: "primary",
  },
  {
    label: "Restart",
    when: LIVE,
    run: control("restart", "Told the job to restart"),
    help: "Start its processes afresh, with its state",
  },
  {
    label: "Snapshot…",
    when: [...LIVE, ...STOPPED, "COMPLETED"],
    run: snapshot,
    help: "Save its state under a name",
  },
  {
    label: "Cancel…",
    when: [...LIVE, ...STOPPED],
    run: cancel,
    help: "Stop it, and delete its state",
    tone: "bad",
  },
];

export function jobButtons(job, mayAct) {
  if (!mayAct) {
    const hint = ["Read-only. ", code("headrace dashboard"), " gives an address that may act."];
    return html("p", { id: "read-only", class: "muted" }, hint);
  }
  // A job that is slow to take one command can still be cancelled.
  const buttons = COMMANDS.filter(({ when }) => when.includes(job.status)).map(
    ({ label, run, help, tone }) =>
      button(label, () => run(job), {
        title: help,
        class: tone,
        disabled: run !== cancel && isPending(job, "job"),
      }),
  );
  return html("div", { class: "buttons" }, buttons);
}

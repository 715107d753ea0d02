// The items that a job's stages rejected, in groups by stage and exception.

import { outcomeOf } from "./actions.js";
import { sum } from "./arithmetic.js";
import { letterButtons } from "./dead_letter_buttons.js";
import { html } from "./dom.js";
import { count, counted, moment } from "./format.js";
import { MOST_LETTERS, choiceOf, closeGroup, keyOf, listOf, loadGroup } from "./open_groups.js";
import { badge, button, code, muted, panel } from "./widgets.js";

// The member lists the largest group first. Each keeps the place that it had when it was first
// seen, so that no button moves from under the pointer.
const places = new Map();

function inFirstOrder(job) {
  const keys = new Map(job.dead_letters.map((group) => [group, keyOf(job, choiceOf(group))]));
  for (const key of keys.values()) if (!places.has(key)) places.set(key, places.size);
  return job.dead_letters.toSorted((a, b) => places.get(keys.get(a)) - places.get(keys.get(b)));
}

function letterEntry(job, letter, mayAct) {
  const { id, time, headline, item, error, obstacle } = letter;
  const summary = html(
    "summary",
    {},
    html("span", { class: "clipped bad" }, headline),
    time > 0 && muted(moment(time)),
  );
  return html(
    "li",
    { class: "letter", "data-key": id },
    html("pre", { class: "item" }, item),
    html("details", {}, summary, html("pre", { class: "trace" }, error)),
    obstacle && html("p", { class: "warn" }, `Cannot be replayed: ${obstacle}`),
    mayAct && id && letterButtons(job, { id }, { count: 1, replayable: !obstacle }),
  );
}

function letterList(job, group, { letters, error, limit }, mayAct) {
  const load = (label, most) =>
    button(label, () => loadGroup(job, choiceOf(group), most), { class: "plain" });
  const note = (...words) => html("p", { class: "note muted" }, words);
  if (error) return note(html("span", { class: "bad" }, error), load("Try again", limit));
  if (!letters) return note("Loading…");
  const isCurrent =
    letters.length === Math.min(group.count, limit) &&
    letters.some(({ id }) => id === group.newest.id);
  const hasMore = group.count > limit && limit < MOST_LETTERS;
  return [
    note(
      letters.length < group.count
        ? `${count(letters.length)} of ${count(group.count)}, newest first`
        : "Newest first",
      !isCurrent && load("The group has changed: refresh", limit),
      hasMore && load(`Show up to ${count(MOST_LETTERS)}`, MOST_LETTERS),
    ),
    html(
      "ul",
      { class: "letters" },
      letters.toReversed().map((letter) => letterEntry(job, letter, mayAct)),
    ),
  ];
}

function groupSummary(group) {
  const { headline, stage, obstacle } = group.newest;
  const stuck = group.count - group.replayable;
  return html(
    "summary",
    {},
    badge("bad", count(group.count)),
    html("strong", { class: "clipped", title: headline }, headline),
    html("span", { class: "clipped muted stage" }, `in ${stage}`),
    stuck > 0 &&
      html("span", { class: "badge warn", title: obstacle }, `${count(stuck)} not replayable`),
  );
}

function groupEntry(job, group, mayAct) {
  const choice = choiceOf(group);
  const list = listOf(job, choice);
  const ontoggle = ({ target }) =>
    target.open ? loadGroup(job, choice, list?.limit) : closeGroup(job, choice);
  return html(
    "li",
    { class: "group", "data-key": keyOf(job, choice) },
    html(
      "details",
      { open: Boolean(list), ontoggle },
      groupSummary(group),
      list && letterList(job, group, list, mayAct),
    ),
    mayAct && letterButtons(job, choice, group),
  );
}

function advice(job) {
  const afterFix = code(`headrace submit --replace ${job.id} --replay …`);
  return html(
    "p",
    { class: "note muted" },
    !job.running && html("span", { class: "warn" }, "Replay and discard need a running job. "),
    "A replay puts the item into the stage that failed on it, exactly once. If its window has ",
    "closed, it counts as late, and the window's result stands. To replay into fixed code: ",
    afterFix,
  );
}

function recentOnly(job) {
  const shown = sum(job.dead_letters, (group) => group.count);
  const entry = (group) =>
    html(
      "li",
      { class: "group", "data-key": keyOf(job, choiceOf(group)) },
      html(
        "details",
        {},
        groupSummary(group),
        html("ul", { class: "letters" }, letterEntry(job, group.newest, false)),
      ),
    );
  const groups = inFirstOrder(job).map(entry);
  const remark = `The newest ${count(shown)} of ${count(job.deadLetters)}`;
  return panel("dead-letters", "Dead letters", remark, html("ul", {}, groups));
}

export function deadLettersPanel(job, mayAct) {
  if (!job.keepsLetters) return job.deadLetters > 0 && recentOnly(job);
  const outcome = outcomeOf(job, "letters");
  if (job.deadLetters === 0)
    return outcome && panel("dead-letters", "Dead letters", "None", outcome);
  const all = {
    count: job.deadLetters,
    replayable: sum(job.dead_letters, (group) => group.replayable),
  };
  const remark = [
    muted(`${count(job.deadLetters)} in ${counted(job.dead_letters.length, "group")}`),
    mayAct && letterButtons(job, {}, all, " all"),
  ];
  const groups = inFirstOrder(job).map((group) => groupEntry(job, group, mayAct));
  return panel(
    "dead-letters",
    "Dead letters",
    remark,
    outcome,
    html("ul", {}, groups),
    advice(job),
  );
}

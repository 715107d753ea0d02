// A topic's items as text, newest first. Each opens in full.

import { html } from "./dom.js";
import { clock } from "./format.js";
import { getForPanel } from "./member_api.js";
import { drawNow } from "./updates.js";
import { muted } from "./widgets.js";

const LINE_CHARACTERS = 300;

// While items are open, the list stands still: {name, items, open}, where `open` maps an item's id
// to its {value} or {error}.
let held;

export const writerOf = (job) => job || "(client)";

const textOf = (value) => (typeof value === "string" ? value : JSON.stringify(value));

export const isHeld = (name) => held?.name === name;

export function releaseItems() {
  held = undefined;
}

async function toggle(name, items, item, isOpen) {
  if (!isHeld(name)) held = { name, items, open: new Map() };
  const { open } = held;
  isOpen ? open.set(item.id, item) : open.delete(item.id);
  if (open.size === 0) releaseItems();
  drawNow();
  if (!isOpen || item.bytes === undefined) return;
  const whole = await getForPanel(["item", name], { id: item.id });
  if (open.has(item.id)) open.set(item.id, whole);
  drawNow();
}

export function topicItems({ name, items: newest }) {
  const { items, open } = isHeld(name) ? held : { items: newest };
  const entry = (item) => {
    const whole = open?.get(item.id);
    const line = html("code", { class: "clipped" }, textOf(item.value).slice(0, LINE_CHARACTERS));
    const ontoggle = ({ target }) => toggle(name, items, item, target.open);
    return html(
      "details",
      { "data-key": item.id, open: Boolean(whole), ontoggle },
      html("summary", {}, muted(`${clock(item.time)} ${writerOf(item.job)}`), line),
      whole && html("pre", { class: whole.error && "bad" }, whole.error ?? textOf(whole.value)),
    );
  };
  return html("div", { id: "topic-items", "data-key": name }, items.toReversed().map(entry));
}

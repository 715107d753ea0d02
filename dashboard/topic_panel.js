// A topic's newest items, as a chart of their numbers or as text.

import { addressWith, chosen } from "./address.js";
import { html } from "./dom.js";
import { count, number } from "./format.js";
import { colorOf } from "./job_colors.js";
import { lineChart } from "./line_chart.js";
import { linesOf } from "./series.js";
import { isHeld, releaseItems, topicItems, writerOf } from "./topic_items.js";
import { button, muted, swatch } from "./widgets.js";

function choose(changes) {
  releaseItems();
  location.hash = addressWith(changes);
}

function menu(id, label, names, selected, changesFor) {
  const options = names.map((name) =>
    html(
      "option",
      { "data-key": name, value: name, selected: name === selected },
      name || "(the item)",
    ),
  );
  const onchange = ({ target }) => choose(changesFor(target.value));
  return html("label", { "data-key": id }, label, html("select", { id, onchange }, options));
}

function viewSwitch(view) {
  const choice = (label, value) =>
    button(label, () => choose({ view: value }), { "aria-pressed": String(view === value) });
  return html("div", { class: "switch" }, choice("Chart", "chart"), choice("Text", "text"));
}

function legendEntry({ label, color, points }) {
  return html("li", {}, swatch(color), muted(label), html("strong", {}, number(points.at(-1).y)));
}

const note = (text) => html("p", { class: "muted" }, text);

// Each view is [the rest of the header, the body].
function chartView({ items, rows, fields, usual }) {
  if (rows.length === 0) return [[], note("These items hold no numbers")];
  const field = fields.includes(chosen("field")) ? chosen("field") : usual;
  const found = linesOf(rows, field);
  const lines = found.lines
    .map(({ job, points }) => ({ label: writerOf(job), color: colorOf(job), points }))
    .sort((a, b) => a.label.localeCompare(b.label));
  const drawn = lines.flatMap(({ points }) => points).length;
  const header = [
    fields.some(Boolean) &&
      menu("topic-field", "Field", fields, field, (name) => ({ field: name })),
    drawn < items.length && muted(`${count(drawn)} of ${count(items.length)} items`),
    html("ul", { id: "legend" }, lines.map(legendEntry)),
  ];
  return [header, lineChart("The topic's values", lines, { inOrder: found.inOrder })];
}

function textView(topic) {
  const remark = isHeld(topic.name)
    ? "Paused while an item is open"
    : `The newest ${count(topic.items.length)}`;
  return [muted(remark), topicItems(topic)];
}

function viewOf({ name, items, rows }) {
  if (["chart", "text"].includes(chosen("view"))) return chosen("view");
  return rows.length * 2 > items.length && !isHeld(name) ? "chart" : "text";
}

export function topicPanel(names, topic) {
  const view = viewOf(topic);
  const hasItems = topic.items.length > 0;
  const [header, body] = hasItems
    ? (view === "chart" ? chartView : textView)(topic)
    : [[], note(topic.error ?? "No items so far")];
  const choices = [...new Set([...names, topic.name])];
  const topics = menu("topic-name", "Topic", choices, topic.name, (name) => ({
    topic: name,
    field: null,
    view: null,
  }));
  return html(
    "section",
    { id: "topic", class: "panel" },
    html("header", {}, topics, hasItems && viewSwitch(view), header),
    body,
  );
}

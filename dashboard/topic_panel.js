// A topic's newest items: a chart if they hold numbers, and otherwise their text.

import { addressWith, chosen } from "./address.js";
import { html, render } from "./dom.js";
import { clock, number } from "./format.js";
import { colorOf } from "./job_colors.js";
import { drawLines } from "./line_chart.js";
import { defaultField, seriesOf } from "./series.js";
import { muted, swatch } from "./widgets.js";

const TEXT_ITEMS = 5;

const part = (id) => document.getElementById(id);

const writerOf = (job) => job || "(client)";

part("topic-name").addEventListener("change", ({ target }) => {
  location.hash = addressWith({ topic: target.value, field: null });
});

part("topic-field").addEventListener("change", ({ target }) => {
  location.hash = addressWith({ field: target.value });
});

function showChoices(select, names, selected) {
  const options = names.map((name) => html("option", { value: name }, name || "(the item)"));
  render(select, options);
  if (select.value !== selected) select.value = selected;
}

function legendEntry({ label, color, points }) {
  return html("li", {}, swatch(color), muted(label), html("strong", {}, number(points.at(-1).y)));
}

function newestAsText({ items, error }) {
  if (error || items.length === 0) return html("p", { class: "muted" }, error ?? "No items so far");
  return items.slice(-TEXT_ITEMS).map(({ job, time, value }) => {
    const text = typeof value === "string" ? value : JSON.stringify(value);
    return html("pre", { class: "clipped" }, muted(`${clock(time)} ${writerOf(job)} `), text);
  });
}

export function showTopic(names, name, topic) {
  part("topic").hidden = name === undefined;
  if (name === undefined) return;
  const fields = seriesOf(topic.items ?? []);
  const field = fields.has(chosen("field")) ? chosen("field") : defaultField(fields);
  const lines = [...(fields.get(field) ?? [])]
    .map(([job, points]) => ({ label: writerOf(job), color: colorOf(job), points }))
    .sort((a, b) => a.label.localeCompare(b.label));

  showChoices(part("topic-name"), names, name);
  showChoices(part("topic-field"), [...fields.keys()], field);
  part("topic-fields").hidden = ![...fields.keys()].some(Boolean);
  part("plot").hidden = lines.length === 0;
  render(part("legend"), lines.map(legendEntry));
  render(part("topic-items"), lines.length === 0 && newestAsText(topic));
  if (lines.length > 0) drawLines(part("plot").firstElementChild, lines);
}

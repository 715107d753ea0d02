// The small parts that several panels use.

import { html, svg } from "./dom.js";
import { count, percent } from "./format.js";

const STATUS_TONES = { RUNNING: "good", STARTING: "flow", SUSPENDED: "warn", FAILED: "bad" };

export const badge = (tone, text) => html("span", { class: `badge ${tone}` }, text);

export function statusBadge(status) {
  return badge(STATUS_TONES[status] ?? "muted", status[0] + status.slice(1).toLowerCase());
}

export const muted = (text) => html("span", { class: "muted" }, text);

export const code = (text) => html("code", {}, text);

export const nothing = () => muted("–");

// A count that should be zero.
export const mishaps = (value) => html("span", { class: value ? "bad" : "muted" }, count(value));

export function meter(share, kind) {
  const filled = svg("rect", { width: percent(Math.min(share, 1)), height: "100%" });
  return html("span", { class: "meter" }, svg("svg", { class: kind }, filled), percent(share));
}

export function swatch(color) {
  const dot = svg("circle", { cx: 5, cy: 5, r: 4.5, fill: color });
  return svg("svg", { class: "swatch", "aria-hidden": "true" }, dot);
}

export function button(label, onclick, attributes = {}) {
  return html("button", { type: "button", "data-key": label, onclick, ...attributes }, label);
}

export function callout(tone, title, ...body) {
  return html("section", { class: `callout ${tone}` }, html("h2", {}, title), body);
}

// A remark is a text, or the elements that follow the title.
export function panel(id, title, remark, ...body) {
  const rest = remark && typeof remark === "string" ? muted(remark) : remark;
  const header = html("header", {}, html("h2", {}, title), rest);
  return html("section", { id, class: "panel" }, header, body);
}

// A column is {title, help, cell}, where `cell` gives a row's content.
export function table(columns, rows, classOf = () => undefined) {
  const heads = columns.map(({ title, help }) => html("th", { scope: "col", title: help }, title));
  const cells = (row) => columns.map(({ cell }) => html("td", {}, cell(row)));
  const body = rows.map((row) => html("tr", { class: classOf(row) }, cells(row)));
  return html("table", {}, html("thead", {}, html("tr", {}, heads)), html("tbody", {}, body));
}

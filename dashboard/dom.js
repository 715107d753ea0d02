// Builds and updates elements. A string is always text, never markup.
//
// An attribute whose value is a function is a handler, such as `onclick`. An element with an `id`
// or a `data-key` stays the same element wherever it moves among its siblings. A canvas belongs to
// its `ondraw`, which is called after each render.

import { groupBy } from "./arithmetic.js";

const HANDLERS = ["onclick", "onchange", "onsubmit", "ontoggle", "ondraw"];

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (HANDLERS.includes(name)) element[name] = value;
    else if (value !== undefined && value !== false) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

// Gives `parent` these children. Only what differs is touched, so that selected text, focus,
// scrolling and open details outlast a refresh.
export function render(parent, ...children) {
  const focused = document.activeElement;
  patchChildren(parent, html("div", {}, children));
  // An element loses the focus when it is moved.
  if (focused !== document.activeElement) focused?.focus({ preventScroll: true });
  for (const canvas of parent.querySelectorAll("canvas")) canvas.ondraw(canvas);
}

const identityOf = (node) => `${node.nodeName} ${node.id} ${node.dataset?.key}`;

function patchChildren(parent, model) {
  const spare = groupBy(parent.childNodes, identityOf);
  const wanted = [...model.childNodes].map((node) => {
    const present = spare.get(identityOf(node))?.shift();
    return present ? patch(present, node) : node;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function patch(node, model) {
  if (node.nodeType === Node.TEXT_NODE) {
    if (node.data !== model.data) node.data = model.data;
    return node;
  }
  for (const name of HANDLERS) {
    node[name] = model[name];
    // Details that are made open fire `toggle`, even if they never reach the page.
    model[name] = null;
  }
  if (node.nodeName === "CANVAS") return node;
  for (const name of new Set([...node.getAttributeNames(), ...model.getAttributeNames()])) {
    const value = model.getAttribute(name);
    if (name === "open" || value === node.getAttribute(name)) continue;
    value === null ? node.removeAttribute(name) : node.setAttribute(name, value);
  }
  const choice = node.nodeName === "SELECT" ? model.value : undefined;
  patchChildren(node, model);
  if (choice !== undefined && node.value !== choice) node.value = choice;
  return node;
}

// Builds and updates elements. A string is always text, never markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) element.setAttribute(name, value);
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
  patchChildren(parent, html("div", {}, children));
}

function patchChildren(parent, model) {
  const wanted = [...model.childNodes];
  wanted.forEach((node, index) => {
    const present = parent.childNodes[index];
    present ? patch(present, node) : parent.append(node);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

function patch(node, model) {
  if (node.nodeName !== model.nodeName || node.id !== model.id) {
    node.replaceWith(model);
  } else if (node.nodeType === Node.TEXT_NODE) {
    if (node.data !== model.data) node.data = model.data;
  } else {
    for (const name of node.getAttributeNames()) {
      if (!model.hasAttribute(name) && name !== "open") node.removeAttribute(name);
    }
    for (const { name, value } of model.attributes) {
      if (node.getAttribute(name) !== value) node.setAttribute(name, value);
    }
    patchChildren(node, model);
  }
}

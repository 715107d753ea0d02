// Asks the reader before a command is sent.

import { html } from "./dom.js";
import { button } from "./widgets.js";

// Resolves to true if the reader agrees. Unless `body` has a field, the focus starts on the way
// back, so that a stray Enter loses nothing.
export function ask({ title, body, yes, no, tone }) {
  const buttons = html(
    "div",
    { class: "buttons" },
    button(no, () => dialog.close()),
    html("button", { value: "yes", class: tone }, yes),
  );
  const form = html(
    "form",
    { method: "dialog" },
    html("h2", { id: "question" }, title),
    body,
    buttons,
  );
  const dialog = html("dialog", { "aria-labelledby": "question" }, form);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}

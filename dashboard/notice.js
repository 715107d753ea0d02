// Says why the page is empty or out of date.

import { enterToken } from "./address.js";
import { html } from "./dom.js";
import { pollNow } from "./updates.js";
import { callout, code } from "./widgets.js";

function onsubmit(event) {
  event.preventDefault();
  enterToken(event.target.elements.token.value);
  event.target.reset();
  pollNow();
}

const askForToken = () => [
  html(
    "p",
    {},
    "Paste the address that ",
    code("headrace dashboard"),
    " prints or, only to look, the token in the member's ",
    code("--token-file"),
    ".",
  ),
  html(
    "form",
    { onsubmit },
    html("input", { id: "token", type: "password", "aria-label": "Token", autofocus: "" }),
    html("button", {}, "Open"),
  ),
];

export function notice(error) {
  switch (error.reason) {
    case "no-token":
      return callout("warn", "Enter the token", askForToken());
    case "wrong-token":
      return callout("bad", "The token is wrong", askForToken());
    case "gone":
      return callout(
        "bad",
        "The member does not answer",
        html(
          "p",
          {},
          "It has stopped or is out of reach, so nothing here is current. ",
          "This page comes back when the member does.",
        ),
      );
    default:
      return callout("bad", "The page could not be refreshed", html("pre", {}, error.message));
  }
}

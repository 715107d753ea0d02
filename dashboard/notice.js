// Says why the page is empty or out of date.

import { keepToken } from "./address.js";
import { html } from "./dom.js";
import { callout } from "./widgets.js";

document.getElementById("notice").addEventListener("submit", (event) => {
  event.preventDefault();
  keepToken(document.getElementById("token").value.trim());
  event.target.reset();
});

const askForToken = () => [
  html(
    "p",
    {},
    "It is in the member's ",
    html("code", {}, "--token-file"),
    " or, if it has none, at the end of the address that ",
    html("code", {}, "headrace cluster"),
    " prints.",
  ),
  html(
    "form",
    {},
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
          "It has stopped or is out of reach, so nothing here is current. This page keeps trying. ",
          "A member that was started again may have a new address.",
        ),
      );
    default:
      return callout("bad", "The page could not be refreshed", html("pre", {}, error.message));
  }
}

// Says why the page is empty or out of date.

import { html } from "./dom.js";
import { callout } from "./widgets.js";

const whereToFindIt = () =>
  html(
    "p",
    {},
    "Open the whole address, with its #token= part. ",
    html("code", {}, "headrace start"),
    " and ",
    html("code", {}, "headrace demo"),
    " print it, and ",
    html("code", {}, "headrace cluster"),
    " shows it again.",
  );

export function notice(error) {
  switch (error.reason) {
    case "no-token":
      return callout("warn", "The token is missing", whereToFindIt());
    case "wrong-token":
      return callout("bad", "The token is wrong", whereToFindIt());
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

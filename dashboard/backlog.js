// Puts a backlog into words: that of one split, or of a whole job. Any figure may be absent.

import { bytes, count, duration } from "./format.js";

// Items wait for the next commit even in a job that keeps up.
const BEHIND_SECONDS = 10;

export const isKnown = (backlog) => (backlog?.items ?? backlog?.bytes) !== undefined;

export const waits = (backlog) => backlog?.items > 0 || backlog?.bytes > 0;

export function isBehind(job, backlog) {
  return waits(backlog) && !(job.running && backlog.oldest_seconds < BEHIND_SECONDS);
}

export const items = (backlog) =>
  `${backlog.estimated && backlog.items ? "≈" : ""}${count(backlog.items)}`;

export const amount = (backlog) =>
  backlog.items === undefined ? bytes(backlog.bytes) : items(backlog);

export function catchUp(job, backlog) {
  if (!waits(backlog)) return "Caught up";
  if (!job.running) return "Not running";
  if (!isBehind(job, backlog)) return "Keeping up";
  const seconds = backlog.catch_up_seconds;
  return seconds === undefined ? "Not shrinking" : duration(seconds);
}

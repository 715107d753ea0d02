// The letters of the groups that the reader has opened. Listing them reads the store, so they are
// fetched when asked for, and not polled.

import { getForPanel } from "./member_api.js";
import { drawNow } from "./updates.js";

export const FIRST_LETTERS = 100;
export const MOST_LETTERS = 1000;

const lists = new Map();

export const choiceOf = ({ newest: { stage, exception } }) => ({ stage, exception });

export const keyOf = (job, choice) => JSON.stringify([job.id, choice.stage, choice.exception]);

// Returns {limit, letters, error} for an open group. The last two are absent while it loads.
export const listOf = (job, choice) => lists.get(keyOf(job, choice));

export const closeGroup = (job, choice) => lists.delete(keyOf(job, choice));

export async function loadGroup(job, choice, limit = FIRST_LETTERS) {
  const list = { ...listOf(job, choice), jobId: job.id, choice, limit };
  lists.set(keyOf(job, choice), list);
  drawNow();
  const { letters, error } = await getForPanel(["dead-letters", job.id], { ...choice, limit });
  Object.assign(list, { letters, error });
  drawNow();
}

export function reloadLetters(job) {
  for (const { jobId, choice, limit } of [...lists.values()]) {
    if (jobId === job.id) loadGroup(job, choice, limit);
  }
}

// Reads a topic's newest items. Long ones come cut, unless a chart needs the numbers in them.

import { chosen } from "./address.js";
import { sum } from "./arithmetic.js";
import { getForPanel } from "./member_api.js";
import { numbersOf } from "./series.js";

const LONGEST = 65536;
const BYTES_PER_MS = 1000;

// The last reading of long items. It stands in for new ones for a time that grows with its size.
let long;

const isCutStructure = ({ bytes, value }) => bytes <= LONGEST && /^\s*[[{]/.test(value);

function reading(name, { items = [], error }) {
  return { name, items, error, ...numbersOf(items) };
}

export async function readTopic(name, names) {
  if (!names.includes(name))
    return reading(name, { error: `Nothing has been published to ${name}` });
  if (long?.topic.name === name && performance.now() < long.until) return long.topic;
  const reply = await getForPanel(["topics", name]);
  const cut = reply.items?.filter(isCutStructure) ?? [];
  if (cut.length === 0 || chosen("view") === "text") return reading(name, reply);
  const topic = reading(name, await getForPanel(["topics", name], { longest: LONGEST }));
  long = { topic, until: performance.now() + sum(cut, ({ bytes }) => bytes) / BYTES_PER_MS };
  return topic;
}

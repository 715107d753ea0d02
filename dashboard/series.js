// Finds the numbers in a topic's items, and sorts them into a line per job.

import { groupBy } from "./arithmetic.js";

const DECIMAL = /^\s*[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?\s*$/i;
const MAX_ELEMENTS = 50;
const MAX_FIELDS = 1000;
const CROWDED = 0.3;
const SHORTEST_AXIS_MS = 1000;

// Adds to `found` each number by its field. The field of a plain number is "", and a nested one is
// named as "a.b". Those that are inside a list are also added to `listed`.
function findNumbers(value, field, found, listed, inList = false) {
  if (JSON.isRawJSON?.(value)) value = value.rawJSON;
  if (typeof value === "number" || (typeof value === "string" && DECIMAL.test(value))) {
    if (!Number.isFinite(Number(value))) return;
    found.set(field, Number(value));
    if (inList) listed.add(field);
  } else if (typeof value === "object" && value !== null) {
    const isList = Array.isArray(value);
    for (const [key, part] of Object.entries(isList ? value.slice(0, MAX_ELEMENTS) : value)) {
      findNumbers(part, field ? `${field}.${key}` : key, found, listed, inList || isList);
    }
  }
}

// What `headrace publish` and most Python stages write is a string, even if it holds JSON.
function parsed(value) {
  try {
    return typeof value === "string" ? JSON.parse(value) : value;
  } catch {
    return value;
  }
}

// Returns `rows`, the items that hold numbers, in order of time; the `fields` to offer, with the
// named ones ahead of the elements of lists; and the `usual` one among them.
export function numbersOf(items) {
  const listed = new Set();
  const rows = items
    .map(({ job, time, value }) => {
      const numbers = new Map();
      findNumbers(parsed(value), "", numbers, listed);
      return { job, time, numbers };
    })
    .filter(({ numbers }) => numbers.size > 0)
    .sort((a, b) => a.time - b.time);
  const all = [...new Set(rows.flatMap(({ numbers }) => [...numbers.keys()]))];
  const named = all.filter((field) => !listed.has(field)).slice(0, MAX_FIELDS);
  const fields = [...named, ...listed].slice(0, MAX_FIELDS);
  // Results usually come last, after a key or a window's bounds.
  const usual =
    ["", "value"].find((field) => named.includes(field)) ?? named.at(-1) ?? fields.at(-1);
  return { rows, fields, usual };
}

// Over time, items that were written together would fall on one vertical stroke.
function isCrowded(rows) {
  const span = rows.at(-1).time - rows[0].time;
  if (span < SHORTEST_AXIS_MS) return rows.length > 1;
  const together = rows.filter(({ time }, index) => time - rows[index - 1]?.time < span / 5000);
  return together.length > rows.length * CROWDED;
}

// Returns a line of {job, points} for each job, and whether x is a place instead of a time.
export function linesOf(rows, field) {
  const byJob = [
    ...groupBy(
      rows.filter(({ numbers }) => numbers.has(field)),
      ({ job }) => job,
    ),
  ];
  const inOrder = byJob.some(([, own]) => isCrowded(own));
  const pointOf = ({ time, numbers }, index) => ({
    x: inOrder ? index + 1 : time,
    y: numbers.get(field),
    time,
  });
  return { inOrder, lines: byJob.map(([job, own]) => ({ job, points: own.map(pointOf) })) };
}

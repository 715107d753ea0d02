// Finds the numbers in a topic's items, and sorts them into a line per job.

const DECIMAL = /^\s*[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?\s*$/i;
const MAX_FIELDS = 50;

// Yields [field, number]. The field of a plain number is "", and a nested one is named as "a.b".
function* numbersIn(value, path = []) {
  if (typeof value === "number" || (typeof value === "string" && DECIMAL.test(value))) {
    if (Number.isFinite(Number(value))) yield [path.join("."), Number(value)];
  } else if (typeof value === "object" && value !== null) {
    for (const [key, part] of Object.entries(value).slice(0, MAX_FIELDS)) {
      yield* numbersIn(part, [...path, key]);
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

// Returns a map from field to a map from job to its points, in order of time.
export function seriesOf(items) {
  const fields = new Map();
  for (const { job, time, value } of items.toSorted((a, b) => a.time - b.time)) {
    for (const [field, y] of numbersIn(parsed(value))) {
      if (!fields.has(field)) {
        if (fields.size === MAX_FIELDS) continue;
        fields.set(field, new Map());
      }
      const lines = fields.get(field);
      if (!lines.has(job)) lines.set(job, []);
      lines.get(job).push({ x: time, y });
    }
  }
  return fields;
}

// Results usually come last, after a key or a window's bounds.
export function defaultField(fields) {
  return ["", "value"].find((name) => fields.has(name)) ?? [...fields.keys()].at(-1);
}

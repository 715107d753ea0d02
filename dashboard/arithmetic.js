export const sum = (items, valueOf) => items.reduce((total, item) => total + valueOf(item), 0);

export const mean = (items, valueOf) => (items.length ? sum(items, valueOf) / items.length : 0);

// A map from each key to its items, in their order.
export function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    groups.has(key) ? groups.get(key).push(item) : groups.set(key, [item]);
  }
  return groups;
}

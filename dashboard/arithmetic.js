export const sum = (items, valueOf) => items.reduce((total, item) => total + valueOf(item), 0);

export const mean = (items, valueOf) => (items.length ? sum(items, valueOf) / items.length : 0);

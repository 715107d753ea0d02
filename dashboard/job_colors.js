// Gives each job's name one of the theme's colours, for as long as the page is open.

const COLORS = 8;
const numbers = new Map();

export function themeColor(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

export function colorOf(jobName) {
  if (!numbers.has(jobName)) numbers.set(jobName, numbers.size % COLORS);
  return themeColor(`series-${numbers.get(jobName)}`);
}

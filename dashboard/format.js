// Figures as short text.

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const precise = new Intl.NumberFormat("en", { maximumSignificantDigits: 7 });
const whole = new Intl.NumberFormat("en");

export const count = (value) => (value < 1e6 ? whole.format(value) : compact.format(value));

export const roughly = (value) => compact.format(Number(value.toFixed(2)));

export const rate = (perSecond) => `${roughly(perSecond)}/s`;

export const percent = (share) => `${Math.round(share * 100)}%`;

export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

export function number(value) {
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-6 || size >= 1e15)) return value.toExponential(3);
  return size >= 1e7 ? whole.format(value) : precise.format(value);
}

export function bytes(value) {
  if (value < 1e3) return `${value} B`;
  if (value < 1e6) return `${Math.round(value / 1e3)} kB`;
  return value < 1e9 ? `${Math.round(value / 1e6)} MB` : `${(value / 1e9).toFixed(1)} GB`;
}

export function duration(seconds) {
  if (seconds === 0) return "0 s";
  if (seconds < 0.01) return `${Number((seconds * 1000).toFixed(1))} ms`;
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 10) return `${Number(seconds.toFixed(1))} s`;
  if (seconds < 120) return `${Math.round(seconds)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  if (seconds < 172800) return `${Number((seconds / 3600).toFixed(1))} h`;
  return counted(Math.round(seconds / 86400), "day");
}

export const clock = (time) => new Date(time).toLocaleTimeString("en-GB");

export const day = (time) => new Date(time).toLocaleDateString("sv");

export const moment = (time) => `${day(time)} ${clock(time)}`;

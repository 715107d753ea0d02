// Keeps the recent samples of each job process, so that its counters can be turned into rates.

const WINDOW_SECONDS = 5;

let histories = new Map();

const keyOf = (job, part) => JSON.stringify([job.id, part.member, part.pid]);

const historyOf = (job, part) => histories.get(keyOf(job, part)) ?? [];

function extended(history, part) {
  const now = part.uptime_seconds;
  if (history.at(-1)?.uptime_seconds === now) return history;
  const earlier = history.filter((sample) => sample.uptime_seconds < now);
  const start = earlier.findLastIndex((sample) => now - sample.uptime_seconds >= WINDOW_SECONDS);
  return [...earlier.slice(Math.max(0, start)), { ...part, received: performance.now() }];
}

export function recordSamples(jobs) {
  const running = jobs.filter(({ status }) => status === "RUNNING");
  histories = new Map(
    running.flatMap((job) =>
      job.parts.map((part) => [keyOf(job, part), extended(historyOf(job, part), part)]),
    ),
  );
}

// The seconds since a running process last sent a new sample.
export function silenceOf(job, part) {
  const newest = historyOf(job, part).at(-1);
  return newest ? (performance.now() - newest.received) / 1000 : 0;
}

// Returns a function that gives the growth per second of what `counterOf` reads from a sample:
// over the last few seconds or, if there is no earlier sample, since the process started.
export function ratesOf(job, part) {
  const history = historyOf(job, part);
  const before = history.length > 1 ? history[0] : null;
  const seconds = part.uptime_seconds - (before?.uptime_seconds ?? 0);
  return (counterOf) => {
    const now = counterOf(part) ?? 0;
    const growth = now - ((before && counterOf(before)) ?? 0);
    return seconds > 0 ? Math.max(growth, 0) / seconds : 0;
  };
}

// Which job and topic the page shows: the reader's choice, or else the most telling.

import { chosen, remember } from "./address.js";

export const topicsOf = (job) => job.graph.stages.map(({ topic }) => topic).filter(Boolean);

// As on the command line, a name means the job that is alive, or else the newest.
export function findJob(jobs, nameOrId) {
  const named = jobs.filter(({ name }) => name === nameOrId);
  return (
    jobs.find(({ id }) => id === nameOrId) ??
    named.sort((a, b) => a.ended - b.ended || b.submitted - a.submitted)[0]
  );
}

// With no choice: the newest, preferring one that is alive and one that publishes. That is then
// kept, so that the page stays with a job when it fails.
export function selectJob(jobs) {
  if (chosen("job")) return findJob(jobs, chosen("job"));
  const rank = (job) => (job.ended ? 0 : 1 + Math.sign(topicsOf(job).length));
  const [job] = jobs.toSorted((a, b) => rank(b) - rank(a) || b.submitted - a.submitted);
  if (job) remember({ job: job.id });
  return job;
}

// For a job that publishes nothing. It is kept, so that a new topic does not take its place.
let anyTopic;

// A job's last sink is usually its result, unless it is one for dead letters or late items.
export function selectTopic(names, job) {
  const sinks = job?.graph.stages.filter(({ topic }) => topic) ?? [];
  const own = sinks.findLast(({ side_output }) => !side_output) ?? sinks.at(-1);
  if (!names.includes(anyTopic)) anyTopic = names[0];
  return chosen("topic") || own?.topic || anyTopic;
}

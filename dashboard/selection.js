// Which job and topic the page shows: the reader's choice, or else the most telling.

import { chosen, remember } from "./address.js";
import { hasEnded } from "./job_list.js";

const topicsOf = (job) => job.graph.stages.map(({ topic }) => topic).filter(Boolean);

// The newest, preferring one that is alive and one that publishes. The choice is kept, so that the
// page stays with a job when it fails.
export function selectJob(jobs) {
  const rank = (job) => (hasEnded(job) ? 0 : 1 + Math.sign(topicsOf(job).length));
  const job =
    jobs.find(({ id }) => id === chosen("job")) ??
    jobs.toSorted((a, b) => rank(b) - rank(a) || b.submitted - a.submitted)[0];
  if (job && job.id !== chosen("job")) remember({ job: job.id });
  return job;
}

// A job's last sink is usually its result; dead letters and late items branch off earlier.
export function selectTopic(names, jobs, job) {
  const published = [job, ...jobs].flatMap((each) => (each ? topicsOf(each).reverse() : []));
  return [chosen("topic"), ...published, ...names].find((name) => names.includes(name));
}

// Polls the member, and shows what it says.

import { chosen } from "./address.js";
import { render } from "./dom.js";
import { jobList } from "./job_list.js";
import { jobView } from "./job_view.js";
import { releaseCharts } from "./line_chart.js";
import { measure } from "./measure.js";
import { get, getForPanel } from "./member_api.js";
import { memberList } from "./member_list.js";
import { notice } from "./notice.js";
import { recordSamples } from "./samples.js";
import { selectJob, selectTopic } from "./selection.js";
import { readTopic } from "./topic_reader.js";
import { updates } from "./updates.js";

const POLL_MS = 1000;

const part = (id) => document.getElementById(id);

// What the member last said.
let seen;

async function poll() {
  const [cluster, listed, { names: topics }] = await Promise.all([
    get(["cluster"]),
    get(["jobs"]),
    get(["topics"]),
  ]);
  recordSamples(listed.jobs);
  const jobs = listed.jobs.map(measure);
  const job = selectJob(jobs);
  const wanted = chosen("job");
  const topicName = selectTopic(topics, job);
  const [history, log, topic] = await Promise.all([
    job && getForPanel(["history", job.id]),
    job && getForPanel(["logs", job.id]),
    topicName && readTopic(topicName, topics),
  ]);
  seen = { cluster, jobs, job, wanted, history, log, topics, topic };
}

function draw() {
  if (!seen) return;
  const { cluster, jobs, job } = seen;
  document.title = `${job?.name ?? cluster.member} · Headrace`;
  render(part("jobs"), jobList(jobs, job));
  render(part("members"), memberList(cluster, jobs));
  render(part("job"), jobView(seen));
  releaseCharts();
}

let wake;
updates.addEventListener("draw", draw);
updates.addEventListener("poll", () => wake());
window.addEventListener("hashchange", () => wake());

for (;;) {
  const turn = new Promise((resolve) => {
    wake = resolve;
    setTimeout(resolve, POLL_MS);
  });
  const failure = await poll()
    .then(draw)
    .catch((error) => error);
  render(part("notice"), failure && notice(failure));
  document.body.classList.toggle("stale", Boolean(failure));
  await turn;
}

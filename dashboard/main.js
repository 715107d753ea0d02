// Polls the member, and shows what it says.

import { get } from "./member_api.js";
import { deadLettersPanel } from "./dead_letters_panel.js";
import { html, render } from "./dom.js";
import { graphPanel } from "./graph_panel.js";
import { jobList } from "./job_list.js";
import { jobErrors, jobSummary } from "./job_summary.js";
import { logPanel } from "./log_panel.js";
import { measure } from "./measure.js";
import { memberList } from "./member_list.js";
import { notice } from "./notice.js";
import { recordSamples } from "./samples.js";
import { selectJob, selectTopic } from "./selection.js";
import { showTopic } from "./topic_panel.js";
import { panel } from "./widgets.js";
import { workersPanel } from "./workers_panel.js";

const POLL_MS = 1000;

const part = (id) => document.getElementById(id);

// A log or a topic that cannot be read spoils only its own panel.
function getForPanel(...path) {
  return get(...path).catch((error) => {
    if (error.reason !== "refused") throw error;
    return { error: error.message };
  });
}

function jobPanels(job, log) {
  if (!job) {
    const hint = html("p", {}, "Start one with ", html("code", {}, "headrace submit JOB"), ".");
    return panel("no-jobs", "No jobs yet", "", hint);
  }
  return [
    jobSummary(job),
    jobErrors(job),
    graphPanel(job),
    workersPanel(job),
    deadLettersPanel(job),
    logPanel(log),
  ];
}

async function refresh() {
  const [cluster, listed, { names }] = await Promise.all([
    get("cluster"),
    get("jobs"),
    get("topics"),
  ]);
  recordSamples(listed.jobs);
  const jobs = listed.jobs.map(measure);
  const job = selectJob(jobs);
  const topicName = selectTopic(names, jobs, job);
  const [log, topic] = await Promise.all([
    job && getForPanel("logs", job.id),
    topicName && getForPanel("topics", topicName),
  ]);
  document.title = `${job?.name ?? cluster.member} · Headrace`;
  render(part("jobs"), jobList(jobs, job));
  render(part("members"), memberList(cluster, jobs));
  render(part("job"), jobPanels(job, log));
  showTopic(names, topicName, topic);
}

// Resolves when it is time to poll, or at once when the reader chooses or enters something.
function nextTurn() {
  return new Promise((resolve) => {
    window.onhashchange = window.onsubmit = resolve;
    setTimeout(resolve, POLL_MS);
  });
}

for (;;) {
  const turn = nextTurn();
  const failure = await refresh().catch((error) => error);
  render(part("notice"), failure && notice(failure));
  document.body.classList.toggle("stale", Boolean(failure));
  await turn;
}

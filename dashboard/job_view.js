// The panels of the chosen job, the most urgent first.

import { outcomeOf } from "./actions.js";
import { backlogPanel } from "./backlog_panel.js";
import { deadLettersPanel } from "./dead_letters_panel.js";
import { html } from "./dom.js";
import { graphPanel } from "./graph_panel.js";
import { historyPanel } from "./history_panel.js";
import { jobErrors } from "./job_errors.js";
import { jobSummary } from "./job_summary.js";
import { logPanel } from "./log_panel.js";
import { topicsOf } from "./selection.js";
import { topicPanel } from "./topic_panel.js";
import { callout, code, panel } from "./widgets.js";
import { workersPanel } from "./workers_panel.js";

function noJob(wanted) {
  if (wanted) {
    const hint = html("p", {}, "No job has the name or id ", code(wanted), ".");
    return callout("warn", "There is no such job", hint);
  }
  const hint = html("p", {}, "Start one with ", code("headrace submit JOB"), ".");
  return panel("no-jobs", "No jobs yet", "", hint);
}

export function jobView({ cluster, job, wanted, history, log, topics, topic }) {
  const items = topic && topicPanel(topics, topic);
  if (!job) return html("article", {}, noJob(wanted), items);
  const publishes = topicsOf(job).length > 0;
  return html(
    "article",
    { "data-key": job.id },
    jobSummary(job, cluster.may_act),
    outcomeOf(job, "job"),
    jobErrors(job),
    historyPanel(job, history),
    deadLettersPanel(job, cluster.may_act),
    backlogPanel(job),
    publishes && items,
    graphPanel(job),
    workersPanel(job),
    logPanel(log),
    !publishes && items,
  );
}

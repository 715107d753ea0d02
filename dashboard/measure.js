// Joins a job's graph, counters and rates into what the panels show.

import { mean, sum } from "./arithmetic.js";
import { findBottleneck } from "./bottleneck.js";
import { ratesOf, silenceOf } from "./samples.js";

const NO_COUNTS = {
  items_in: 0,
  items_out: 0,
  late: 0,
  lost: 0,
  progress_total: 0,
};

function measureWorkers({ part, rate }, stageIndex) {
  return (part.stages[stageIndex]?.workers ?? []).map((worker, index) => {
    const rateOf = (counterOf) =>
      rate((sample) => {
        const then = sample.stages[stageIndex]?.workers[index];
        return then && counterOf(then);
      });
    return {
      ...worker,
      member: part.member,
      rate: rateOf((then) => then.items),
      // With the current call, or a worker would seem idle throughout a long one.
      load: Math.min(
        1,
        rateOf((then) => then.busy_seconds + then.call_seconds),
      ),
      // CPU time belongs to the process, and so starts again with each restart.
      cpu: rateOf((then) => (then.pid === worker.pid ? then.cpu_seconds : 0)),
    };
  });
}

// An executable of release 0.1 only counts its dead letters, and reports the newest few.
const keepsLetters = (job) => job.graph.protocol > 1;

function deadLettersOf(job, index) {
  const { name, dead_letters: counted } = job.stages[index];
  if (!keepsLetters(job)) return counted;
  return sum(job.dead_letters, ({ count, newest }) => (newest.stage === name ? count : 0));
}

function measureStage(job, parts, stage, index) {
  const rateOf = (name) => (each) => each.rate((sample) => sample.stages[index]?.[name]);
  const workers = parts.flatMap((each) => measureWorkers(each, index));
  return {
    ...NO_COUNTS,
    ...job.stages[index],
    ...stage,
    workers,
    deadLetters: deadLettersOf(job, index),
    isSource: stage.inputs.length === 0,
    isSink: !job.graph.stages.some(({ inputs }) => inputs.includes(index)),
    rateIn: sum(parts, rateOf("items_in")),
    rateOut: sum(parts, rateOf("items_out")),
    pressure: Math.min(1, mean(parts, rateOf("full_seconds"))),
    load: workers.length ? mean(workers, ({ load }) => load) : mean(parts, rateOf("busy_seconds")),
  };
}

// Fused functions share the workers of the first. Each of the others has its seconds on all of
// them, and the first gets what is left of their time.
function shareWorkers(stages, members) {
  let first;
  for (const stage of stages) {
    if (stage.kind !== "fused") first = stage;
    else if (first.workers.length) {
      stage.load = Math.min(first.load, (stage.load * members) / first.workers.length);
      first.load -= stage.load;
    }
  }
}

// For a job that is not running, rates are averages over its last run.
export function measure(job) {
  const parts = job.parts.map((part) => ({ part, rate: ratesOf(job, part) }));
  const rateOf = (name) => sum(parts, ({ rate }) => rate((sample) => sample[name]));
  const stages = job.graph.stages.map((stage, index) => measureStage(job, parts, stage, index));
  shareWorkers(stages, parts.length);
  const sources = stages.filter(({ isSource }) => isSource);
  const workers = stages.flatMap((stage) => stage.workers);
  const running = job.status === "RUNNING";
  return {
    ...job,
    running,
    ended: ["COMPLETED", "FAILED", "CANCELLED"].includes(job.status),
    // It can go on from its last commit, if it is not running already.
    hasFuture: !["COMPLETED", "CANCELLED"].includes(job.status),
    stages,
    silence: Math.max(0, ...job.parts.map((part) => silenceOf(job, part))),
    bottleneck: running ? findBottleneck(stages) : undefined,
    itemsRead: sum(sources, ({ items_out }) => items_out),
    readRate: sum(sources, ({ rateOut }) => rateOut),
    keepsLetters: keepsLetters(job),
    // A group may be of a stage that an upgrade has removed.
    deadLetters: keepsLetters(job)
      ? sum(job.dead_letters, ({ count }) => count)
      : sum(stages, ({ deadLetters }) => deadLetters),
    workerRestarts: sum(workers, ({ restarts }) => restarts),
    cpu: rateOf("cpu_seconds") + sum(workers, ({ cpu }) => cpu),
    cpuSeconds: sum([...job.parts, ...workers], ({ cpu_seconds }) => cpu_seconds),
    memory: sum([...job.parts, ...workers], ({ memory_bytes }) => memory_bytes),
    commitSeconds: rateOf("commits") ? rateOf("commit_seconds") / rateOf("commits") : undefined,
  };
}

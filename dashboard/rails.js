// Draws a job's graph from top to bottom, one stage a row, as version control draws branches.

import { isFull } from "./bottleneck.js";
import { svg } from "./dom.js";

const ROW = 34;
const LANE = 20;

// A stage holds its lane until its last reader, so no edge runs through another stage.
export function assignLanes(stages) {
  const heldUntil = [];
  const lanes = [];
  stages.forEach((stage, index) => {
    const isFree = (lane) => heldUntil[lane] <= index;
    const inherited = stage.inputs.map((input) => lanes[input]).filter(isFree);
    let lane = inherited.length
      ? Math.min(...inherited)
      : heldUntil.findIndex((row) => row < index);
    if (lane < 0) lane = heldUntil.length;
    lanes.push(lane);
    heldUntil[lane] = Math.max(
      index,
      stages.findLastIndex(({ inputs }) => inputs.includes(index)),
    );
  });
  return lanes;
}

export const railsWidth = (lanes) => (Math.max(0, ...lanes) + 1) * LANE;

export function rails(job, lanes) {
  const x = (index) => (lanes[index] + 0.5) * LANE;
  const y = (index) => (index + 0.5) * ROW;
  const stateOf = (stage) => {
    if (!job.running) return "idle";
    if (isFull(stage)) return "held";
    return stage.rateIn + stage.rateOut > 0 ? "flowing" : "idle";
  };
  const edge = (from, to) => {
    const bend = y(to) - ROW / 2;
    const curve = `C${x(from)} ${bend} ${x(to)} ${bend} ${x(to)} ${y(to)}`;
    const d = `M${x(from)} ${y(from)}V${y(to) - ROW}${curve}`;
    return svg("path", { d, class: stateOf(job.stages[to]) });
  };
  const node = (stage, index) => {
    const state = stage === job.bottleneck ? "bottleneck" : stateOf(stage);
    return stage.isSource || stage.isSink
      ? svg("rect", {
          class: state,
          x: x(index) - 5,
          y: y(index) - 5,
          width: 10,
          height: 10,
          rx: 2,
        })
      : svg("circle", { class: state, cx: x(index), cy: y(index), r: 5.5 });
  };
  return svg(
    "svg",
    { class: "rails", width: railsWidth(lanes), height: ROW * lanes.length, "aria-hidden": "true" },
    job.stages.map((stage, index) => stage.inputs.map((input) => edge(input, index))),
    job.stages.map(node),
  );
}

// Finds the stage that sets a job's pace.

const FULL = 0.5;
const BUSY = 0.85;
const CLEARLY_BUSIER = 0.1;

export const isFull = (stage) => stage.pressure >= FULL;

// A full stage is held up by itself or by something after it. So take the last stage that is full
// or nearly always busy, and blame it unless a stage that it feeds is clearly busier: fused
// stages share a thread, and can fill it together while none of them does alone.
// Returns undefined for a job that keeps up with its input.
export function findBottleneck(stages) {
  const last = stages.findLastIndex((stage) => isFull(stage) || stage.load >= BUSY);
  if (last < 0) return undefined;
  const fed = new Set([last]);
  let busiest = stages[last];
  stages.forEach((stage, index) => {
    if (!stage.inputs.some((input) => fed.has(input))) return;
    fed.add(index);
    if (stage.load > busiest.load) busiest = stage;
  });
  return busiest.load > stages[last].load + CLEARLY_BUSIER ? busiest : stages[last];
}

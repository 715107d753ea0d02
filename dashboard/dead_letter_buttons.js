// Replays or discards a choice of dead letters.

import { act, isPending } from "./actions.js";
import { ask } from "./dialog.js";
import { html } from "./dom.js";
import { counted } from "./format.js";
import { reloadLetters } from "./open_groups.js";
import { button } from "./widgets.js";

const letters = (count) => counted(count, "dead letter");

function describe(done, { taken, left, obstacle, new_dead_letters: failed, late }) {
  const details = [
    failed > 0 &&
      `${counted(failed, "item")} failed meanwhile. One that fails again is a new dead letter.`,
    late > 0 &&
      `${counted(late, "item")} came late meanwhile. The results of closed windows stand.`,
    left > 0 && `Left ${letters(left)} in place: ${obstacle}`,
  ];
  const tone = taken === 0 || details.some(Boolean) ? "warn" : "good";
  return { tone, title: `${done} ${letters(taken)}`, details };
}

async function send(job, verb, query, describe) {
  await act(job, "letters", { verb, query, describe });
  reloadLetters(job);
}

const replay = (job, query) => send(job, "replay", query, (reply) => describe("Replayed", reply));

async function discard(job, query, count) {
  const { id, stage, exception } = query;
  const kind = stage ? `${exception} in ${stage}` : "Every group";
  const agreed = await ask({
    title: `Discard ${letters(count)}?`,
    body: [
      !id && html("p", {}, `${kind}, with any letters that arrive before you answer.`),
      html(
        "p",
        {},
        "A discarded letter cannot be replayed. The sink of dead letters keeps its record.",
      ),
    ],
    yes: "Discard",
    no: "Keep",
    tone: "danger",
  });
  // What the job's stages count meanwhile has nothing to do with a discard.
  const outcome = ({ taken, left, obstacle }) => describe("Discarded", { taken, left, obstacle });
  if (agreed) send(job, "discard", query, outcome);
}

// `query` chooses `count` letters, of which some are `replayable`.
export function letterButtons(job, query, { count, replayable }, suffix = "") {
  const unable = !job.running || isPending(job, "letters");
  return html(
    "div",
    { class: "buttons" },
    button(`Replay${suffix}`, () => replay(job, query), { disabled: unable || !replayable }),
    button(`Discard${suffix}…`, () => discard(job, query, count), {
      class: "bad",
      disabled: unable,
    }),
  );
}

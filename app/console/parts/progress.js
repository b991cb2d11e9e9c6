// Follows a training with a progress bar, and can cancel it.

import { act, get, path, send } from "../lib/api.js";
import { button, fill, h, pause } from "../lib/dom.js";
import { Refusal } from "../lib/faults.js";
import { t } from "../lib/language.js";

const POLL_MS = 250;

export const isRunning = ({ status }) => status === "queued" || status === "training";

export const stageOf = ({ progress: { stage, done, total } }) => (total > 1 ? `${stage} · ${done} / ${total}` : stage);

function clock(milliseconds) {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}

/** The model once it is ready or has failed; null if it was cancelled, or the user has left `place`. */
export async function follow(model, place, since = Date.parse(model.created_at)) {
  const route = path`models/${model.id}`;
  const bar = h("progress", { "aria-label": t("Progress") });
  const [stage, elapsed] = [h("span.note", { role: "status" }), h("span.figure", { role: "timer" })];
  let cancelled = false;
  const cancel = button(t("Cancel"), () => (cancelled = true));
  fill(
    place,
    h("div.progress", bar, elapsed, stage, cancel),
    h("p.note", t("You can leave this page. The training goes on, and is listed under Models.")),
  );
  place.scrollIntoView({ block: "nearest" });
  try {
    while (isRunning(model)) {
      const { done, total } = model.progress;
      bar.max = total;
      // Until a step is done the bar has no value, and so it moves: one fit can take minutes.
      if (done) bar.value = done;
      fill(stage, stageOf(model));
      fill(elapsed, clock(Date.now() - since));
      await pause(POLL_MS);
      if (cancelled) await act("DELETE", route);
      if (cancelled || !place.isConnected) return null;
      model = await get(route);
    }
    return model;
  } finally {
    fill(place, cancelled && h("p.note", { role: "status" }, t("The training was cancelled.")));
  }
}

/** With no wait, the reply brings the id that the progress bar and Cancel need. */
export const startTraining = (route, body) => act("POST", route, { body, prefer: "wait=0" });

/** Like `follow`, but a failure is thrown and leaves no model, as for a request that waits. */
export async function trained(started, place, since = Date.now()) {
  const model = await follow(started, place, since);
  if (model?.status !== "failed") return model;
  await send("DELETE", path`models/${model.id}`);
  throw new Refusal(model.error);
}

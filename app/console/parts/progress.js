// Follows a training with a progress bar, and can cancel it.

import { act, get, path } from "../lib/api.js";
import { button, fill, h, pause } from "../lib/dom.js";
import { t } from "../lib/language.js";

const POLL_MS = 250;
const isRunning = ({ status }) => status === "queued" || status === "training";

/** The model once it is ready or has failed; null if it was cancelled, or the user has left `place`. */
export async function follow(model, place) {
  const route = path`models/${model.id}`;
  const bar = h("progress", { "aria-label": t("Progress") });
  const stage = h("span.note", { role: "status" });
  let cancelled = false;
  fill(
    place,
    h(
      "div.progress",
      bar,
      stage,
      button(t("Cancel"), () => (cancelled = true)),
    ),
  );
  place.scrollIntoView({ block: "nearest" });
  try {
    while (isRunning(model)) {
      const { done, total } = model.progress;
      Object.assign(bar, { max: total, value: done });
      fill(stage, `${model.progress.stage} · ${done} / ${total}`);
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

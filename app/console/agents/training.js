// Trains a session, with its progress and a way to stop.

import { act, get } from "../lib/api.js";
import { button, fill, h, pause, submitButton } from "../lib/dom.js";
import { attempt, form } from "../lib/faults.js";
import { bodyOf, valueField } from "../lib/fields.js";
import { number } from "../lib/format.js";
import { stringify } from "../lib/json.js";
import { sentences, t } from "../lib/language.js";

const POLL_MS = 400;

export const episodeCount = (count) => (count === 1 ? t("1 episode") : t("{count} episodes", { count: number(count) }));

export function whatWasTrained({ episodes, stopped }) {
  const reasons = {
    converged: t("Its values have stopped changing."),
    time: t("The time for one training ran out. Train again to go on."),
    request: t("It was stopped."),
  };
  return h("p", sentences(t("Trained for {episodes}.", { episodes: episodeCount(episodes) }), reasons[stopped]));
}

function progressBar(place, route) {
  const [bar, count] = [h("progress", { "aria-label": t("Progress") }), h("span.note")];
  const stop = button(t("Stop"), () => attempt(place, () => act("POST", `${route}/stop`)));
  const element = h("div.progress", bar, count, stop);
  return (done, total) => {
    if (total) Object.assign(bar, { max: total, value: done });
    fill(count, total ? `${number(done)} / ${episodeCount(total)}` : episodeCount(done));
    if (element.parentNode !== place) fill(place, element);
  };
}

/**
 * A form that trains `learner`, which has `route`, `session`, `showProgress(session)` and `showTrained(reply)`.
 * A training that was running before the page was drawn is followed too, and ends with no reply.
 * `options(episodes)` adds to the request.
 */
export function trainingForm(learner, { episodes, options } = {}) {
  const place = h("div");
  const submit = submitButton(t("Train"));

  async function follow(reply, total) {
    const [before, showBar] = [learner.session.episodes, progressBar(place, learner.route)];
    const isAnswered = () => Promise.race([pause(POLL_MS), ...(reply ? [reply] : [])]);
    try {
      while (!(await isAnswered()) && element.isConnected) {
        const session = await get(learner.route);
        if (!reply && !session.training) break;
        showBar(Math.max(0, session.episodes - before), total);
        await learner.showProgress(session);
      }
    } finally {
      if (place.contains(document.activeElement)) submit.focus();
      fill(place);
    }
    if (element.isConnected) await learner.showTrained(await reply);
  }

  function train() {
    const body = JSON.parse(stringify(bodyOf(element)));
    return follow(
      act("POST", `${learner.route}/train`, { body: { ...body, ...options?.(body.episodes) } }),
      body.episodes,
    );
  }

  const count = valueField({
    at: ["episodes"],
    label: t("Episodes to train"),
    value: episodes,
    placeholder: t("until it has learned"),
  });
  const element = form(train, h("div.inline", count, submit), place);
  if (learner.session.training) attempt(element, follow);
  return element;
}

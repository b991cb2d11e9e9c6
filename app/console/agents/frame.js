// What the pages of all sessions have in common.

import { act } from "../lib/api.js";
import { confirmed } from "../lib/dialog.js";
import { button, card, facts, fill, h, heading } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { sentences, t } from "../lib/language.js";
import { deleteButton } from "../parts/delete-button.js";
import { renameButton } from "../parts/naming.js";
import { pictures } from "../parts/pictures.js";
import { pageOf, routeOf, SESSIONS, worldName } from "./sessions.js";

export const sessionHeading = (session, note, ...actions) =>
  heading(
    session.name ?? worldName(session.environment),
    note,
    renameButton(session, SESSIONS),
    deleteButton(session, routeOf(session), pageOf(session)[0]),
    actions,
  );

export const counters = ({ episodes, steps }) =>
  facts([
    [t("Episodes"), number(episodes)],
    [t("Steps"), number(steps)],
  ]);

export const verdict = (isGood, title, ...details) =>
  h(isGood ? "p.verdict.good" : "p.verdict", h("strong", title), sentences(...details));

export const mayForget = () =>
  confirmed(
    t("Forget all that it has learned?"),
    t("Forget all"),
    t("It goes back to how it was created. This cannot be undone."),
  );

export const forget = (route) => act("POST", `${route}/reset`, { body: { forget: true } });

/** Pictures are slow to draw, so after a small change they are taken down, and drawn again on request. */
export function sessionPictures(route) {
  const element = h("div", { tabindex: -1 });
  const draw = (hasLearned) => fill(element, hasLearned && pictures(route));
  const again = button(t("Draw the pictures"), () => draw(true).focus());
  const offer = card(t("Pictures"), h("div.actions", again, h("span.note", t("They show the agent as it is now."))));
  return { element, draw, takeDown: (hasLearned) => offer.isConnected || fill(element, hasLearned && offer) };
}

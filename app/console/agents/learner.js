// The card that trains a session and says how good it is, with the session's pictures.

import { get } from "../lib/api.js";
import { button, card, fill, h } from "../lib/dom.js";
import { attempt, warningList } from "../lib/faults.js";
import { t } from "../lib/language.js";
import { counters, forget, mayForget, sessionPictures } from "./frame.js";
import { routeOf } from "./sessions.js";
import { trainingForm, whatWasTrained } from "./training.js";

export class Learner {
  #counters = h("div");
  #report = h("div.stack", { role: "status" });

  /** `assess(session)` is called at first and after every change, and gives what to say of the agent. */
  constructor(session, assess) {
    Object.assign(this, { session, assess, route: routeOf(session) });
    this.pictures = sessionPictures(this.route);
    const clear = async () =>
      (await mayForget()) && attempt(this.card, async () => this.#show(await forget(this.route)));
    this.card = card(
      t("Learning"),
      h("div.heading", this.#counters, button(t("Forget all"), clear)),
      session.environment.kind !== "external" && trainingForm(this),
      this.#report,
    );
    attempt(this.#report, () => this.#show(session));
  }

  async #show(session, trained) {
    this.session = session;
    fill(this.#counters, counters(session));
    const assessment = await this.assess(session);
    if (this.session !== session) return; // It changed again meanwhile.
    // A control world's page says itself whether it is solved.
    const warnings = (trained ?? session).warnings.filter(({ code }) => code !== "not_solved");
    fill(this.#report, trained && whatWasTrained(trained), assessment, warningList(warnings));
    this.pictures.draw(session.steps > 0);
  }

  showProgress(session) {
    fill(this.#counters, counters(session));
    fill(this.#report);
    this.pictures.draw(false);
  }

  async showTrained(trained) {
    const session = await get(this.route);
    await this.#show(session, session.steps > 0 ? trained : undefined);
  }
}

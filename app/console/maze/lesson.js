// A running maze: makes the calls on its session, and keeps the board and the figures in step with them.

import { counters, forget, sessionPictures } from "../agents/frame.js";
import { routeOf } from "../agents/sessions.js";
import { whatWasTrained } from "../agents/training.js";
import { act, get } from "../lib/api.js";
import { fill, h, pause } from "../lib/dom.js";
import { attempt } from "../lib/faults.js";
import { t } from "../lib/language.js";
import { arithmetic } from "./arithmetic.js";
import { newBoard } from "./board.js";
import { flawOf, outcome } from "./outcome.js";
import { newQTable } from "./q-table.js";

const SNAPSHOT_MS = 60;

export class Lesson {
  counters = h("div");
  report = h("div.stack.report");
  #episodesShown = 0;

  constructor(session, values) {
    const [route, { map }] = [routeOf(session), session.environment];
    Object.assign(this, { route, values, pictures: sessionPictures(route) });
    Object.assign(this, { board: newBoard(map, session.actions), table: newQTable(map, session.actions) });
    this.#show(session);
    this.#explainNothing();
    this.pictures.draw(session.episodes > 0);
    if (session.episodes > 0 && !session.training) attempt(this.report, () => this.#explainArrows());
  }

  /** After an episode's last step the agent is shown where it ended, though the session is back at the start. */
  #show(session, step) {
    this.session = session;
    this.#episodesShown = session.episodes;
    this.board.showTable(this.values);
    this.board.showAgent(step?.next_state ?? session.state, step?.state);
    this.table.show(this.values, step);
    fill(this.counters, counters(session));
  }

  #explainNothing() {
    fill(this.report, flawOf(this.session.environment.map), h("p.note", t("Take a step to see its arithmetic.")));
  }

  async #explainArrows(trained) {
    const { session } = this;
    const said = await outcome(session);
    if (this.session === session) fill(this.report, trained && whatWasTrained(trained), said);
  }

  async #reload(session) {
    this.values = (await get(`${this.route}/q-table`)).values;
    this.#show(session);
    this.#explainNothing();
  }

  async step(action) {
    const { transitions, session } = await act("POST", `${this.route}/step`, { body: action && { action } });
    const [step] = transitions;
    this.pictures.takeDown(session.episodes > 0);
    // Another client or a training has moved it too, so the table at hand was out of date.
    if (session.steps !== this.session.steps + 1) return this.#reload(session);
    const nextValue = Math.max(...this.values[step.next_state]);
    this.values[step.state][session.actions.indexOf(step.action)] = step.q_after;
    this.#show(session, step);
    fill(this.report, arithmetic(step, session.agent, nextValue, action !== undefined));
  }

  async showProgress(session) {
    this.pictures.draw(false);
    await this.#reload(session);
    fill(this.report);
  }

  async showTrained(trained) {
    // A quick training is replayed. What was seen while it ran is not shown again.
    for (const { episode, values } of trained?.snapshots ?? []) {
      if (episode <= this.#episodesShown) continue;
      this.board.showTable(values);
      await pause(SNAPSHOT_MS);
    }
    await this.#reload(await get(this.route));
    if (!this.session.steps) return; // It was told to forget meanwhile.
    this.pictures.draw(this.session.episodes > 0);
    await this.#explainArrows(trained);
  }

  async restart() {
    await this.#reload(await act("POST", `${this.route}/reset`));
  }

  async forget() {
    await this.#reload(await forget(this.route));
    this.pictures.draw(false);
  }

  async tune(agent) {
    this.session.agent = (await act("PATCH", this.route, { body: { agent } })).agent;
    if (agent.gamma === undefined) return;
    // The exact values, in the report and the pictures, depend on γ.
    this.#explainNothing();
    this.pictures.takeDown(this.session.episodes > 0);
  }
}

// A running maze: makes the calls on its session, and keeps the board and the figures in step with them.

import { act, get, send } from "../lib/api.js";
import { facts, fill, h, pause } from "../lib/dom.js";
import { warningList } from "../lib/faults.js";
import { number } from "../lib/format.js";
import { t } from "../lib/language.js";
import { pictures } from "../parts/pictures.js";
import { arithmetic } from "./arithmetic.js";
import { newBoard } from "./board.js";

const FRAMES = 20;
const FRAME_MS = 60;

export class Lesson {
  counters = h("div");
  report = h("div.stack.report");
  pictures = h("div");

  constructor(route, session, values) {
    Object.assign(this, { route, values, board: newBoard(session.environment.map, session.actions) });
    this.#show(session);
    this.#explainNothing();
    this.#drawPictures();
  }

  /** After an episode's last step the agent is shown where it ended, though the session is back at the start. */
  #show(session, step) {
    this.session = session;
    this.board.showTable(this.values);
    this.board.showAgent(step?.next_state ?? session.state, step?.state);
    fill(
      this.counters,
      facts([
        [t("Episodes"), number(session.episodes)],
        [t("Steps"), number(session.steps)],
      ]),
    );
  }

  #explainNothing() {
    fill(this.report, h("p.note", t("Take a step to see its arithmetic.")));
  }

  #drawPictures() {
    fill(this.pictures, this.session.episodes > 0 && pictures(this.route));
  }

  async #reload(session) {
    this.values = (await get(`${this.route}/q-table`)).values;
    this.#show(session);
    this.#drawPictures();
  }

  async step(action) {
    const {
      transitions: [step],
      session,
    } = await act("POST", `${this.route}/step`, { body: action && { action } });
    const nextValue = Math.max(...this.values[step.next_state]);
    this.values[step.state][session.actions.indexOf(step.action)] = step.q_after;
    // Another client has moved it too, so the table at hand was out of date.
    if (session.steps !== this.session.steps + 1) {
      this.#explainNothing();
      return this.#reload(session);
    }
    this.#show(session, step);
    fill(this.report, arithmetic(step, session.agent, nextValue, action !== undefined));
  }

  async train(episodes) {
    const body = { episodes, snapshot_every: episodes > 0 ? Math.ceil(episodes / FRAMES) : undefined };
    const trained = await act("POST", `${this.route}/train`, { body });
    for (const { values } of trained.snapshots ?? []) {
      this.board.showTable(values);
      await pause(FRAME_MS);
    }
    await this.#reload(trained.session);
    const [tried, best] = await Promise.all([send("POST", `${this.route}/evaluate`), get(`${this.route}/optimal`)]);
    fill(
      this.report,
      h(
        "p",
        h("strong", t("Trained for {episodes} episodes.", { episodes: number(trained.episodes) })),
        " ",
        tried.truncated === tried.episodes
          ? t("Following the arrows does not end an episode yet.")
          : t("Following the arrows takes {steps} steps.", { steps: number(tried.mean_steps) }),
      ),
      facts([
        [t("Value of the arrows"), number(best.policy_value)],
        [t("Best possible"), number(best.optimal_value)],
      ]),
      warningList(trained.warnings),
    );
  }

  async reset(forget) {
    await this.#reload(await act("POST", `${this.route}/reset`, { body: forget ? { forget } : undefined }));
    this.#explainNothing();
  }

  async tune(agent) {
    this.session.agent = (await act("PATCH", this.route, { body: { agent } })).agent;
  }

  stop() {
    return act("POST", `${this.route}/stop`);
  }
}

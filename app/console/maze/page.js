// The page of an agent in a maze, to step, play and train.

import { mayForget, sessionHeading } from "../agents/frame.js";
import { routeOf } from "../agents/sessions.js";
import { trainingForm } from "../agents/training.js";
import { get } from "../lib/api.js";
import { button, card, fill, h, pause } from "../lib/dom.js";
import { attempt } from "../lib/faults.js";
import { t } from "../lib/language.js";
import { link } from "../lib/router.js";
import { ARROWS, moveName } from "./board.js";
import { editMaze } from "./drawing.js";
import { Lesson } from "./lesson.js";
import { newSliders } from "./sliders.js";

const STEP_MS = 200;
const SNAPSHOTS = 20;

function controls(lesson) {
  const element = h("div.card.controls");
  let queue = Promise.resolve();
  let playing = null;
  // One call at a time, so that no click is lost and each update is shown with the settings that made it.
  const inTurn = (work) => (queue = queue.then(() => attempt(element, work)));

  function setPlaying(run) {
    playing = run;
    fill(playButton, run ? t("Pause") : t("Play"));
    // A screen reader cannot keep up with five updates a second.
    lesson.report.ariaLive = run ? "off" : "polite";
  }

  async function play() {
    const run = Symbol();
    setPlaying(run);
    while (playing === run && element.isConnected) {
      await inTurn(() => lesson.step());
      if (element.querySelector(":scope > .refusal")) setPlaying(null);
      await pause(STEP_MS);
    }
  }

  const paused = (work) => () => {
    setPlaying(null);
    inTurn(work);
  };

  async function tune(name, value) {
    try {
      await lesson.tune({ [name]: value });
    } catch (error) {
      setPlaying(null); // The next step would clear the message.
      sliders.show({ [name]: lesson.session.agent[name] });
      throw error;
    }
  }

  async function forget() {
    if (!(await mayForget())) return;
    await lesson.forget();
    sliders.show(lesson.session.agent); // It is back at the settings that it was created with.
  }

  const moveButton = (action) =>
    h(
      "button",
      { type: "button", "aria-label": moveName(action), onclick: paused(() => lesson.step(action)) },
      ARROWS[action],
    );
  const sliders = newSliders(lesson.session.agent, (name, value) => inTurn(() => tune(name, value)));
  const playButton = button("", () => (playing ? setPlaying(null) : play()));
  const options = (episodes) => ({ snapshot_every: episodes > 0 ? Math.ceil(episodes / SNAPSHOTS) : undefined });
  const training = trainingForm(lesson, { episodes: 100, options });
  training.addEventListener("submit", () => setPlaying(null));
  setPlaying(null);
  return fill(
    element,
    h(
      "div.actions",
      button(
        t("Step"),
        paused(() => lesson.step()),
        ".primary",
      ),
      playButton,
      h(
        "div.actions.moves",
        { role: "group", "aria-label": t("Choose its move") },
        lesson.session.actions.map(moveButton),
      ),
    ),
    sliders.element,
    h(
      "div.inline.training",
      training,
      button(
        t("Back to the start"),
        paused(() => lesson.restart()),
      ),
      button(t("Forget all"), paused(forget)),
    ),
  );
}

export async function mazePage(session) {
  const lesson = new Lesson(session, (await get(`${routeOf(session)}/q-table`)).values);
  const change = async () => (await editMaze(session.environment)) && location.assign(link("maze"));
  return [
    sessionHeading(
      session,
      t("Each square shows its best move, and what that move is worth."),
      button(t("Change the maze"), change),
    ),
    h(
      "div.columns",
      h("div.card", lesson.board.element, lesson.counters),
      h("div.stack", controls(lesson), card(t("What just happened"), lesson.report)),
    ),
    card(t("Q table"), lesson.table.element),
    lesson.pictures.element,
  ];
}

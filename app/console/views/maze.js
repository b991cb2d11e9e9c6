// An agent in a maze, to step, play and train.

import { get, path } from "../lib/api.js";
import { button, card, fill, h, heading, pause } from "../lib/dom.js";
import { attempt, Refusal } from "../lib/faults.js";
import { bodyOf, textField } from "../lib/fields.js";
import { t } from "../lib/language.js";
import { link } from "../lib/router.js";
import { ARROWS, moveName } from "../maze/board.js";
import { Lesson } from "../maze/lesson.js";
import { isMaze, sliders } from "../maze/sliders.js";
import { deleteButton } from "../parts/delete-button.js";
import { editMaze } from "./maze-editor.js";

const STEP_MS = 200;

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
      if (element.querySelector(".refusal")) setPlaying(null);
      await pause(STEP_MS);
    }
  }

  const paused = (work) => () => {
    setPlaying(null);
    inTurn(work);
  };

  async function train() {
    stopButton.hidden = false;
    await lesson.train(bodyOf(element).episodes).finally(() => (stopButton.hidden = true));
  }

  async function forget() {
    await lesson.reset(true);
    drawSliders(); // It is back at the settings that it was created with.
  }

  const drawSliders = () =>
    fill(
      settings,
      sliders(lesson.session.agent, (agent) => inTurn(() => lesson.tune(agent))),
    );
  const moveButton = (action) =>
    h(
      "button",
      { type: "button", "aria-label": moveName(action), onclick: paused(() => lesson.step(action)) },
      ARROWS[action],
    );
  const convert = (text) => (Number.isFinite(Number(text)) ? Number(text) : text);
  const settings = h("div");
  const playButton = button("", () => (playing ? setPlaying(null) : play()));
  const stopButton = h(
    "button",
    { type: "button", hidden: true, onclick: () => attempt(settings, () => lesson.stop()) },
    t("Stop"),
  );
  setPlaying(null);
  drawSliders();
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
    settings,
    h(
      "div.inline",
      textField({ at: ["episodes"], label: t("Episodes"), value: 100, convert }),
      button(t("Train"), paused(train)),
      stopButton,
      button(
        t("Back to the start"),
        paused(() => lesson.reset(false)),
      ),
      button(t("Forget all"), paused(forget)),
    ),
  );
}

export async function mazeView(id, open) {
  const session = await open(path`rl/sessions/${id}`);
  if (!isMaze(session))
    throw new Refusal({ detail: t("The console shows only Q-learning on a map, with a fixed α and ε.") });
  const route = path`rl/sessions/${session.id}`;
  const lesson = new Lesson(route, session, (await get(`${route}/q-table`)).values);
  return [
    heading(
      session.name ?? t("Q-learning in a maze"),
      t("Each square shows its best move, and what that move is worth."),
      deleteButton(session, route, "maze"),
      h("a.button", { href: link("maze"), onclick: () => editMaze(session.environment) }, t("Change the maze")),
    ),
    h(
      "div.columns",
      h("div.card", lesson.board.element, lesson.counters),
      h("div.stack", controls(lesson), card(t("What just happened"), lesson.report)),
    ),
    lesson.pictures,
  ];
}

// Draw a maze, set its rewards, and start an agent in it.

import { act } from "../lib/api.js";
import { card, h, heading, submitButton, table } from "../lib/dom.js";
import { form } from "../lib/faults.js";
import { asChoices, bodyOf, choiceField, field, radios, valueField } from "../lib/fields.js";
import { moment, nameOf, number } from "../lib/format.js";
import { t } from "../lib/language.js";
import { go, link } from "../lib/router.js";
import { letterOf, LOOKS, squareNames } from "../maze/board.js";
import { newCanvas } from "../maze/canvas.js";
import { isMaze } from "../maze/sliders.js";

const SIDES = Array.from({ length: 15 }, (_, index) => index + 1);
const AGENT = { alpha: 0.5, gamma: 0.9, epsilon: 0.2 };

/** It outlives the view, so that a maze can be tried, changed and tried again. */
const draft = {
  map: ["S..#..", ".#.#.#", ".#....", ".H.##.", ".....G"],
  brush: "#",
  rules: { goal_reward: 1, hole_reward: -1, step_reward: 0, slip: 0 },
};

export function editMaze({ map, goal_reward, hole_reward, step_reward, slip }) {
  Object.assign(draft, { map: [...map], rules: { goal_reward, hole_reward, step_reward, slip } });
}

function sizeFields(redraw) {
  const resize = (rows, columns) => {
    draft.map = Array.from({ length: rows }, (_, row) => (draft.map[row] ?? "").slice(0, columns).padEnd(columns, "."));
    redraw();
  };
  const side = (label, value, onchange) =>
    choiceField({ label, value, onchange, choices: asChoices([...new Set([...SIDES, value])]) });
  return [
    side(t("Rows"), draft.map.length, (rows) => resize(rows, draft.map[0].length)),
    side(t("Columns"), draft.map[0].length, (columns) => resize(draft.map.length, columns)),
  ];
}

function ruleFields() {
  const labels = {
    goal_reward: t("Reward at a goal"),
    hole_reward: t("Reward in a hole"),
    step_reward: t("Reward for a step"),
    slip: t("Chance of slipping"),
  };
  return Object.entries(labels).map(([name, label]) =>
    valueField({ at: ["environment", name], label, value: draft.rules[name] }),
  );
}

async function start(element) {
  const environment = { kind: "grid", ...bodyOf(element).environment };
  const session = await act("POST", "rl/sessions", { body: { environment, agent: AGENT } });
  editMaze(session.environment);
  go(element, "maze", session.id);
}

export async function mazeEditorView(open) {
  const mazes = (await open("rl/sessions")).items.filter(isMaze);
  const canvas = newCanvas(draft);
  const brushes = Object.entries(squareNames()).map(([square, name]) => [
    square,
    [h(`span.swatch.${LOOKS[square]}`, { "aria-hidden": "true" }, letterOf(square)), name],
  ]);
  const hint = t("Click or drag to draw. By keyboard: the arrow keys, then Space.");
  const row = (each) => [
    h("a", { href: link("maze", each.id) }, nameOf(each)),
    each.shape.join(" × "),
    number(each.episodes),
    moment(each.created_at),
  ];
  return [
    heading(t("Draw a maze"), t("Then watch an agent learn its way, one Q-learning update at a time.")),
    form(
      start,
      h(
        "div.columns",
        h(
          "div.card",
          field({ at: ["environment", "map"], label: t("Map"), hint, control: canvas.element, read: () => draft.map }),
        ),
        h(
          "div.card",
          radios({
            label: t("Draw with"),
            choices: brushes,
            value: draft.brush,
            onchange: (square) => (draft.brush = square),
          }),
          h("div.fields", sizeFields(canvas.redraw)),
          h("div.fields", ruleFields()),
          h("div.actions", submitButton(t("Put an agent in it"))),
        ),
      ),
    ),
    mazes.length > 0 &&
      card(t("Your mazes"), table([t("Name"), t("Size"), t("Episodes"), t("Created")], mazes.map(row))),
  ];
}

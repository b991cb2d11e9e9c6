// Draw a maze, set its rewards, and start an agent in it.

import { sessionList } from "../agents/list.js";
import { createSession } from "../agents/sessions.js";
import { card, h, heading, submitButton } from "../lib/dom.js";
import { form } from "../lib/faults.js";
import { asChoices, bodyOf, choiceField, field, radios, valueField } from "../lib/fields.js";
import { t } from "../lib/language.js";
import { go } from "../lib/router.js";
import { letterOf, LOOKS, squareNames } from "../maze/board.js";
import { newCanvas } from "../maze/canvas.js";
import { drawing, drawnMap, FIRST_AGENT, update } from "../maze/drawing.js";

const SIDES = Array.from({ length: 15 }, (_, index) => index + 1);

function sizeFields(redraw) {
  const side = (name, label) => {
    const onchange = (count) => {
      update({ [name]: count });
      redraw();
    };
    return choiceField({
      label,
      value: drawing[name],
      onchange,
      choices: asChoices([...new Set([...SIDES, drawing[name]])]),
    });
  };
  return [side("rows", t("Rows")), side("columns", t("Columns"))];
}

function ruleFields() {
  const labels = {
    goal_reward: t("Reward at a goal"),
    hole_reward: t("Reward in a hole"),
    step_reward: t("Reward for a step"),
    slip: t("Chance of slipping"),
  };
  return Object.entries(labels).map(([name, label]) => {
    const element = valueField({ at: ["environment", name], label, value: drawing.rules[name] });
    element.addEventListener("input", ({ target }) => update({ rules: { ...drawing.rules, [name]: target.value } }));
    return element;
  });
}

async function start(element) {
  const environment = { kind: "grid", ...bodyOf(element).environment };
  const session = await createSession({ environment, agent: FIRST_AGENT });
  update({ isUntried: false });
  go(element, "maze", session.id);
}

export function mazeEditorView() {
  const canvas = newCanvas();
  const brushes = Object.entries(squareNames()).map(([square, name]) => [
    square,
    [h(`span.swatch.${LOOKS[square]}`, { "aria-hidden": "true" }, letterOf(square)), name],
  ]);
  const hint = t("Click or drag to draw. By keyboard: the arrow keys, then Space.");
  return [
    heading(t("Draw a maze"), t("Then watch an agent learn its way, one Q-learning update at a time.")),
    form(
      start,
      h(
        "div.columns",
        h(
          "div.card",
          field({ at: ["environment", "map"], label: t("Map"), hint, control: canvas.element, read: drawnMap }),
        ),
        h(
          "div.card",
          radios({
            label: t("Draw with"),
            choices: brushes,
            value: drawing.brush,
            onchange: (brush) => update({ brush }),
          }),
          h("div.fields", sizeFields(canvas.redraw)),
          h("div.fields", ruleFields()),
          h("div.actions", submitButton(t("Put an agent in it"))),
        ),
      ),
    ),
    card(t("Your mazes"), sessionList("grid")),
  ];
}

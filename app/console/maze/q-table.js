// A maze's Q table in figures, with the latest update marked.

import { fill, h, table } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { t } from "../lib/language.js";
import { ARROWS, moveName, walkableStates } from "./board.js";

export function newQTable(map, actions) {
  const cells = new Map(walkableStates(map).map((state) => [state, actions.map(() => h("span"))]));
  const headers = [t("State"), ...actions.map((action) => `${ARROWS[action]} ${moveName(action)}`)];
  const element = table(
    headers,
    [...cells].map(([state, row]) => [state, ...row]),
  );
  element.classList.add("q-table");
  const showRow = (state, values) =>
    cells.get(state).forEach((cell, action) => fill(cell, number(values[state][action])));
  return {
    element,
    /** `step` is the update that alone has changed `values`, if there is one. */
    show(values, step) {
      element.querySelector(".updated")?.classList.remove("updated");
      for (const state of step ? [step.state] : cells.keys()) showRow(state, values);
      if (!step) return;
      const updated = cells.get(step.state)[actions.indexOf(step.action)];
      updated.classList.add("updated");
      element.scrollTop = updated.closest("tr").offsetTop - element.clientHeight / 2;
    },
  };
}

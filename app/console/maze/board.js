// Draws a maze: its squares, each state's value and best move, and the agent.

import { fill, h } from "../lib/dom.js";
import { t } from "../lib/language.js";

export const ARROWS = { up: "↑", right: "→", down: "↓", left: "←" };
export const LOOKS = { ".": "floor", "#": "wall", S: "start", G: "goal", H: "hole" };

export const squareNames = () => ({ "#": t("Wall"), ".": t("Floor"), S: t("Start"), G: t("Goal"), H: t("Hole") });
export const moveName = (action) => ({ up: t("up"), right: t("right"), down: t("down"), left: t("left") })[action];
export const letterOf = (square) => ("SGH".includes(square) ? square : "");
export const walkableStates = (map) => [...map.join("").matchAll(/[.S]/g)].map(({ index }) => index);

export function shape(board, map) {
  board.style.setProperty("--columns", map[0].length);
  board.style.setProperty("--rows", map.length);
}

function showValues(element, values, actions, largest) {
  const best = Math.max(...values);
  // Where all moves are worth the same, none is a choice yet.
  const moves = values.every((value) => value === best) ? [] : actions.filter((_, index) => values[index] === best);
  element.style.setProperty("--heat", `${(55 * Math.abs(best)) / largest}%`);
  element.classList.toggle("negative", best < 0);
  fill(element.querySelector(".arrow"), moves.map((action) => ARROWS[action]).join(""));
  fill(element.querySelector(".value"), best ? best.toFixed(Math.abs(best) < 10 ? 2 : 0) : "");
}

export function newBoard(map, actions) {
  const squares = [...map.join("")];
  const elements = squares.map((square, state) =>
    h(
      `div.square.${LOOKS[square]}`,
      square !== "#" && h("span.state", state),
      h("span.letter", letterOf(square)),
      h("span.arrow"),
      h("span.value"),
    ),
  );
  const agent = h("div.agent");
  const element = h("div.board", { role: "img" }, elements, agent);
  const walkable = walkableStates(map);
  shape(element, map);
  return {
    element,
    showTable(values) {
      const largest = walkable.reduce((most, state) => Math.max(most, Math.abs(Math.max(...values[state]))), 1e-12);
      for (const state of walkable) showValues(elements[state], values[state], actions, largest);
    },
    /** `updated` is the state whose value has just changed. */
    showAgent(state, updated) {
      const [row, column] = [Math.floor(state / map[0].length), state % map[0].length];
      agent.style.translate = `${100 * column}% ${100 * row}%`;
      element.ariaLabel = t("The agent is in state {state}: row {row}, column {column}.", {
        state,
        row: row + 1,
        column: column + 1,
      });
      elements.forEach((each, index) => each.classList.toggle("updated", index === updated));
    },
  };
}

// A maze to draw on, with a pointer or with the arrow keys and Space.

import { fill, h } from "../lib/dom.js";
import { t } from "../lib/language.js";
import { letterOf, LOOKS, shape, squareNames } from "./board.js";

const MOVES = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

/** Edits `draft.map`, a list of strings, with the square in `draft.brush`. */
export function newCanvas(draft) {
  const element = h("fieldset.board.drawing");
  let buttons = [];
  const width = () => draft.map[0].length;
  const placeOf = (index) => [Math.floor(index / width()), index % width()];

  function dress(button, index) {
    const [row, column] = placeOf(index);
    const square = draft.map[row][column];
    button.className = `square ${LOOKS[square]}`;
    button.ariaLabel = t("Row {row}, column {column}: {square}", {
      row: row + 1,
      column: column + 1,
      square: squareNames()[square],
    });
    fill(button, h("span.letter", letterOf(square)));
  }

  function paint(target) {
    const index = buttons.indexOf(target);
    if (index < 0) return;
    const [row, column] = placeOf(index);
    if (draft.brush === "S") draft.map = draft.map.map((line) => line.replace("S", "."));
    draft.map[row] = [...draft.map[row]].with(column, draft.brush).join("");
    buttons.forEach(dress);
  }

  function redraw() {
    buttons = [...draft.map.join("")].map((_, index) => h("button", { type: "button", tabindex: index ? -1 : 0 }));
    buttons.forEach(dress);
    shape(fill(element, buttons), draft.map);
  }

  element.addEventListener("click", ({ target }) => paint(target));
  for (const name of ["pointerdown", "pointermove"]) {
    // A finger's events all go to the square where it came down, so look at what is under it.
    element.addEventListener(name, ({ buttons: held, x, y }) => held === 1 && paint(document.elementFromPoint(x, y)));
  }
  element.addEventListener("focusin", ({ target }) =>
    buttons.forEach((each) => (each.tabIndex = each === target ? 0 : -1)),
  );
  element.addEventListener("keydown", (event) => {
    if (!MOVES[event.key]) return;
    event.preventDefault();
    const [row, column] = placeOf(buttons.indexOf(event.target)).map((at, axis) => at + MOVES[event.key][axis]);
    if (draft.map[row]?.[column]) buttons[row * width() + column].focus();
  });
  redraw();
  return { element, redraw };
}

// A maze to draw on, with a pointer or with the arrow keys and Space.

import { fill, h } from "../lib/dom.js";
import { t } from "../lib/language.js";
import { focusByArrows, stopTabAt } from "./arrow-keys.js";
import { letterOf, LOOKS, shape, squareNames } from "./board.js";
import { drawing, drawnMap, paint } from "./drawing.js";

const placeOf = (index) => [Math.floor(index / drawing.columns), index % drawing.columns];

export function newCanvas() {
  const element = h("fieldset.board.drawing");

  function dress() {
    const names = squareNames();
    [...drawnMap().join("")].forEach((square, index) => {
      const [row, column] = placeOf(index).map((at) => at + 1);
      const button = fill(element.children[index], h("span.letter", letterOf(square)));
      button.className = `square ${LOOKS[square]}`;
      button.ariaLabel = t("Row {row}, column {column}: {square}", { row, column, square: names[square] });
    });
  }

  function paintOn(target) {
    const index = [...element.children].indexOf(target);
    if (index < 0) return;
    paint(...placeOf(index));
    dress();
  }

  function redraw() {
    const buttons = Array.from({ length: drawing.rows * drawing.columns }, () => h("button", { type: "button" }));
    shape(fill(element, buttons), drawnMap());
    stopTabAt(element);
    dress();
  }

  element.addEventListener("click", ({ target }) => paintOn(target));
  for (const name of ["pointerdown", "pointermove"]) {
    // A finger's events all go to the square where it came down, so look at what is under it.
    element.addEventListener(name, ({ buttons: held, x, y }) => held === 1 && paintOn(document.elementFromPoint(x, y)));
  }
  focusByArrows(element, () => drawing.columns);
  redraw();
  return { element, redraw };
}

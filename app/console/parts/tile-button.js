// A tile that does something when it is pressed.

import { button, h } from "../lib/dom.js";
import { attempt } from "../lib/faults.js";

/** `work` gets the tile. A refusal is shown under it. */
export function tileButton(title, about, work) {
  const tile = button([h("strong", title), h("span", about)], () => attempt(element, () => work(tile)), ".offer");
  const element = h("div", tile);
  return element;
}

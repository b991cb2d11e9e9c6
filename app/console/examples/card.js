// Offers the course's worked examples, each one click from its result.

import { notice } from "../lib/dialog.js";
import { button, card, h } from "../lib/dom.js";
import { t } from "../lib/language.js";
import { go } from "../lib/router.js";
import { tileButton } from "../parts/tile-button.js";
import { withRewards } from "./agents.js";
import { byHand, cliffExample } from "./by-hand.js";
import { withLabels, withoutLabels } from "./models.js";

/** An example has a `page` to go to, or `sums` to show over this one. */
const offer = ({ title, about, page, sums }) =>
  tileButton(title, about, async (tile) => {
    if (page) return go(tile, ...(await page()));
    const content = await sums();
    if (tile.isConnected) notice(title, content);
  });

const group = (title, examples) => [h("h3", title), h("div.offers", examples.map(offer))];

/** The card, and a button that leads to it from the top of a long page. */
export function workedExamples() {
  const element = card(
    t("Or open a worked example"),
    group(t("Learning from labels"), withLabels()),
    group(t("Learning without labels"), withoutLabels()),
    group(t("Learning from rewards"), [...withRewards(), cliffExample()]),
    group(t("To check by hand"), byHand()),
  );
  element.tabIndex = -1;
  const shortcut = button(t("Worked examples ↓"), () => {
    element.focus({ preventScroll: true });
    element.scrollIntoView();
  });
  return { element, shortcut };
}

// Start an agent of any kind, or open one.

import { sessionList } from "../agents/list.js";
import { controlWorlds } from "../agents/scenes.js";
import { createSession, pageOf } from "../agents/sessions.js";
import { openShop } from "../agents/shop.js";
import { card, h, heading } from "../lib/dom.js";
import { t } from "../lib/language.js";
import { go, link } from "../lib/router.js";
import { tileButton } from "../parts/tile-button.js";

const starter = (title, about, create) => tileButton(title, about, async (tile) => go(tile, ...pageOf(await create())));

export function agentsView() {
  const inWorld = (environment) => () => createSession({ environment });
  const tiles = [
    h(
      "a.button.offer",
      { href: link("maze") },
      h("strong", t("Maze")),
      h("span", t("Draw one, and follow each update's arithmetic.")),
    ),
    starter(t("Tic-tac-toe"), t("It learns by playing itself. Then try to beat it."), inWorld({ kind: "tic_tac_toe" })),
    starter(t("Adverts in a shop"), t("A bandit finds the best advert for each visitor, under a budget."), openShop),
    Object.entries(controlWorlds()).map(([id, { name, task }]) =>
      starter(name, task, inWorld({ kind: "gymnasium", id })),
    ),
  ];
  return [
    heading(t("Agents"), t("An agent learns from rewards, by trial and error.")),
    card(t("Start a new one"), h("div.offers.by-three", tiles)),
    card(t("Your agents"), sessionList()),
  ];
}

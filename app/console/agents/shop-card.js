// Sends a simulated shop's visitors to its bandit, and shows who was shown what.

import { button, card, fill, h, table } from "../lib/dom.js";
import { attempt } from "../lib/faults.js";
import { number, percent } from "../lib/format.js";
import { t } from "../lib/language.js";
import { forget, mayForget } from "./frame.js";
import { routeOf } from "./sessions.js";
import { CLICK_RATES, emptyShop, sendVisitors, shopOf, VISITORS, visitorsSoFar } from "./shop.js";

const FEW = 1000;

function showings({ feature, devices, actions, shown }) {
  const cell = (rate, count) => [
    h("strong", t("shown to {count}", { count: number(count) })),
    h("div.note", t("{rate} would click", { rate: percent(rate) })),
  ];
  const row = (device, index) => [
    device,
    ...CLICK_RATES[index].map((rate, advert) => cell(rate, shown[index][advert])),
  ];
  return table([feature, ...actions], devices.map(row));
}

/** `refresh(isDone)` shows the bandit's report again. */
export function shopCard(session, refresh) {
  const [counts, soFar] = [h("div"), h("span.note")];
  const bar = h("progress", { max: VISITORS, "aria-label": t("Progress") });

  function show() {
    const shop = shopOf(session);
    bar.value = visitorsSoFar(shop);
    fill(counts, showings(shop));
    fill(soFar, t("{count} of {total} visitors", { count: number(bar.value), total: number(VISITORS) }));
    for (const each of senders) each.ariaDisabled = bar.value >= VISITORS;
  }

  const update = (isDone) => {
    show();
    return refresh(isDone);
  };
  const sender = (label, count, look) =>
    button(
      label,
      () => attempt(element, () => sendVisitors(session, count, () => update(false)).then(() => update(true))),
      look,
    );

  async function startAgain() {
    if (!(await mayForget())) return;
    await forget(routeOf(session));
    emptyShop(session);
    await update(true);
  }

  const senders = [
    sender(t("Send {count} visitors", { count: number(FEW) }), FEW, ".primary"),
    sender(t("Send the rest"), VISITORS),
  ];
  const element = card(
    t("A simulated shop"),
    h(
      "p",
      t(
        "The bandit is not told these click rates. Shoes do best everywhere, but their budget is small. Watch it learn to save them for phones.",
      ),
    ),
    counts,
    h("div.progress", bar, soFar),
    h(
      "div.actions",
      senders,
      button(t("Forget all"), () => attempt(element, startAgain)),
    ),
  );
  show();
  return element;
}

// A simulated web shop, in which to see a bandit at work.

import { send } from "../lib/api.js";
import { t } from "../lib/language.js";
import { createSession, routeOf } from "./sessions.js";

/** A row for each device, and a column for each advert. Shoes win everywhere, but by far the most on a phone. */
export const CLICK_RATES = [
  [0.09, 0.02],
  [0.035, 0.03],
];
export const VISITORS = 10_000;
const SHARE_ON_PHONES = 0.25;
const SHOE_BUDGET = 2000;
const BATCH = 250;

// Only a bandit that was made here has a shop, so that a real one is never sent invented visitors.
const storedAs = ({ id }) => `learnd-shop:${id}`;
export const shopOf = (session) => JSON.parse(localStorage.getItem(storedAs(session)));
const keep = (session, shop) => localStorage.setItem(storedAs(session), JSON.stringify(shop));

/** The words are kept with the shop, because the bandit knows them in the language in which it was made. */
export async function openShop() {
  const [actions, devices] = [
    [t("shoes"), t("books")],
    [t("phone"), t("desktop")],
  ];
  // With no window, a decision counts as 0 at once, until a click replaces that.
  const environment = {
    kind: "bandit",
    actions,
    budgets: { [actions[0]]: SHOE_BUDGET },
    horizon: VISITORS,
    reward_window_s: 0,
  };
  const session = await createSession({ environment }, t("Adverts in a shop"));
  emptyShop(session, { feature: t("device"), devices, actions });
  return session;
}

export function emptyShop(session, shop = shopOf(session)) {
  keep(session, { ...shop, seed: 20_240, shown: CLICK_RATES.map((row) => row.map(() => 0)) });
}

export const visitorsSoFar = ({ shown }) => shown.flat().reduce((sum, count) => sum + count);

async function sendBatch(session) {
  const [shop, route] = [shopOf(session), routeOf(session)];
  // Park and Miller's generator, so that the same visitors come each time.
  const chance = () => (shop.seed = (shop.seed * 48_271) % 2_147_483_647) / 2_147_483_647;
  const devices = Array.from({ length: BATCH }, () => (chance() < SHARE_ON_PHONES ? 0 : 1));
  const states = devices.map((device) => ({ [shop.feature]: shop.devices[device] }));
  const { decisions } = await send("POST", `${route}/act`, { body: { states } });
  const transitions = [];
  decisions.forEach(({ decision_id, action }, visitor) => {
    const [device, advert] = [devices[visitor], shop.actions.indexOf(action)];
    if (advert < 0) return; // It was added since, and nobody clicks on it.
    shop.shown[device][advert] += 1;
    if (chance() < CLICK_RATES[device][advert]) transitions.push({ decision_id, reward: 1 });
  });
  keep(session, shop);
  if (transitions.length) await send("POST", `${route}/learn`, { body: { transitions } });
}

/** Sends up to `count` more of the shop's visitors, and awaits `onBatch` after each few. */
export async function sendVisitors(session, count, onBatch) {
  for (let sent = 0; sent < count && visitorsSoFar(shopOf(session)) < VISITORS; sent += BATCH) {
    await sendBatch(session);
    await onBatch?.();
  }
}

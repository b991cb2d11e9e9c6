// The worked examples that end on an agent's page. An agent changes as it is used, so each visitor gets a new one.

import { createSession, pageOf, routeOf } from "../agents/sessions.js";
import { openShop, sendVisitors, VISITORS } from "../agents/shop.js";
import { act } from "../lib/api.js";
import { t } from "../lib/language.js";
import { FIRST_AGENT, FIRST_MAP } from "../maze/drawing.js";

function example(title, about, request, training) {
  const page = async () => {
    const session = await createSession(request);
    await act("POST", `${routeOf(session)}/train`, { body: training });
    return pageOf(session);
  };
  return { title, about, page };
}

async function shopAtWork() {
  const session = await openShop();
  await sendVisitors(session, VISITORS);
  return pageOf(session);
}

export const withRewards = () => [
  example(t("Line world"), t("Each step from the reward is worth γ times as much."), {
    environment: { kind: "line", length: 5 },
    agent: { alpha: 0.5, gamma: 0.9 },
  }),
  example(
    t("Maze"),
    t("Values spread back from the goal."),
    { environment: { kind: "grid", map: FIRST_MAP }, agent: FIRST_AGENT },
    { episodes: 200 },
  ),
  { title: t("Adverts in a shop"), about: t("A bandit spends a scarce advert where it gains most."), page: shopAtWork },
  example(t("CartPole"), t("An agent that has learned to balance a pole."), {
    environment: { kind: "gymnasium", id: "CartPole-v1" },
  }),
  example(t("Tic-tac-toe"), t("Play against an agent that taught itself."), { environment: { kind: "tic_tac_toe" } }),
];

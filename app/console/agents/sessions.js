// RL sessions: what kind each is, where its page is, and making a new one.

import { act, path } from "../lib/api.js";
import { t } from "../lib/language.js";
import { freeName } from "../parts/naming.js";
import { controlWorlds } from "./scenes.js";

export const SESSIONS = "rl/sessions";

export const routeOf = ({ id }) => path`rl/sessions/${id}`;

/** Whether the session can be stepped on a board: Q-learning on a map, with settings that fit on sliders. */
export const isMaze = ({ environment, agent }) =>
  Array.isArray(environment.map) &&
  agent.algorithm === "q_learning" &&
  [agent.alpha, agent.epsilon].every((value) => typeof value === "number");

export const pageOf = (session) => [isMaze(session) ? "maze" : "agents", session.id];

export function worldName({ kind, id }) {
  const names = {
    grid: t("Maze"),
    line: t("Line world"),
    mdp: t("Decision process"),
    external: t("Your own world"),
    tic_tac_toe: t("Tic-tac-toe"),
    bandit: t("Bandit"),
  };
  return controlWorlds()[id]?.name ?? id ?? names[kind] ?? kind;
}

export const algorithmNames = () => ({
  q_learning: t("Q-learning"),
  expected_sarsa: t("Expected SARSA"),
  dyna_q: "Dyna-Q",
});

/** It gets a name that is free, so that a list can tell it from others. */
export async function createSession(request, name = worldName(request.environment)) {
  return act("POST", SESSIONS, { body: { name: await freeName(SESSIONS, name), ...request } });
}

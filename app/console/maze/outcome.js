// Says where a trained agent's arrows lead, and whether a maze can be solved at all.

import { verdict } from "../agents/frame.js";
import { routeOf } from "../agents/sessions.js";
import { get, send } from "../lib/api.js";
import { facts } from "../lib/dom.js";
import { warningList } from "../lib/faults.js";
import { number } from "../lib/format.js";
import { t } from "../lib/language.js";

const TRIES_WITH_CHANCE = 20;
const AS_GOOD = 1e-6;

function canReachGoal(map) {
  const [squares, width] = [map.join(""), map[0].length];
  const reached = new Set([...squares.matchAll(/S/g)].map(({ index }) => index));
  for (const state of reached) {
    if (squares[state] === "G") return true;
    const sideways = [state - 1, state + 1].filter((next) => Math.floor(next / width) === Math.floor(state / width));
    for (const next of [state - width, state + width, ...sideways])
      if (".SG".includes(squares[next])) reached.add(next);
  }
  return false;
}

export function flawOf(map) {
  if (canReachGoal(map)) return null;
  const title = map.join("").includes("G") ? t("No way leads to a goal") : t("This maze has no goal");
  return verdict(false, title, t("No amount of training will help. Change the maze."));
}

/** The square on which each try ended, and its steps. One try tells all, unless the maze slips or has several starts. */
function tryArrows(session) {
  const squares = session.environment.map.join("");
  const hasChance = session.environment.slip > 0 || /S.*S/.test(squares);
  const tryOnce = async (_, seed) => {
    const { route } = await send("POST", `${routeOf(session)}/evaluate`, { body: { episodes: 1, seed } });
    return { end: squares[route.at(-1)], steps: route.length - 1 };
  };
  return Promise.all(Array.from({ length: hasChance ? TRIES_WITH_CHANCE : 1 }, tryOnce));
}

function whereArrowsLead(tries) {
  const [goals, holes] = [..."GH"].map((square) => tries.filter(({ end }) => end === square).length);
  if (tries.length > 1) {
    return t("Of {tries} tries, {goals} reached a goal, {holes} fell into a hole and {rest} ran out of steps.", {
      tries: tries.length,
      goals,
      holes,
      rest: tries.length - goals - holes,
    });
  }
  if (holes) return t("The arrows lead into a hole");
  if (!goals) return t("The arrows do not lead to a goal");
  const [{ steps }] = tries;
  return steps === 1
    ? t("The arrows reach a goal in 1 step")
    : t("The arrows reach a goal in {steps} steps", { steps });
}

function advice(allArrive, isBest) {
  if (!isBest) return allArrive ? t("A better way exists. Train more, or raise ε.") : t("Train more, or raise ε.");
  return allArrive
    ? t("No way is worth more.")
    : t("With these rewards and this γ nothing is worth more, so more training will not help.");
}

export async function outcome(session) {
  const flaw = flawOf(session.environment.map);
  if (flaw) return flaw;
  const [tries, exact] = await Promise.all([tryArrows(session), get(`${routeOf(session)}/optimal`)]);
  const { policy_value: value, optimal_value: best } = exact;
  const allArrive = tries.every(({ end }) => end === "G");
  const isBest = value !== null && best - value <= AS_GOOD * Math.abs(best);
  return [
    // With no bound on the best value there is nothing to advise, and the service's warning says why.
    verdict(allArrive, whereArrowsLead(tries), best !== null && advice(allArrive, isBest)),
    facts([
      [t("Value of the arrows"), number(value)],
      [t("Best possible"), number(best)],
    ]),
    warningList(exact.warnings),
  ];
}

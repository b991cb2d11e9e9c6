// One Q-learning update, with its numbers written in.

import { h } from "../lib/dom.js";
import { sentences, t } from "../lib/language.js";
import { ARROWS, moveName } from "./board.js";

const [FEWEST_DIGITS, MOST_DIGITS, DIGITS_OF_ERROR] = [4, 8, 2];

const placeOf = (value) => Math.floor(Math.log10(Math.abs(value)));
const term = (value) => (value < 0 ? `(${value})` : value);

/** All figures of an update share their decimals: enough to show the error, until that lies too far down. */
function decimalsFor(figures, error) {
  const first = placeOf(Math.max(...figures.map(Math.abs)) || 1);
  const needed = error ? first - placeOf(error) + DIGITS_OF_ERROR : 0;
  const digits = Math.min(MOST_DIGITS, Math.max(FEWEST_DIGITS, needed));
  return Math.min(100, Math.max(0, digits - 1 - first));
}

/** It says `=` only if the figures as they are printed, which come to `worked`, give the result. */
function line(name, formula, figures, worked, result) {
  const sign = Math.abs(worked - result) <= 1e-12 * Math.abs(result) ? "=" : "≈";
  return h(
    "div.equation",
    h("span.note", `${name} = ${formula}`),
    h("span", figures && `${figures} ${sign} `, h("strong", result)),
  );
}

/** The three lines of an update. `nextValue` is max Q(s′) before it. */
export function equations(step, { alpha, gamma }, nextValue) {
  const exact = [step.reward, step.terminated ? 0 : nextValue, step.target, step.q_before, step.q_after];
  const decimals = decimalsFor(exact, step.td_error);
  const rounded = (value) => Number(value.toFixed(decimals));
  const [reward, next, target, before, after] = exact.map(rounded);
  const error = rounded(target - before);
  return [
    step.terminated
      ? line(t("target"), "r", "", target, target)
      : line(t("target"), "r + γ × max Q(s′)", `${reward} + ${gamma} × ${term(next)}`, reward + gamma * next, target),
    line(t("error"), `${t("target")} − Q`, `${target} − ${term(before)}`, error, error),
    line(t("new Q"), `Q + α × ${t("error")}`, `${before} + ${alpha} × ${term(error)}`, before + alpha * error, after),
  ];
}

/** What a step did, and its equations. `forced` says that the user chose the move. */
export function arithmetic(step, agent, nextValue, forced) {
  const { state, action, reward, next_state: next, explored, terminated, truncated } = step;
  const how = forced
    ? t("You chose this move.")
    : explored
      ? t("It explored, at random.")
      : t("It took a best known move.");
  const ending = terminated
    ? t("The episode is over, so there is no future value.")
    : truncated && t("The episode ran out of steps.");
  const move = `${ARROWS[action]} ${moveName(action)}`;
  const what = t("State {state}, {move}, to state {next}: reward {reward}.", { state, move, next, reward });
  return [h("p", h("strong", what), " ", sentences(how, ending)), equations(step, agent, nextValue)];
}

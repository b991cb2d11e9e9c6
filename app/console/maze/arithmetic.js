// One Q-learning update, with its numbers written in.

import { h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { t } from "../lib/language.js";
import { ARROWS, moveName } from "./board.js";

const SETTLED = 1e-6;

const term = (value) => (value < 0 ? `(${number(value)})` : number(value));

const line = (name, formula, numbers, result) =>
  h(
    "div.equation",
    h("span.note", `${name} = ${formula}`),
    h("span", numbers && `${numbers} = `, h("strong", number(result))),
  );

/** `nextValue` is max Q(s′) before the update, and `forced` says that the user chose the move. */
export function arithmetic(step, { alpha, gamma }, nextValue, forced) {
  const { state, action, reward, next_state, terminated, truncated, q_before, target, q_after } = step;
  // Once a value has settled, its error lies beyond the digits that are shown.
  const error = Math.abs(step.td_error) < SETTLED * Math.abs(target) ? 0 : step.td_error;
  const how = forced
    ? t("You chose this move.")
    : step.explored
      ? t("It explored, at random.")
      : t("It took a best known move.");
  const ending = terminated
    ? t("The episode is over, so there is no future value.")
    : truncated && t("The episode ran out of steps.");
  const move = `${ARROWS[action]} ${moveName(action)}`;
  return [
    h(
      "p",
      h(
        "strong",
        t("State {state}, {move}, to state {next}: reward {reward}.", {
          state,
          move,
          next: next_state,
          reward: number(reward),
        }),
      ),
      " ",
      [how, ending].filter(Boolean).join(" "),
    ),
    terminated
      ? line(t("target"), "r", "", target)
      : line(t("target"), "r + γ × max Q(s′)", `${number(reward)} + ${number(gamma)} × ${term(nextValue)}`, target),
    line(t("error"), `${t("target")} − Q`, `${number(target)} − ${term(q_before)}`, error),
    line(t("new Q"), `Q + α × ${t("error")}`, `${number(q_before)} + ${number(alpha)} × ${term(error)}`, q_after),
  ];
}

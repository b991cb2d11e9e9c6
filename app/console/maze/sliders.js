// Sliders for the agent's α, γ and ε.

import { fill, h } from "../lib/dom.js";
import { field } from "../lib/fields.js";
import { t } from "../lib/language.js";

/** `change` gets {alpha: 0.3} or the like, once the slider is let go. */
export function sliders(agent, change) {
  const slider = (name, label, hint, min) => {
    const control = h("input", { type: "range", min, max: 1, step: 0.01, value: agent[name] });
    const shown = h("span.setting", { "aria-hidden": "true" }, agent[name].toFixed(2));
    control.addEventListener("input", () => fill(shown, control.valueAsNumber.toFixed(2)));
    control.addEventListener("change", () => change({ [name]: control.valueAsNumber }));
    return field({ at: ["agent", name], label: [label, shown], hint, control, read: () => control.valueAsNumber });
  };
  return h(
    "div.fields.sliders",
    slider("alpha", t("α, learning rate"), t("How far one update moves"), 0.01),
    slider("gamma", t("γ, discount"), t("How much the future counts"), 0),
    slider("epsilon", t("ε, exploration"), t("How often it moves at random"), 0),
  );
}

/** Whether the console can show this session: Q-learning on a map, with settings that fit on sliders. */
export const isMaze = ({ environment, agent }) =>
  Array.isArray(environment.map) &&
  agent.algorithm === "q_learning" &&
  [agent.alpha, agent.epsilon].every((value) => typeof value === "number");

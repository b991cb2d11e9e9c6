// Sliders for the agent's α, γ and ε.

import { fill, h } from "../lib/dom.js";
import { field } from "../lib/fields.js";
import { t } from "../lib/language.js";

/** A setting that was made through the API may lie between two of a slider's steps. */
const written = (value) => (Number(value.toFixed(2)) === value ? value.toFixed(2) : String(value));

/** `change(name, value)` is called once a slider is let go. `show({alpha: 0.3})` moves a slider, and calls nothing. */
export function newSliders(agent, change) {
  const setters = {};
  const slider = (name, label, hint, min) => {
    const control = h("input", { type: "range", min, max: 1, step: 0.01 });
    const shown = h("span.setting", { "aria-hidden": "true" });
    setters[name] = (value) => fill(shown, written((control.value = value)));
    control.addEventListener("input", () => setters[name](control.valueAsNumber));
    control.addEventListener("change", () => change(name, control.valueAsNumber));
    return field({ at: ["agent", name], label: [label, shown], hint, control, read: () => control.valueAsNumber });
  };
  const element = h(
    "div.fields.sliders",
    slider("alpha", t("α, learning rate"), t("How far one update moves"), 0.01),
    slider("gamma", t("γ, discount"), t("How much the future counts"), 0),
    slider("epsilon", t("ε, exploration"), t("How often it moves at random"), 0),
  );
  const show = (settings) => Object.entries(settings).forEach(([name, value]) => setters[name]?.(value));
  show(agent);
  return { element, show };
}

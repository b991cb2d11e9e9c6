// An editable list of the figures to work out for each group.

import { button, fill, h } from "../lib/dom.js";
import { asChoices, choiceField, textField, tickField } from "../lib/fields.js";
import { t } from "../lib/language.js";
import { aggregateNames } from "./orders.js";

/** `figures` are {name, as, of, log}, and are changed in place. `changed` is called after every change. */
export function figureList(figures, names, changed) {
  const list = h("div.stack");
  const draw = () => fill(list, figures.map(row));
  const splice = (...edit) => {
    figures.splice(...edit);
    changed();
    draw();
  };
  const row = (figure, position) => {
    const set = (part) => (value) => {
      figure[part] = value;
      changed();
    };
    const choice = (part, label, choices) => choiceField({ label, choices, value: figure[part], onchange: set(part) });
    const name = textField({ label: t("New column"), value: figure.name });
    name.addEventListener("input", ({ target }) => set("name")(target.value.trim()));
    const remove = () => {
      splice(position, 1);
      add.focus();
    };
    return h(
      "div.figure-row",
      { role: "group", "aria-label": t("Figure {number}", { number: position + 1 }) },
      name,
      choice("as", t("Is the"), Object.entries(aggregateNames())),
      choice("of", t("Of the column"), [[undefined, t("(the rows)")], ...asChoices(names)]),
      tickField({ label: t("Logarithm"), value: figure.log, onchange: set("log") }),
      button(t("Remove"), remove, ".link"),
    );
  };
  const add = button(t("Add a figure"), () => {
    splice(figures.length, 0, { name: "", as: "count" });
    list.lastChild.querySelector("input").focus();
  });
  draw();
  return [list, h("div.actions", add)];
}

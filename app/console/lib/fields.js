// Labelled fields that know their place in a request, so that a form can be read and a fault put beside its field.

import { h, newId } from "./dom.js";
import { fromText } from "./json.js";

const places = new WeakMap();

/**
 * `at` is the path of the field's value in the body. `read` gives that value, or undefined to leave it out.
 * `column` names the column that the field is about, for refusals that carry no pointer.
 */
export function field({ at, label, hint, control, read, column, choices }) {
  const id = (control.id = newId());
  control.setAttribute("aria-describedby", `${id}-fault ${id}-hint`);
  const element = h(
    "div.field",
    h("label", { for: id }, label),
    control,
    h("p.fault", { id: `${id}-fault` }),
    h("p.hint", { id: `${id}-hint` }, hint),
  );
  if (control instanceof HTMLFieldSetElement) control.setAttribute("aria-label", label);
  const fault = element.querySelector(":scope > .fault");
  if (at) places.set(element, { at, label, choices, read, column, control, fault });
  return element;
}

export const placesIn = (root) => [...root.querySelectorAll(".field")].flatMap((each) => places.get(each) ?? []);

export function reveal(control) {
  control.closest("details")?.setAttribute("open", "");
  control.scrollIntoView({ block: "center" });
  control.focus({ preventScroll: true, focusVisible: true });
}

/** What the fields under `root` spell. Its objects have no prototype, since a column may be called __proto__. */
export function bodyOf(root) {
  const body = Object.create(null);
  for (const { at, read } of placesIn(root)) {
    const value = read();
    if (value === undefined) continue;
    at.slice(0, -1).reduce((object, name) => (object[name] ??= Object.create(null)), body)[at.at(-1)] = value;
  }
  return body;
}

/** `choices` are [value, label] pairs, with values of any type. */
export function choiceField({ choices, value, onchange, ...about }) {
  const options = choices.map(([each, label]) => h("option", { selected: each === value }, label));
  const control = h("select", options);
  const read = () => choices[control.selectedIndex]?.[0];
  if (onchange) control.addEventListener("change", () => onchange(read()));
  return field({ ...about, control, read, choices });
}

export function textField({ value, placeholder, suggestions = [], convert = String, blank, ...about }) {
  const list = suggestions.length ? newId() : null;
  const control = h("input", { type: "text", value, placeholder, list, autocomplete: "off", spellcheck: "false" });
  const element = field({
    ...about,
    control,
    read: () => (control.value.trim() ? convert(control.value.trim()) : blank),
  });
  if (list)
    element.append(
      h(
        "datalist",
        { id: list },
        suggestions.map((each) => h("option", { value: each })),
      ),
    );
  return element;
}

/** For numbers, lists and whatever else is written as JSON. */
export const valueField = (about) => textField({ convert: fromText, ...about });

/** A checkbox, which reads as true or is left out. */
export function tickField({ value, onchange, ...about }) {
  const control = h("input", { type: "checkbox", checked: value, onchange: () => onchange?.(control.checked) });
  const element = field({ ...about, control, read: () => control.checked || undefined });
  element.classList.add("tick");
  return element;
}

/** A row of radio buttons. `choices` are [value, label] pairs, with string values. */
export function radios({ label, choices, value, onchange }) {
  const name = newId();
  const radio = ([each, content]) =>
    h("label", h("input", { type: "radio", name, checked: each === value, onchange: () => onchange(each) }), content);
  return h("fieldset.radios", h("legend", label), h("div", choices.map(radio)));
}

export const asChoices = (values) => values.map((value) => [value, String(value)]);

/** The items of a typed list, with commas of either script between them. */
export const listOf = (text) =>
  text
    .split(/[,，、]/)
    .map((item) => item.trim())
    .filter(Boolean);

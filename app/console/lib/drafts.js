// Keeps unfinished work until the tab closes: across pages, a change of language and a reload.

import { placesIn } from "./fields.js";

/** Holds any JSON value under `key`. With `localStorage` it outlasts the tab. */
export function draft(key, storage = sessionStorage) {
  const storedAs = `learnd-draft:${key}`;
  return {
    get: () => JSON.parse(storage.getItem(storedAs)) ?? undefined,
    set: (value) => storage.setItem(storedAs, JSON.stringify(value)),
    clear: () => storage.removeItem(storedAs),
  };
}

const boxesIn = (control) => [...control.querySelectorAll("[type=checkbox]")];
const boxName = (box) => (box.hasAttribute("value") ? box.value : box.closest("label").textContent);

// A choice is kept by its value, because its label changes with the language.
function stateOf({ control, read }) {
  if (control.matches("select")) return { chosen: JSON.stringify(read()) };
  if (control.matches("fieldset")) return { boxes: boxesIn(control).map((box) => [boxName(box), box.checked]) };
  return control.type === "checkbox" ? { checked: control.checked } : { value: control.value };
}

function change(control, properties) {
  if (Object.entries(properties).every(([name, value]) => control[name] === value)) return;
  Object.assign(control, properties);
  for (const name of ["input", "change"]) control.dispatchEvent(new Event(name, { bubbles: true }));
  control.closest("details")?.setAttribute("open", ""); // Nothing that will be sent stays out of sight.
}

function indexOfChoice({ control, read }, chosen) {
  const before = control.selectedIndex;
  const index = [...control.options].findIndex((option) => (option.selected = true) && JSON.stringify(read()) === chosen);
  control.selectedIndex = before;
  return index < 0 ? before : index;
}

function restore(place, { chosen, boxes, ...properties }) {
  const { control } = place;
  if (control.matches("select")) return change(control, { selectedIndex: indexOfChoice(place, chosen) });
  const ticked = new Map(boxes);
  for (const box of boxesIn(control)) change(box, { checked: ticked.get(boxName(box)) ?? box.checked });
  change(control, properties);
}

/** Enters `text` in the field for `name`, if `root` has one, as the user would. */
export function enter(root, name, text) {
  const place = placesIn(root).find(({ at }) => at.length === 1 && at[0] === name);
  if (place) restore(place, place.control.matches("select") ? { chosen: JSON.stringify(text) } : { value: text });
}

/**
 * Keeps what the user enters in the fields under `root`, and puts it back, also into fields that are drawn later.
 * `key` names the draft. A function of a field's `at` can give each field its own, or none. Returns `root`.
 */
export function keepFields(root, key) {
  const keyOf = typeof key === "function" ? key : () => key;
  // A field keeps the key that it was drawn under: it can still report a change while it is being replaced.
  const keys = new WeakMap();
  const kept = ({ control }) => new Map(keys.get(control) && draft(keys.get(control)).get());
  const save = ({ target }) => {
    const place = placesIn(root).find(({ control }) => control.closest(".field").contains(target));
    if (!place || !keys.get(place.control)) return;
    draft(keys.get(place.control)).set([...kept(place).set(JSON.stringify(place.at), stateOf(place))]);
  };
  const restoreNew = () => {
    for (const place of placesIn(root)) {
      if (keys.has(place.control) || !root.contains(place.control)) continue;
      keys.set(place.control, keyOf(place.at));
      const state = kept(place).get(JSON.stringify(place.at));
      if (state) restore(place, state);
    }
  };
  new MutationObserver(restoreNew).observe(root, { childList: true, subtree: true });
  restoreNew();
  for (const name of ["input", "change"]) root.addEventListener(name, save);
  return root;
}

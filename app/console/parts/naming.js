// Names datasets, models and sessions. The service gives a name to whoever asks last, so the console looks first.

import { act, get, path } from "../lib/api.js";
import { confirmed, dialog } from "../lib/dialog.js";
import { button } from "../lib/dom.js";
import { bodyOf, textField } from "../lib/fields.js";
import { nameOf } from "../lib/format.js";
import { t } from "../lib/language.js";
import { render } from "../lib/router.js";

const namesakes = async (collection, name) => (await get(collection, { search: name, limit: 10_000 })).items;

/** `name`, or else the first of `name (2)`, `name (3)`… that nothing in `collection` has. */
export async function freeName(collection, name) {
  const stem = name.replace(/ \(\d+\)$/, "");
  const taken = new Set((await namesakes(collection, stem)).map(nameOf));
  let free = name;
  for (let copy = 2; taken.has(free); copy++) free = `${stem} (${copy})`;
  return free;
}

/** Whether `name` is free for the object `id`, or the user agrees that another loses it. */
export async function mayTakeName(collection, name, id) {
  if (!name || !(await namesakes(collection, name)).some((each) => each.name === name && each.id !== id)) return true;
  const note = t(
    "{name} is already in use. Its present holder would be left without a name, and programs that use the name would get this one.",
    { name },
  );
  return confirmed(t("Take this name?"), t("Take the name"), note);
}

/** `collection` is "datasets", "models" or "rl/sessions". By default the page is drawn again afterwards. */
export function renameButton(object, collection, done = () => render()) {
  const rename = async (fields) => {
    const { name } = bodyOf(fields);
    if (!(await mayTakeName(collection, name, object.id))) return false;
    object.name = (await act("PATCH", `${collection}/${path`${object.id}`}`, { body: { name } })).name;
  };
  return button(t("Rename"), async () => {
    const name = textField({ at: ["name"], label: t("Name"), value: object.name, blank: null });
    if (await dialog(t("Rename {name}", { name: nameOf(object) }), t("Rename"), rename, name)) done(object);
  });
}

// Deletes a dataset, a model or a maze, after asking.

import { act } from "../lib/api.js";
import { confirmed } from "../lib/dialog.js";
import { button } from "../lib/dom.js";
import { attempt } from "../lib/faults.js";
import { nameOf } from "../lib/format.js";
import { t } from "../lib/language.js";
import { go } from "../lib/router.js";

export function deleteButton(object, route, section, done) {
  const remove = async () => {
    if (!(await confirmed(t("Delete {name} for good?", { name: nameOf(object) }), t("Delete")))) return;
    await act("DELETE", route);
    done?.();
    go(element, section);
  };
  const element = button(t("Delete"), () => attempt(element.closest(".page"), remove));
  return element;
}

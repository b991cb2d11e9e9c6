// The service's key: asked for after a 401, and kept until the tab closes.

import { dialog } from "./dialog.js";
import { h } from "./dom.js";
import { field } from "./fields.js";
import { t } from "./language.js";

const STORED_AS = "learnd-key";
let asking = null;

export const currentKey = () => sessionStorage.getItem(STORED_AS);

/** Whether a key other than `refused` is now at hand. Requests that were refused together share one question. */
export async function askForKey(refused) {
  if (currentKey() !== refused) return true;
  asking ??= ask(refused !== null).finally(() => (asking = null));
  return asking;
}

function ask(wasWrong) {
  const input = h("input", { type: "password", required: true, pattern: "[ -~]+", autocomplete: "off" });
  const hint = t("It is the value of LEARND_API_KEY. This tab keeps it until it closes.");
  return dialog(
    t("This service needs its key"),
    t("Continue"),
    () => sessionStorage.setItem(STORED_AS, input.value.trim()),
    field({ label: t("Key"), hint, control: input }),
    wasWrong && h("p.fault", { role: "alert" }, t("That key was not accepted.")),
  );
}

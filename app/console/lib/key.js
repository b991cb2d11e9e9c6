// The service's key: asked for after a 401, and kept until the tab closes.

import { h, submitButton } from "./dom.js";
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
  const form = h(
    "form.stack",
    h("h2", { id: "key-title" }, t("This service needs its key")),
    field({ label: t("Key"), hint, control: input }),
    wasWrong && h("p.fault", { role: "alert" }, t("That key was not accepted.")),
    h("div.actions", submitButton(t("Continue"))),
  );
  const dialog = h("dialog", { "aria-labelledby": "key-title" }, form);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    sessionStorage.setItem(STORED_AS, input.value.trim());
    dialog.close("given");
  });
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "given");
    }),
  );
}

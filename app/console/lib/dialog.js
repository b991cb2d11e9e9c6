// Asks a question over the page.

import { button, h, newId, submitButton } from "./dom.js";
import { form } from "./faults.js";
import { t } from "./language.js";

/** Whether the user pressed `verb`, and `work(form)` went through. It stays open on a refusal, or on `false`. */
export function dialog(title, verb, work, ...children) {
  const id = newId();
  const submit = async (fields) => (await work(fields)) !== false && element.close("done");
  const cancel = button(t("Cancel"), () => element.close());
  const content = form(submit, h("h2", { id }, title), children, h("div.actions", cancel, submitButton(verb)));
  const element = h("dialog", { "aria-labelledby": id }, content);
  document.body.append(element);
  element.showModal();
  return new Promise((resolve) =>
    element.addEventListener("close", () => {
      element.remove();
      resolve(element.returnValue === "done");
    }),
  );
}

/** Shows a result that needs no answer. */
export function notice(title, ...children) {
  const id = newId();
  const close = button(t("Close"), () => element.close());
  const content = h(
    "div.stack",
    h("h2", { id, tabindex: -1, autofocus: true }, title),
    children,
    h("div.actions", close),
  );
  const element = h("dialog.notice", { "aria-labelledby": id, onclose: () => element.remove() }, content);
  document.body.append(element);
  element.showModal();
}

export const confirmed = (question, verb, note) => dialog(question, verb, () => true, h("p", note));

// Takes files, dropped or chosen.

import { fill, h } from "../lib/dom.js";
import { t } from "../lib/language.js";
import { showProgressIn } from "../lib/transfer.js";

/** Calls `take` with the file, or if it takes `several`, with all of them. A file that is not taken is named. */
export function dropZone(title, note, take, { several = false } = {}) {
  const input = h("input.unseen", { type: "file", multiple: several });
  const zone = h("label.drop", input, h("strong", title), h("span.note", note));
  const [status, declined] = [h("div"), h("p.fault", { role: "alert" })];
  const receive = (files) => {
    const taken = several ? files : files.slice(0, zone.closest("[aria-busy]") ? 0 : 1);
    const names = files.slice(taken.length).map(({ name }) => name);
    fill(declined, names.length > 0 && t("One file at a time. Not taken: {names}", { names: names.join(", ") }));
    for (const file of taken) showProgressIn(status, file);
    if (taken.length) take(...taken);
  };
  input.addEventListener("change", () => {
    receive([...input.files]);
    input.value = ""; // So that the same file can be chosen again.
  });
  zone.addEventListener("dragover", () => zone.classList.add("over"));
  zone.addEventListener("dragleave", () => zone.classList.remove("over"));
  zone.addEventListener("drop", ({ dataTransfer }) => {
    zone.classList.remove("over");
    receive([...dataTransfer.files]);
  });
  return h("div.stack.dropping", zone, status, declined);
}

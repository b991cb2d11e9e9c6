// Takes a file, dropped or chosen.

import { h } from "../lib/dom.js";

export function dropZone(title, note, take) {
  const input = h("input.unseen", { type: "file" });
  const zone = h("label.drop", input, h("strong", title), h("span.note", note));
  input.addEventListener("change", () => {
    const [file] = input.files;
    input.value = ""; // So that the same file can be chosen again.
    if (file) take(file);
  });
  zone.addEventListener("dragover", () => zone.classList.add("over"));
  zone.addEventListener("dragleave", () => zone.classList.remove("over"));
  zone.addEventListener("drop", ({ dataTransfer }) => {
    zone.classList.remove("over");
    if (dataTransfer.files.length) take(dataTransfer.files[0]);
  });
  return zone;
}

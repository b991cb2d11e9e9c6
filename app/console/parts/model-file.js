// Exports a model as a file, and imports one.

import { act, path, request } from "../lib/api.js";
import { dialog } from "../lib/dialog.js";
import { button, download, h } from "../lib/dom.js";
import { attempt } from "../lib/faults.js";
import { nameOf } from "../lib/format.js";
import { t } from "../lib/language.js";
import { go } from "../lib/router.js";
import { dropZone } from "./drop-zone.js";
import { freeName } from "./naming.js";

export function exportButton(model) {
  const saveAs = `${nameOf(model)}.learnd`;
  const save = async () => {
    const reply = await request("GET", path`models/${model.id}/export`, { saveAs, shown: true });
    download(await reply.blob(), saveAs);
  };
  const note = t("Another learnd can import the file. It can hold training rows, so share it as you would the data.");
  return button(t("Export"), () => dialog(t("Export {name}", { name: saveAs }), t("Export"), save, h("p", note)));
}

/** A model is named after its file, unless that is named after an id. */
async function nameFor(file) {
  const stem = file.name.replace(/\.learnd$/, "").trim();
  return !stem || /^model_[0-9a-f]{16}/.test(stem) ? undefined : freeName("models", stem);
}

export function importZone() {
  const restore = async (file) => {
    const model = await act("POST", "models/import", { file, query: { name: await nameFor(file) } });
    go(element, "models", model.id);
  };
  const note = t("A .learnd file that was exported here or from another learnd.");
  const zone = dropZone(t("Drop a file here, or choose one"), note, (file) => attempt(element, () => restore(file)));
  const element = h("form.stack", zone);
  return element;
}

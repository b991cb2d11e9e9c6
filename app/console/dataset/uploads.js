// Uploads files, one after another. One that is refused stays on the page, with the options that may make it readable.

import { fill, h, submitButton } from "../lib/dom.js";
import { attempt, form } from "../lib/faults.js";
import { bodyOf, textField } from "../lib/fields.js";
import { sizeOf } from "../lib/format.js";
import { t } from "../lib/language.js";
import { go, link } from "../lib/router.js";
import { showProgressIn } from "../lib/transfer.js";
import { dropZone } from "../parts/drop-zone.js";
import { freeName } from "../parts/naming.js";
import { readingFields } from "../parts/reading.js";
import { upload } from "./recipe.js";

function entryFor(file, done) {
  const status = h("div");
  const name = textField({ at: ["name"], label: t("Name"), value: file.name.replace(/\.\w+$/, "").trim() });
  const again = h("div.actions", submitButton(t("Read it again")));
  const options = h("div.stack", { hidden: true }, h("div.fields.short", readingFields({}), name), again);
  const read = async () => {
    const body = bodyOf(element);
    fill(status);
    try {
      const dataset = await upload(file, { ...body, name: body.name && (await freeName("datasets", body.name)) });
      const title = h("a", { href: link("data", dataset.id) }, dataset.name ?? file.name);
      fill(element, h("p", { role: "status" }, h("strong", title), " ", h("span.note", sizeOf(dataset))));
      done(dataset);
    } catch (error) {
      options.hidden = false;
      throw error;
    }
  };
  const element = form(read, h("h2", file.name), status, options);
  element.classList.add("card");
  fill(status, h("p.note", t("Waiting for its turn.")));
  showProgressIn(status, file);
  return { element, start: () => attempt(element, read) };
}

/** A file that comes alone opens when it has been read. Of several, each is listed, and `added` is called. */
export function uploadZone(added) {
  const entries = h("div.stack");
  let queue = Promise.resolve();
  let waiting = 0;
  const done = (dataset) => (entries.children.length === 1 ? go(entries, "data", dataset.id) : added());
  const take = (...files) => {
    if (!waiting) fill(entries);
    for (const { element, start } of files.map((file) => entryFor(file, done))) {
      entries.append(element);
      waiting++;
      queue = queue.then(start).finally(() => waiting--);
    }
  };
  const note = t("CSV, Excel, Parquet or JSON, in UTF-8 or GBK");
  return [dropZone(t("Drop a file here, or choose one"), note, take, { several: true }), entries];
}

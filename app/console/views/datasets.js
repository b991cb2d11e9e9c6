// The first page: upload a file, or open a dataset.

import { workedExamples } from "../examples/card.js";
import { get } from "../lib/api.js";
import { card, fill, h, heading, submitButton } from "../lib/dom.js";
import { attempt, form } from "../lib/faults.js";
import { bodyOf } from "../lib/fields.js";
import { moment, nameOf, sizeOf } from "../lib/format.js";
import { t } from "../lib/language.js";
import { go, link } from "../lib/router.js";
import { dropZone } from "../parts/drop-zone.js";
import { pagedList } from "../parts/paged.js";
import { upload, uploadFields } from "../parts/reading.js";

function uploadForm() {
  let chosen;
  const options = h("div.stack", { hidden: true });
  const read = async () => {
    try {
      go(element, "data", (await upload(chosen, bodyOf(element))).id);
    } catch (error) {
      options.hidden = false; // Other options may make the file readable.
      throw error;
    }
  };
  const take = (file) =>
    attempt(element, () => {
      chosen = file;
      const name = file.name.replace(/\.\w+$/, "") || undefined;
      fill(options, h("h2", file.name), uploadFields({ name }), h("div.actions", submitButton(t("Read it again"))));
      return read();
    });
  const zone = dropZone(t("Drop a file here, or choose one"), t("CSV, Excel, Parquet or JSON, in UTF-8 or GBK"), take);
  const element = form(read, zone, options);
  return element;
}

function builtInTile(dataset) {
  const about = {
    iris: t("Three species of flower"),
    wine: t("Three wines, by their chemistry"),
    breast_cancer: t("Benign or malignant tumours"),
    digits: t("Small pictures of handwritten digits"),
    diabetes: t("A disease's progress, as a number"),
  };
  return h(
    "a.tile",
    { href: link("data", dataset.id) },
    h("strong", dataset.name),
    h("span", about[dataset.name]),
    h("span.note", sizeOf(dataset)),
  );
}

export async function datasetsView(open) {
  const [own, builtIn] = await Promise.all([open("datasets"), get("datasets", { builtin: true })]);
  const row = (each) => [h("a", { href: link("data", each.id) }, nameOf(each)), sizeOf(each), moment(each.created_at)];
  const examples = workedExamples();
  return [
    heading(t("From a table to a model"), t("Upload, train, predict."), examples.shortcut),
    uploadForm(),
    card(t("Or start from a built-in dataset"), h("div.tiles", builtIn.items.map(builtInTile))),
    own.total > 0 &&
      card(t("Your datasets"), pagedList({ route: "datasets", headers: [t("Name"), t("Size"), t("Created")], row })),
    examples.element,
  ];
}

// The first page: upload a file, or open a dataset.

import { uploadZone } from "../dataset/uploads.js";
import { workedExamples } from "../examples/card.js";
import { get } from "../lib/api.js";
import { card, h, heading } from "../lib/dom.js";
import { moment, nameOf, sizeOf } from "../lib/format.js";
import { t } from "../lib/language.js";
import { link } from "../lib/router.js";
import { pagedList } from "../parts/paged.js";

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
  const [own, builtIn] = await Promise.all([open("datasets", { limit: 10 }), get("datasets", { builtin: true })]);
  const row = (each) => [h("a", { href: link("data", each.id) }, nameOf(each)), sizeOf(each), moment(each.created_at)];
  const list = pagedList({ route: "datasets", headers: [t("Name"), t("Size"), t("Created")], row });
  const yours = card(t("Your datasets"), list);
  yours.hidden = own.total === 0;
  const added = () => {
    yours.hidden = false;
    list.show();
  };
  const examples = workedExamples();
  return [
    heading(t("From a table to a model"), t("Upload, train, predict."), examples.shortcut),
    uploadZone(added),
    yours,
    card(t("Or start from a built-in dataset"), h("div.tiles", builtIn.items.map(builtInTile))),
    examples.element,
  ];
}

// A model's results: every row, rule or offer, a page at a time or as a download.

import { get, path } from "../lib/api.js";
import { card, fill, h } from "../lib/dom.js";
import { later } from "../lib/faults.js";
import { choiceField, field, textField } from "../lib/fields.js";
import { cell, nameOf, number, percent } from "../lib/format.js";
import { t } from "../lib/language.js";
import { downloadButton } from "./download-button.js";
import { pagedRows } from "./paged.js";

const column = (name, label, format = cell) => ({ name, label, format });
const together = (items) => h("span.wrapped", items.join(" + "));
const yesOrNo = (value) => (value === null ? cell(value) : value ? t("yes") : t("no"));
const rowNumber = () => column("row", t("Row, from 0"));

/** The columns among `names` that start with `prefix`, labelled from the rest of their name. */
const series = (names, prefix, label, format) =>
  names.filter((name) => name.startsWith(prefix)).map((name) => column(name, label(name.slice(prefix.length)), format));

const predictionColumns = (format) => [
  rowNumber(),
  column("split", t("Tested"), (split) => yesOrNo(split === "test")),
  column("actual", t("Actual"), format),
  column("prediction", t("Predicted"), format),
];

const heldOut = () => ({ label: t("The tested rows"), where: "split:test" });

/**
 * For each family: a title, the end of the download's name, and the lists to choose from, each a label with its query,
 * and perhaps a `filter` on one field. `columns(names)` are shown first. Any others, such as the rows' own, follow.
 */
const kinds = {
  classifier: () => ({
    title: t("Row by row"),
    file: "predictions",
    lists: [{ label: t("All rows") }, heldOut(), { label: t("The mistakes"), where: "correct:false" }],
    columns: (names) => [
      ...predictionColumns(cell),
      column("correct", t("Correct"), yesOrNo),
      ...series(names, "probability_", (label) => `P(${label})`, percent),
    ],
  }),
  regressor: () => ({
    title: t("Row by row"),
    file: "predictions",
    lists: [{ label: t("All rows") }, heldOut()],
    columns: () => [...predictionColumns(number), column("error", t("Error"), number)],
  }),
  clusterer: ({ profiles }) => ({
    title: t("Each row's cluster"),
    file: "clusters",
    lists: [
      { label: t("All rows") },
      ...profiles.map(({ cluster }) => ({ label: t("Cluster {cluster}", { cluster }), where: `cluster:${cluster}` })),
    ],
    columns: () => [rowNumber(), column("cluster", t("Cluster"), (cluster) => cluster ?? t("noise"))],
  }),
  reducer: () => ({
    title: t("Each row's coordinates"),
    file: "coordinates",
    lists: [{ label: t("All rows") }],
    columns: (names) => [rowNumber(), ...series(names, "coordinate_", (axis) => t("Axis {axis}", { axis }), number)],
  }),
  detector: () => ({
    title: t("Strangest rows"),
    file: "anomalies",
    lists: [
      { label: t("All rows"), sort: "-score" },
      { label: t("The anomalies"), sort: "-score", where: "anomaly:true" },
    ],
    columns: () => [rowNumber(), column("score", t("Score"), number), column("anomaly", t("Anomaly"), yesOrNo)],
  }),
  ruleset: ({ top_items: commonest }) => ({
    title: t("Rules"),
    file: "rules",
    lists: [
      {
        label: t("Rules"),
        filter: {
          name: "consequent",
          label: t("Only rules that lead to"),
          suggestions: commonest.map(({ item }) => item),
        },
      },
      { label: t("Itemsets"), of: "itemsets" },
    ],
    columns: () => [
      column("antecedent", t("If"), together),
      column("consequent", t("Then"), together),
      column("items", t("Items"), together),
      column("support", t("Support"), percent),
      column("confidence", t("Confidence"), percent),
      column("lift", t("Lift"), number),
      column("count", t("Baskets"), number),
    ],
  }),
  recommender: (_, first) => ({
    title: t("Offers"),
    file: "offers",
    lists: [
      first?.user !== undefined && { label: t("For each user"), of: "users" },
      { label: t("With each item"), of: "similar" },
      { label: t("Popular items"), of: "items" },
    ].filter(Boolean),
    columns: () => [
      column("user", t("User")),
      column("item", t("Item")),
      column("offer", t("Offer")),
      column("rank", t("Rank")),
      column("score", t("Score"), number),
      column("count", t("Users"), number),
      column("share", t("Share"), percent),
    ],
  }),
};

async function browser(model, route) {
  const firstRow = async (of) => (await get(route, { of, wide: true, limit: 1 })).items[0];
  const { file, lists, columns } = kinds[model.family](model.summary, await firstRow());
  const [place, filterPlace] = [h("div"), h("div.within")];
  const search = field({ label: t("Containing"), control: h("input", { type: "search" }) });
  const typedIn = (part) => part.querySelector("input")?.value.trim() || undefined;
  let [list, rows] = [];

  function query() {
    const value = typedIn(filterPlace);
    return { of: list.of, where: value ? `${list.filter.name}:${value}` : list.where, search: typedIn(search) };
  }
  async function table(wanted) {
    const names = Object.keys((await firstRow(wanted.of)) ?? {});
    if (wanted !== list) return null;
    const known = columns(names).filter(({ name }) => names.includes(name));
    const others = names.filter((name) => !known.some((each) => each.name === name));
    rows = pagedRows({ route, query: { ...query(), sort: list.sort, wide: true }, columns: [...known, ...others] });
    return rows;
  }
  function show(chosen) {
    [list, rows] = [chosen, undefined];
    fill(filterPlace, list.filter && textField(list.filter));
    fill(
      place,
      later(() => table(chosen)),
    );
  }

  show(lists[0]);
  for (const part of [search, filterPlace]) part.addEventListener("input", () => rows?.show(query()));
  const choices = lists.map((each) => [each, each.label]);
  const download = downloadButton(t("Download as CSV"), route, `${nameOf(model)}-${file}.csv`, {
    query: () => ({ ...query(), sort: list.sort }),
  });
  const chooser = lists.length > 1 && choiceField({ label: t("Show"), choices, onchange: show });
  return h("div.stack", h("div.inline.filters", chooser, search, filterPlace, download), place);
}

export const resultsCard = (model) =>
  model.family in kinds &&
  card(
    kinds[model.family](model.summary).title,
    later(() => browser(model, path`models/${model.id}/results`)),
  );

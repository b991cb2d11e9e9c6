// The weights of a linear model or a projection, a page at a time.

import { h, table } from "../lib/dom.js";
import { cell, number } from "../lib/format.js";
import { sentences, t } from "../lib/language.js";
import { listing } from "./listing.js";
import { featureNames } from "./model-datasets.js";

const PAGE = 15;
const FIRST_OF_A_COLUMN = 10;
const MOST_COMPONENTS = 30;

const weightTable = (headers, rows, last = []) =>
  listing(rows, (page) => table([t("Column"), ...headers], [...page.map(asCells), ...last]), {
    size: PAGE,
    search: [t("Find a column"), ([name]) => name],
  });

const asCells = ([name, ...weights]) => [name, ...weights.map(number)];

/** The column that a weight like `tenure`, `Contract=Two year`, `note:free` or `day.month` belongs to. */
function columnOf(name, columns) {
  const ends = [...name.matchAll(/[=:.]|$/g)].map(({ index }) => name.slice(0, index));
  return ends.findLast((each) => columns.has(each));
}

/**
 * The most important columns first: a weight's size depends on its column's unit, so it only orders that column's own.
 * A column with thousands of words gives way to the others after its first few.
 */
function byImportance(rows, model) {
  const columns = new Set(featureNames(model));
  const importances = new Map(Object.entries(model.summary.importances ?? {}));
  const size = ([, ...weights]) => Math.max(...weights.map(Math.abs));
  const groups = Map.groupBy(
    rows.toSorted((one, other) => size(other) - size(one)),
    ([name]) => columnOf(name, columns),
  );
  const ordered = [...groups].sort(([one], [other]) => (importances.get(other) ?? 0) - (importances.get(one) ?? 0));
  return [
    ...ordered.flatMap(([, own]) => own.slice(0, FIRST_OF_A_COLUMN)),
    ...ordered.flatMap(([, own]) => own.slice(FIRST_OF_A_COLUMN)),
  ];
}

/** One column of weights for a regressor; else one for each class, for the last of two, or for each pair. */
export function coefficients(model) {
  const { coefficients: weights, intercept, pairs } = model.summary;
  const sets = [weights].flat();
  const towards = model.classes?.slice(-sets.length).map((label) => t("Towards {label}", { label: cell(label) }));
  const headers = pairs?.map((pair) => pair.join(" / ")) ?? towards ?? [t("Weight")];
  const rows = Object.keys(sets[0] ?? {}).map((name) => [name, ...sets.map((set) => set[name] ?? 0)]);
  const last = [h("em", t("intercept")), ...[intercept].flat().map(number)];
  const isLong = rows.length > PAGE;
  const note = sentences(
    t("Each is for one unit of its column, so a small one can matter much."),
    isLong && t("The most important columns come first."),
  );
  return [h("p.note", note), weightTable(headers, isLong ? byImportance(rows, model) : rows, [last])];
}

export function loadings({ components, columns }, names) {
  const shown = components.slice(0, MOST_COMPONENTS);
  const rows = columns.map((column, index) => [column, ...shown.map((weights) => weights[index])]);
  return weightTable(names.slice(0, shown.length), rows);
}

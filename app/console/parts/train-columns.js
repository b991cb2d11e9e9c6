// The fields of a training request that name columns.

import { fill, h } from "../lib/dom.js";
import { asChoices, choiceField, field, textField, valueField } from "../lib/fields.js";
import { t } from "../lib/language.js";
import { shareLabels } from "../lib/message.js";

const USER_NAMES = /user|customer|client|member|用户|客户|顾客|会员/i;
const ITEM_NAMES = /item|product|movie|book|song|sku|物品|商品|产品|电影/i;
const RATING_NAMES = /rating|stars|评分/i;

export const optional = (names) => [[undefined, "–"], ...asChoices(names)];

export const columnNames = ({ columns }) => columns.map(({ name }) => name);

/** The last column that could be one. */
function likelyTarget({ columns }, family) {
  const types = family === "regressor" ? ["number"] : ["number", "category", "boolean"];
  return (columns.findLast(({ type }) => types.includes(type)) ?? columns.at(-1)).name;
}

/** `left` is the set of columns that the user has unticked, which outlives this field. */
function columnsField(names, left) {
  const box = (name) => {
    const onchange = ({ target }) => (target.checked ? left.delete(name) : left.add(name));
    return h("label", h("input", { type: "checkbox", checked: !left.has(name), onchange }), name);
  };
  const read = () => (names.some((name) => left.has(name)) ? names.filter((name) => left.has(name)) : undefined);
  const hint = t("Identifiers and constant columns are left out in any case.");
  return field({ at: ["exclude"], label: t("Learn from"), hint, control: h("fieldset.ticks", names.map(box)), read });
}

/** Without the columns' `names`, they are typed. */
export function basketFields(names) {
  const column = (key, label) => {
    const about = { at: [key], label, hint: t("Only for a table with a row per item.") };
    return names ? choiceField({ ...about, choices: optional(names) }) : textField(about);
  };
  return [column("basket", t("Basket column")), column("item", t("Item column"))];
}

function targetFields(dataset, family, left) {
  const [names, columns] = [columnNames(dataset), h("div")];
  const others = (target) => names.filter((name) => name !== target);
  const onchange = (target) => fill(columns, columnsField(others(target), left));
  const value = likelyTarget(dataset, family.name);
  onchange(value);
  const about = { at: ["target"], label: t("Column to predict"), choices: asChoices(names), value, onchange };
  return [h("div.fields", choiceField(about)), columns];
}

/** Who had what. A table of baskets needs none of them, and has its columns ticked instead. */
function historyFields(dataset, left) {
  const [names, details, columns] = [columnNames(dataset), h("div.within"), h("div")];
  const column = (key, label, value, more) =>
    choiceField({ at: [key], label, choices: optional(names), value, ...more });
  const first = (test) => dataset.columns.find(test)?.name;
  const user = first(({ name }) => USER_NAMES.test(name));
  const item = first(({ name, type }) => name !== user && type !== "items" && ITEM_NAMES.test(name));
  const rating = first(({ name, type }) => type === "number" && RATING_NAMES.test(name));
  const time = first(({ type }) => type === "datetime");
  const onchange = (chosen) => {
    fill(columns, chosen === undefined && columnsField(names, left));
    fill(
      details,
      chosen !== undefined && [
        column("rating", t("Rating column"), rating),
        valueField({ at: ["min_rating"], label: t("Lowest rating that means liked"), placeholder: t("automatic") }),
        column("time", t("Time column"), time),
      ],
    );
  };
  onchange(item);
  const hint = t("Only for a table with a row per item.");
  const who = column("user", t("User column"), item && user, { hint });
  return [h("div.fields", who, column("item", t("Item column"), item, { hint, onchange }), details), columns];
}

export function columnFields(dataset, family, left) {
  if (family.has_target) return targetFields(dataset, family, left);
  if (family.options.includes("user")) return historyFields(dataset, left);
  const names = columnNames(dataset);
  return [columnsField(names, left), family.options.includes("basket") && h("div.fields", basketFields(names))];
}

shareLabels(() => [columnsField([], new Set()), basketFields([])]);

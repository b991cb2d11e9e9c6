// A dataset's columns, each with the fields that change its type.

import { h, table } from "../lib/dom.js";
import { choiceField, tickField } from "../lib/fields.js";
import { cell, number } from "../lib/format.js";
import { t } from "../lib/language.js";
import { keepsText, orderName, typeNames } from "./steps.js";

/** `asRead` is the column before any cast. Only one that was left as text still has its order of day and month open. */
function typeFields({ name, type }, asRead, cast) {
  const choices = Object.entries(typeNames()).map(([each, label]) => [{ type: each }, label]);
  if (keepsText(asRead.type)) {
    const orders = [true, false].map((day_first) => [{ type: "datetime", day_first }, orderName(day_first)]);
    choices.splice(1 + choices.findIndex(([each]) => each.type === "datetime"), 0, ...orders);
  }
  const present = choices.findLast(([each]) => each.type === type && [undefined, cast?.day_first].includes(each.day_first));
  present[0] = undefined;
  const misfits = tickField({ at: ["misfits", name], label: t("Blank what does not fit") });
  misfits.querySelector("input").ariaLabel = t("Blank what does not fit {column}", { column: name });
  const onchange = (chosen) => (misfits.hidden = !chosen || keepsText(chosen.type));
  onchange();
  const label = t("Type of {column}", { column: name });
  return [choiceField({ at: ["types", name], column: name, label, choices, onchange }), misfits];
}

function valuesOf({ top, min, max, mean }) {
  if (top) return top.slice(0, 4).map(({ value, count }) => h("span.chip", cell(value), h("small", number(count))));
  if (typeof min === "number") return t("{min} to {max}, mean {mean}", { min, max, mean: number(mean) });
  return min != null && `${min} – ${max}`;
}

export function columnTable(columns, { reading, steps }) {
  const asRead = new Map(reading.columns.map((each) => [each.name, each]));
  const castOf = (name) => steps.find(({ op, column }) => op === "cast" && column === name);
  const row = (each) => [
    h("strong.name", each.name),
    typeFields(each, asRead.get(each.name), castOf(each.name)),
    number(each.missing),
    number(each.distinct),
    valuesOf(each),
  ];
  return table([t("Column"), t("Type"), t("Missing"), t("Distinct"), t("Values")], columns.map(row));
}

/** The casts that the fields of `columnTable` ask for. */
export function castsOf({ types = {}, misfits = {} }, { options, reading }) {
  // A point is also what a file reports when nothing in it shows its mark.
  const decimal = options.decimal ?? (reading.read_as?.decimal === "," ? "," : undefined);
  return Object.entries(types).map(([column, chosen]) => ({
    op: "cast",
    column,
    ...chosen,
    decimal: chosen.type === "number" ? decimal : undefined,
    misfits: misfits[column] && !keepsText(chosen.type) ? "missing" : undefined,
  }));
}

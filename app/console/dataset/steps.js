// The steps of `derive` that correct a dataset: what they touch, and what they are called.

import { rowCount } from "../lib/format.js";
import { t } from "../lib/language.js";

/** Whether a column of this type holds its cells as they were written. */
export const keepsText = (type) => ["category", "text", "items"].includes(type);

export const typeNames = () => ({
  number: t("number"),
  category: t("category"),
  boolean: t("true or false"),
  text: t("text"),
  datetime: t("date"),
  time: t("time of day"),
  items: t("items"),
});

export const orderName = (dayFirst) => (dayFirst ? t("date, day first") : t("date, month first"));

export const columnsOf = ({ column, columns = [] }) => (column === undefined ? columns : [column]);

export const renamed = (step, newName) => ({
  ...step,
  column: step.column && newName(step.column),
  columns: step.columns?.map(newName),
});

export function stepName({ op, column, columns, type, day_first, misfits, rows, values }) {
  if (op === "drop_rows") return t("{rows} dropped", { rows: rowCount(rows.length) });
  if (op === "drop_duplicates") return t("Repeated rows dropped");
  if (op === "drop_missing") return t("Rows without {column} dropped", { column: columns[0] });
  if (op === "recode") {
    const [[old, value]] = Object.entries(values);
    return t("{column}: {old} → {value}", { column, old, value: value ?? t("missing") });
  }
  const about = { column, type: day_first === undefined ? typeNames()[type] : orderName(day_first) };
  return misfits ? t("{column}: {type}, the rest blank", about) : t("{column}: {type}", about);
}

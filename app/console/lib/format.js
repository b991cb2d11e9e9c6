// Figures and cells as text.

import { isChinese, t } from "./language.js";

const NOTHING = "–";

/** Four significant digits, or every digit before the point. */
export function number(value) {
  if (value == null) return NOTHING;
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-4 || size >= 1e15)) return value.toExponential(2);
  return (value + 0).toLocaleString(
    "en",
    size >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 },
  );
}

/** A fraction cut to six significant digits, as a number. Any other value stays as it is. */
export const shortened = (value) =>
  typeof value === "number" && value % 1 && Math.abs(value) < 1e6 ? Number(value.toPrecision(6)) : value;

export const percent = (share) => (share == null ? NOTHING : `${(share * 100).toFixed(1)}%`);

/** A value of the user's own, in full. */
export const cell = (value) => (value == null ? NOTHING : Array.isArray(value) ? value.join(", ") : String(value));

export const moment = (text) =>
  new Date(text).toLocaleString(isChinese() ? "zh-CN" : "en-GB", { dateStyle: "medium", timeStyle: "short" });

export const nameOf = (object) => object.name ?? object.id;

export const isBuiltIn = (dataset) => dataset.id.startsWith("builtin_");

export const rowCount = (count) => (count === 1 ? t("1 row") : t("{count} rows", { count: number(count) }));

const columnCount = (count) => (count === 1 ? t("1 column") : t("{count} columns", { count: number(count) }));

export const sizeOf = ({ n_rows, columns }) => `${rowCount(n_rows)} × ${columnCount(columns.length)}`;

export const firstOf = (shown, total) =>
  total > shown && t("The first {shown} of {total}.", { shown: number(shown), total: number(total) });

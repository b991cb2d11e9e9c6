// How a file is read: what the service found, and the options that change it.

import { choiceField, textField } from "../lib/fields.js";
import { halfWidth } from "../lib/json.js";
import { t } from "../lib/language.js";
import { shareLabels } from "../lib/message.js";

const yesOrNo = (value) => (value ? t("yes") : t("no"));
const withCommas = (text) => text.replaceAll("，", ",");
const markName = (mark) =>
  ({ ",": t("comma"), ".": t("point"), ";": t("semicolon"), "\t": t("tab"), " ": t("spaces") })[mark] ?? mark;

export function readingFacts(readAs) {
  const pairs = [
    [t("Format"), readAs.format],
    [t("Encoding"), readAs.encoding],
    [t("Separator"), markName(readAs.delimiter)],
    [t("Decimal mark"), markName(readAs.decimal)],
    [t("First row is a header"), readAs.header === null ? null : yesOrNo(readAs.header)],
    [t("Sheet"), readAs.sheet],
    [t("Header line"), readAs.header_line ?? null],
    [t("Last line"), readAs.last_line ?? null],
    [t("Rows skipped"), readAs.skipped_rows],
  ];
  return pairs.filter(([, value]) => value !== null && value !== 0);
}

export function readingFields(options) {
  const about = (name, label) => ({ at: [name], label, value: options[name] });
  const text = (name, label, suggestions, convert) =>
    textField({ ...about(name, label), suggestions, convert, placeholder: t("automatic") });
  const choice = (name, label, ...choices) =>
    choiceField({ ...about(name, label), choices: [[undefined, t("automatic")], ...choices] });
  return [
    text("encoding", t("Encoding"), ["utf-8", "gbk", "big5", "shift_jis", "utf-16", "cp1252"]),
    text("delimiter", t("Separator"), [",", ";", "|", "tab", "whitespace", "none"]),
    choice("decimal", t("Decimal mark"), [".", "1.5"], [",", "1,5"]),
    choice("header", t("First row is a header"), [true, yesOrNo(true)], [false, yesOrNo(false)]),
    text("header_line", t("Header line"), [], halfWidth),
    text("last_line", t("Last line"), [], halfWidth),
    choiceField({
      ...about("keep_all_rows", t("Totals, units and footers")),
      choices: [
        [undefined, t("leave out")],
        [true, t("keep")],
      ],
    }),
    text("missing", t("Codes for a missing value"), ["none"], halfWidth),
    choice("day_first", t("01/02/2024 means"), [true, t("1 February")], [false, t("2 January")]),
    choiceField({
      ...about("layout", t("Each line is")),
      choices: [
        [undefined, t("a row")],
        ["baskets", t("a basket")],
      ],
    }),
    text("sheet", t("Sheet")),
    textField({ ...about("columns", t("Column names")), placeholder: "a,b,c", convert: withCommas }),
  ];
}

shareLabels(() => readingFields({}));

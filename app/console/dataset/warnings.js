// A dataset's warnings, each with a way to the field that answers it.

import { button } from "../lib/dom.js";
import { warningList } from "../lib/faults.js";
import { placesIn, reveal } from "../lib/fields.js";
import { t } from "../lib/language.js";
import { subjectOf } from "../lib/message.js";
import { columnsOf } from "./steps.js";

/** By a warning's code, the start of its field's `at`. Any other that names a column is answered by that one's type. */
const FIELDS = {
  ambiguous_numbers: "decimal",
  decimal_mark: "decimal",
  delimiter_guessed: "delimiter",
  encoding_guessed: "encoding",
  footer_rows: "keep_all_rows",
  header_guessed: "header",
  joined_header: "header_line",
  missing_code: "missing",
  other_sheets: "sheet",
  repeated_header: "keep_all_rows",
  rows_of_gaps: "drop_missing",
  similar_categories: "recode",
  skipped_rows: "header_line",
  totals_row: "keep_all_rows",
  units_row: "keep_all_rows",
};

/** A derived dataset has no warnings about its file. These are the reading's, less those that a step has answered. */
function unanswered({ reading, steps }) {
  const touched = new Set(steps.flatMap(columnsOf));
  const dropsRows = steps.some(({ op }) => op.startsWith("drop_"));
  const isAboutRows = ({ code }) => code === "totals_row" || code === "rows_of_gaps";
  return reading.warnings.filter((each) => !touched.has(subjectOf(each.detail)) && !(dropsRows && isAboutRows(each)));
}

/** The page has a type and a tick where the API has a cast step. */
function inPageTerms(warning) {
  const advice = t("Correct those cells, or choose its type and tick “Blank what does not fit”.");
  return { ...warning, detail: warning.detail.replace(/[^.。\s][^.。]*misfits[^.。]*[.。]$/, advice) };
}

function showLastRow(root) {
  const jump = root.querySelector(".jump");
  jump.value = jump.max;
  jump.dispatchEvent(new Event("input"));
  reveal(jump);
}

/** What leads to the warning's remedy, if the page has one. */
function wayFor({ code, detail }, root) {
  if (code === "totals_row" && !detail.includes("keep_all_rows")) return () => showLastRow(root); // It was kept.
  const fits = ({ at, column }) => (FIELDS[code] ? at[0] === FIELDS[code] : column && column === subjectOf(detail));
  const place = placesIn(root).find(fits);
  return place && (() => reveal(place.control));
}

/** `root` holds the fields. */
export function datasetWarnings(dataset, recipe, root) {
  const warnings = [...(recipe.reading === dataset ? [] : unanswered(recipe)), ...dataset.warnings];
  const list = warningList(warnings.map(inPageTerms));
  warnings.forEach((warning, position) => {
    const way = wayFor(warning, root);
    if (way) list.children[position].append(button(t("Change this"), way, ".link"));
  });
  return list;
}

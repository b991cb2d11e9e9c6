// A dataset's rows, and the fields that drop or tidy them.

import { path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { asChoices, choiceField, field, textField, tickField } from "../lib/fields.js";
import { nameOf } from "../lib/format.js";
import { halfWidth } from "../lib/json.js";
import { t } from "../lib/language.js";
import { downloadButton } from "../parts/download-button.js";
import { pagedRows } from "../parts/paged.js";

function jumpField(rows, last) {
  const control = h("input.jump", { type: "number", min: 0, max: last, placeholder: `0 – ${last}` });
  control.setAttribute("form", "none"); // Enter is not to apply the corrections.
  control.addEventListener("input", () => {
    if (control.validity.valid) rows.show({ offset: Number(control.value), sort: undefined });
  });
  return field({ label: t("Go to row"), control });
}

/** `dropped` is the draft of the positions that are ticked. Rows count from 0, as they do in warnings. */
export function rowTable(dataset, names, dropped) {
  let position = "#";
  while (dataset.columns.some(({ name }) => name === position)) position += "#";
  const tick = (_, row) => {
    const at = row[position];
    const onchange = ({ target }) => {
      const others = (dropped.get() ?? []).filter((each) => each !== at);
      dropped.set(target.checked ? [...others, at] : others);
    };
    const label = t("Drop row {row}", { row: at });
    return h("input.dropped", { type: "checkbox", "aria-label": label, checked: dropped.get()?.includes(at), onchange });
  };
  const route = path`datasets/${dataset.id}/rows`;
  const columns = [{ label: t("Drop"), format: tick }, { name: position, label: t("Row") }, ...names];
  const rows = pagedRows({ route, query: { position }, columns });
  const save = downloadButton(t("Download as CSV"), route, `${nameOf(dataset)}.csv`);
  return [h("div.tools", jumpField(rows, dataset.n_rows - 1), save), rows];
}

export function tidyingFields(names) {
  const choices = [[undefined, "–"], ...asChoices(names)];
  return h(
    "details",
    h("summary", t("Tidy the rows")),
    h(
      "div.stack",
      h(
        "div.fields",
        choiceField({ at: ["recode"], label: t("Replace a value in"), choices }),
        textField({ at: ["replaced"], label: t("The value"), placeholder: t("missing") }),
        textField({ at: ["replacement"], label: t("Its replacement"), placeholder: t("missing") }),
      ),
      h("div.fields", choiceField({ at: ["drop_missing"], label: t("Drop the rows that lack"), choices })),
      tickField({ at: ["drop_duplicates"], label: t("Drop rows that repeat an earlier one") }),
    ),
  );
}

/** Text among numbers would make categories of them all. */
function asValueOf({ type }, text) {
  if (text === undefined) return null;
  if (type === "number" && Number.isFinite(Number(halfWidth(text)))) return Number(halfWidth(text));
  return type === "boolean" && /^(true|false)$/i.test(text) ? /true/i.test(text) : text;
}

/** The steps for the ticked rows and the tidying fields, around `casts`: a cast sees only the cells that are left. */
export function stepsAround(casts, { recode, replaced, replacement, ...drops }, dropped, columns) {
  const column = (replaced ?? replacement) && columns.find(({ name }) => name === recode);
  return [
    dropped?.length > 0 && { op: "drop_rows", rows: dropped.toSorted((one, other) => one - other) },
    column && { op: "recode", column: recode, values: { [replaced ?? ""]: asValueOf(column, replacement) } },
    ...casts,
    drops.drop_missing && { op: "drop_missing", columns: [drops.drop_missing] },
    drops.drop_duplicates && { op: "drop_duplicates" },
  ].filter(Boolean);
}

// One dataset: how it was read, its columns and first rows, and the means to correct it.

import { act, path } from "../lib/api.js";
import { card, facts, h, heading, submitButton, table } from "../lib/dom.js";
import { form, warningList } from "../lib/faults.js";
import { bodyOf, choiceField } from "../lib/fields.js";
import { cell, firstOf, nameOf, number, sizeOf } from "../lib/format.js";
import { t } from "../lib/language.js";
import { go, link } from "../lib/router.js";
import { deleteButton } from "../parts/delete-button.js";
import { renameButton } from "../parts/naming.js";
import { pagedRows } from "../parts/paged.js";
import { pictures } from "../parts/pictures.js";
import { discard, readingFacts, upload, uploadFields, uploads } from "../parts/reading.js";

const MOST_COLUMNS = 300;

function typeField(column) {
  const names = {
    number: t("number"),
    category: t("category"),
    boolean: t("true or false"),
    text: t("text"),
    datetime: t("date"),
    time: t("time of day"),
    items: t("items"),
  };
  const choices = Object.entries(names).map(([type, name]) => [type === column.type ? undefined : type, name]);
  const label = t("Type of {column}", { column: column.name });
  return choiceField({ at: ["retyped", column.name], column: column.name, label, choices });
}

function valuesOf({ top, min, max, mean }) {
  if (top) return top.slice(0, 4).map(({ value, count }) => h("span.chip", cell(value), h("small", number(count))));
  if (typeof min === "number") return t("{min} to {max}, mean {mean}", { min, max, mean: number(mean) });
  return min != null && `${min} – ${max}`;
}

function columnTable(columns) {
  const row = (each) => [
    h("strong", each.name),
    typeField(each),
    number(each.missing),
    number(each.distinct),
    valuesOf(each),
  ];
  return table([t("Column"), t("Type"), t("Missing"), t("Distinct"), t("Values")], columns.map(row));
}

async function readAgain(dataset, { retyped, ...options }) {
  const { file, options: before } = uploads.get(dataset.id);
  // Another separator or header gives other columns, to which the types chosen so far do not apply.
  const reshaped = ["encoding", "delimiter", "header", "layout", "sheet", "columns"].some(
    (n) => options[n] !== before[n],
  );
  const declared = Object.assign(Object.create(null), reshaped ? {} : uploads.get(dataset.id).declared, retyped);
  const types =
    Object.entries(declared)
      .map((pair) => pair.join(":"))
      .join(",") || undefined;
  const corrected = await upload(file, { ...options, types });
  uploads.get(corrected.id).declared = declared;
  await discard(dataset);
  return corrected;
}

async function convert(dataset, { retyped }) {
  if (!retyped) return dataset;
  const steps = Object.entries(retyped).map(([column, type]) => ({ op: "cast", column, type }));
  const name = isBuiltIn(dataset) ? undefined : (dataset.name ?? undefined);
  return act("POST", path`datasets/${dataset.id}/derive`, { body: { name, steps } });
}

const isBuiltIn = (dataset) => dataset.id.startsWith("builtin_");

function correctionForm(dataset, columns) {
  const sent = uploads.get(dataset.id);
  const correct = async (element) =>
    go(element, "data", (await (sent ? readAgain : convert)(dataset, bodyOf(element))).id);
  const options = sent
    ? h(
        "details",
        { open: dataset.warnings.length > 0 },
        h("summary", t("Read it differently")),
        uploadFields(sent.options),
      )
    : h("p.note", t("To change how it is read, upload the file again."));
  return form(
    correct,
    dataset.read_as && [facts(readingFacts(dataset.read_as)), options],
    columnTable(columns),
    h("p.note", firstOf(columns.length, dataset.columns.length)),
    h("div.actions", submitButton(t("Apply corrections"))),
  );
}

export async function datasetView(id, open) {
  const dataset = await open(path`datasets/${id}`);
  const columns = dataset.columns.slice(0, MOST_COLUMNS);
  return [
    heading(
      nameOf(dataset),
      sizeOf(dataset),
      !isBuiltIn(dataset) && [
        renameButton(dataset, "datasets"),
        deleteButton(dataset, path`datasets/${dataset.id}`, "data"),
      ],
      h("a.button.primary", { href: link("train", id) }, t("Train a model")),
    ),
    warningList(dataset.warnings),
    card(dataset.read_as ? t("How it was read") : t("Columns"), correctionForm(dataset, columns)),
    card(
      t("First rows"),
      pagedRows({ route: path`datasets/${dataset.id}/rows`, columns: columns.map(({ name }) => name) }),
    ),
    pictures(
      path`datasets/${dataset.id}`,
      columns.map(({ name }) => name),
    ),
  ];
}

// The datasets that a model came from, and those that it could be given.

import { get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { later, Refusal } from "../lib/faults.js";
import { choiceField } from "../lib/fields.js";
import { nameOf, rowCount } from "../lib/format.js";
import { t } from "../lib/language.js";
import { link } from "../lib/router.js";

/** The user's own, newest first, and then the built-in ones. */
export async function allDatasets() {
  const pages = await Promise.all([get("datasets", { limit: 10_000 }), get("datasets", { builtin: true })]);
  return pages.flatMap(({ items }) => items);
}

async function linkTo(id) {
  try {
    return h("a", { href: link("data", id) }, nameOf(await get(path`datasets/${id}`)));
  } catch (error) {
    if (error instanceof Refusal && error.code === "not_found") return t("a dataset that is no longer here");
    throw error;
  }
}

export function datasetLink({ dataset }) {
  const element = later(() => (dataset === null ? t("a table that was not kept") : linkTo(dataset)));
  element.className = "in-text";
  return element;
}

/** A choice among the datasets that have the `needed` columns. It starts at the newest that `model` has not seen. */
export async function datasetChoice(model, needed) {
  const hasAll = ({ columns }) => {
    const names = new Set(columns.map(({ name }) => name));
    return needed.every((name) => names.has(name));
  };
  const fitting = (await allDatasets()).filter(hasAll);
  const label = (each) => `${nameOf(each)} · ${rowCount(each.n_rows)}`;
  return choiceField({
    at: ["dataset"],
    label: t("Dataset"),
    hint: t("Those that have this model's columns. Add another under Data."),
    choices: fitting.length ? fitting.map((each) => [each.id, label(each)]) : [[undefined, t("none")]],
    value: fitting.find(({ id }) => id !== model.dataset)?.id,
  });
}

export const featureNames = ({ features }) => features.map(({ name }) => name);

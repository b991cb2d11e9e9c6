// One dataset: how it was read, its columns and rows, and the means to correct it.

import { castsOf, columnTable } from "../dataset/columns.js";
import { correct } from "../dataset/correct.js";
import { files, forgetRecipe, recipeOf } from "../dataset/recipe.js";
import { rowTable, stepsAround, tidyingFields } from "../dataset/rows.js";
import { stepName } from "../dataset/steps.js";
import { datasetWarnings } from "../dataset/warnings.js";
import { path } from "../lib/api.js";
import { button, card, facts, fill, h, heading, submitButton } from "../lib/dom.js";
import { draft, keepFields } from "../lib/drafts.js";
import { attempt, form } from "../lib/faults.js";
import { bodyOf } from "../lib/fields.js";
import { firstOf, isBuiltIn, nameOf, sizeOf } from "../lib/format.js";
import { t } from "../lib/language.js";
import { go, link, render } from "../lib/router.js";
import { deleteButton } from "../parts/delete-button.js";
import { dropZone } from "../parts/drop-zone.js";
import { renameButton } from "../parts/naming.js";
import { pictures } from "../parts/pictures.js";
import { readingFacts, readingFields } from "../parts/reading.js";

const MOST_COLUMNS = 300;

const chips = (labels) => labels.map((label) => h("span.chip.step", label));

function fileAgain({ reading, size }) {
  const note =
    size === undefined
      ? t("It was not uploaded from this browser, so any options and types that it had must be given again.")
      : t("The service keeps the table, but not the file. Your corrections still hold.");
  const status = h("div", { role: "status" });
  const take = (file) => {
    const isOther = size !== undefined && file.size !== size;
    if (isOther) return fill(status, h("p.fault", t("{name} is not the file that was read.", file)));
    files.set(reading.id, file);
    fill(status, h("p.note", t("{name} will be read again.", file)));
  };
  return [dropZone(t("Choose the file again"), note, take), status];
}

function readingCard(recipe, fields) {
  const options = h("div.stack", !files.has(recipe.reading.id) && fileAgain(recipe), fields);
  return card(
    t("How it was read"),
    facts(readingFacts(recipe.reading.read_as)),
    h("details", h("summary", t("Read it differently")), options),
  );
}

function versionNote({ steps, lost, earlier }) {
  const before = earlier && h("a", { href: link("data", earlier.id) }, t("The version before"));
  const undone = t("The rows or columns may now be others, so these could not be repeated:");
  return [
    (before || steps.length > 0) && h("p.corrections", h("strong", t("Corrected")), chips(steps.map(stepName)), before),
    lost.length > 0 && h("p.verdict", { role: "alert" }, undone, " ", chips(lost.map(stepName))),
  ];
}

/** The form, and `applyAndGo(section)`, which opens the dataset there with whatever was still to be applied. */
function correctionForm(dataset, recipe, columns) {
  const names = columns.map(({ name }) => name);
  const [key, dropped] = [`corrections:${dataset.id}`, draft(`dropped:${dataset.id}`)];
  const optionFields = h("div.fields.short", readingFields(recipe.options));
  const asRead = JSON.stringify(bodyOf(optionFields));
  const changes = () => {
    const [body, options] = [bodyOf(element), bodyOf(optionFields)];
    const steps = stepsAround(castsOf(body, recipe), body, dropped.get(), columns);
    return { steps, options: JSON.stringify(options) === asRead ? undefined : options };
  };
  const forget = () => [draft(key), dropped].forEach((each) => each.clear());
  const apply = async (section) => {
    if (pending.hidden) return;
    const corrected = await correct(dataset, recipe, changes()).catch((error) => {
      optionFields.closest("details")?.setAttribute("open", ""); // The remedy may be an option, or the file.
      throw error;
    });
    forget();
    go(element, section, corrected.id);
  };
  const summary = h("p");
  const discard = button(t("Discard"), () => {
    forget();
    render();
  });
  const pending = h("div.pending", summary, h("div.actions", discard, submitButton(t("Apply corrections"))));
  const element = form(
    () => apply("data"),
    recipe.reading.read_as && readingCard(recipe, optionFields),
    card(t("Columns"), columnTable(columns, recipe), h("p.note", firstOf(columns.length, dataset.columns.length))),
    card(t("Rows"), rowTable(dataset, names, dropped), tidyingFields(names)),
    pending,
  );
  const showPending = () => {
    const { options, steps } = changes();
    const labels = [...(options ? [t("Read it differently")] : []), ...steps.map(stepName)];
    fill(summary, chips(labels));
    pending.hidden = labels.length === 0;
  };
  for (const name of ["input", "change"]) element.addEventListener(name, showPending);
  keepFields(element, key);
  showPending();
  const onward = (section, label, look = "") => {
    const onclick = (event) => {
      if (pending.hidden) return;
      event.preventDefault();
      attempt(element, () => apply(section));
    };
    return h(`a.button${look}`, { href: link(section, dataset.id), onclick }, label);
  };
  return { element, onward };
}

export async function datasetView(id, open) {
  const dataset = await open(path`datasets/${id}`);
  const [route, recipe] = [path`datasets/${dataset.id}`, await recipeOf(dataset)];
  const columns = dataset.columns.slice(0, MOST_COLUMNS);
  const { element, onward } = correctionForm(dataset, recipe, columns);
  return [
    heading(
      nameOf(dataset),
      sizeOf(dataset),
      !isBuiltIn(dataset) && [
        renameButton(dataset, "datasets"),
        deleteButton(dataset, route, "data", () => forgetRecipe(dataset.id)),
        onward("orders", t("Group orders")),
      ],
      onward("train", t("Train a model"), ".primary"),
    ),
    versionNote(recipe),
    datasetWarnings(dataset, recipe, element),
    element,
    pictures(
      route,
      columns.map(({ name }) => name),
    ),
  ];
}

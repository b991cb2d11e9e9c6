// Retrains a model, compares it with its rivals, and moves its name to the better one.

import { act, get, path } from "../lib/api.js";
import { confirmed } from "../lib/dialog.js";
import { button, card, fill, h, submitButton, table } from "../lib/dom.js";
import { draft } from "../lib/drafts.js";
import { attempt, form, Refusal } from "../lib/faults.js";
import { bodyOf, choiceField } from "../lib/fields.js";
import { moment } from "../lib/format.js";
import { sentences, t } from "../lib/language.js";
import { go, link, render } from "../lib/router.js";
import { comparison } from "./comparison.js";
import { algorithmName, distinctName } from "./families.js";
import { listing } from "./listing.js";
import { mainScore } from "./measures.js";
import { datasetChoice, datasetLink, featureNames } from "./model-datasets.js";
import { startTraining, trained } from "./progress.js";

/** The id of the model that this one is a retraining of. */
const predecessorOf = ({ id }) => draft(`predecessor:${id}`);

const columnsOf = (model) => [...featureNames(model), ...(model.target === null ? [] : [model.target])];

function promoteField({ name }) {
  const choices = [
    [undefined, t("stays with this model")],
    [true, t("goes to the new one, unless that is worse")],
  ];
  return choiceField({ at: ["promote"], label: t("The name {name}", { name }), choices });
}

async function retrainForm(model) {
  const progress = h("div.stack");
  const retrain = async (element) => {
    const started = await startTraining(path`models/${model.id}/retrain`, bodyOf(element));
    predecessorOf(started).set(model.id);
    if (await trained(started, progress)) go(element, "models", started.id, { tab: "versions" });
  };
  return form(
    retrain,
    h("p.note", t("Trains a new model in the same way on other rows. This one is kept.")),
    h("div.fields.halves", await datasetChoice(model, columnsOf(model)), model.name !== null && promoteField(model)),
    h("div.actions", submitButton(t("Retrain"))),
    progress,
  );
}

/** `kin` are the model, what it was retrained from, and the others that have held its name. `all` adds its rivals. */
async function relatives(model) {
  const [{ items: versions }, { items: family }] = await Promise.all([
    get(path`models/${model.id}/versions`, { limit: 10_000 }),
    get("models", { family: model.family, status: "ready", limit: 10_000 }),
  ]);
  const ids = new Set([model.id, predecessorOf(model).get(), ...versions.map(({ id }) => id)]);
  const byId = new Map(family.map((each) => [each.id, each]));
  const kin = [...ids].flatMap((id) => byId.get(id) ?? []);
  const own = new Set(featureNames(model));
  const isRival = (other) =>
    model.target !== null && other.target === model.target && featureNames(other).some((name) => own.has(name));
  const rivals = family.filter((other) => !ids.has(other.id) && isRival(other));
  return { kin, all: [...kin, ...rivals] };
}

function promoteButton(model, name) {
  const promote = async () => {
    const note = sentences(
      t("Programs that use the name will get this model's answers. Its present holder is kept, and can take it back."),
      model.name !== null && t("The name {name} is given up.", { name: model.name }),
    );
    const question = t("Give the name {name} to {model}?", { name, model: distinctName(model) });
    if (!(await confirmed(question, t("Promote"), note))) return;
    await act("PATCH", path`models/${model.id}`, { body: { name } });
    if (element.isConnected) render();
  };
  const element = button(t("Promote"), () => attempt(element.closest(".card"), promote), ".small");
  return element;
}

/** `ticked` is the set of ids to compare, or null for a family that has no scores to compare. */
function modelList(model, all, name, ticked) {
  const tick = (each) => {
    const onchange = ({ target }) => (target.checked ? ticked.add(each.id) : ticked.delete(each.id));
    const label = t("Compare {name}", { name: distinctName(each) });
    return h("input", { type: "checkbox", checked: ticked.has(each.id), onchange, "aria-label": label });
  };
  const row = (each) => [
    h(
      "span.choice.wrapped",
      ticked && tick(each),
      each.id === model.id
        ? [h("strong", distinctName(each)), h("span.chip", t("this one"))]
        : h("a", { href: link("models", each.id) }, distinctName(each)),
    ),
    name && each.name !== name && promoteButton(each, name),
    algorithmName(each.algorithm),
    datasetLink(each),
    mainScore(each) ?? "–",
    moment(each.created_at),
  ];
  const headers = [
    t("Name"),
    name && t("Give it the name {name}", { name }),
    t("Algorithm"),
    t("Dataset"),
    t("Its own test"),
    t("Created"),
  ];
  return listing(all, (page) => table(headers, page.map(row)), { search: [t("Search by name"), distinctName] });
}

async function compareForm(model, all, ticked, list) {
  const result = h("div.stack", { role: "status" });
  const compare = async (element) => {
    fill(result);
    if (!ticked.size) throw new Refusal({ detail: t("Tick the models to compare.") });
    const { items } = await act("POST", "models/compare", { body: { models: [...ticked], ...bodyOf(element) } });
    fill(
      result,
      comparison(items, (id) => distinctName(all.find((each) => each.id === id))),
    );
    result.scrollIntoView({ block: "nearest" });
  };
  const element = form(
    compare,
    list,
    h("p.note", t("Their own tests may have had different rows. Compare them on rows that none has learned from.")),
    h("div.fields.halves", await datasetChoice(model, columnsOf(model))),
    h("div.actions", submitButton(t("Compare"))),
    result,
  );
  element.addEventListener("change", ({ target }) => target.type !== "search" && fill(result));
  return element;
}

export async function versionsPage(model) {
  const { kin, all } = await relatives(model);
  const name = kin.find((each) => each.name !== null)?.name ?? null;
  const ticked = model.target === null ? null : new Set(all.slice(0, 2).map(({ id }) => id));
  const list = modelList(model, all, name, ticked);
  return [
    ticked ? card(t("Compare and promote"), await compareForm(model, all, ticked, list)) : card(t("Versions"), list),
    card(t("Retrain"), await retrainForm(model)),
  ];
}

// The form that trains a model of any family, generated from /v1/algorithms.

import { get, getSchemas, path } from "../lib/api.js";
import { button, card, fill, h, heading, submitButton } from "../lib/dom.js";
import { enter } from "../lib/drafts.js";
import { attempt, form } from "../lib/faults.js";
import { bodyOf, choiceField, radios, textField } from "../lib/fields.js";
import { nameOf, sizeOf } from "../lib/format.js";
import { t } from "../lib/language.js";
import { go, link, render } from "../lib/router.js";
import { algorithmName, families, familyName } from "../parts/families.js";
import { allDatasets } from "../parts/model-datasets.js";
import { mayTakeName } from "../parts/naming.js";
import { paramFields } from "../parts/params.js";
import { isRunning, startTraining, trained } from "../parts/progress.js";
import { columnFields, columnNames } from "../parts/train-columns.js";
import { latestDataset, rememberDataset, trainDraft } from "../parts/train-draft.js";
import { furtherFields, searchFields } from "../parts/train-options.js";

const FEW_CLASSES = 20;

function likelyFamily({ columns }) {
  const { type, distinct } = columns.at(-1);
  if (type === "items") return "ruleset";
  return type === "number" && distinct > FEW_CLASSES ? "regressor" : "classifier";
}

function algorithmFields(dataset, family, algorithms, draft) {
  const [about, params, search] = [h("p.about"), h("div.fields.params"), h("div.fields")];
  const show = (name) => {
    const chosen = algorithms.find(({ algorithm }) => algorithm === name);
    fill(about, chosen.description.replaceAll("`", ""));
    fill(params, paramFields(chosen.params));
    // `auto` is a search already.
    fill(search, family.options.includes("search") && name !== "auto" && searchFields(chosen.params));
  };
  const onchange = (name) => {
    draft.chooseAlgorithm(family.name, name);
    show(name);
  };
  const names = algorithms.map(({ algorithm }) => algorithm);
  const value = draft.algorithm(family.name, names);
  const choices = names.map((name) => [name, algorithmName(name)]);
  show(value);
  return [
    h("div.fields", choiceField({ at: ["algorithm"], label: t("Algorithm"), choices, value, onchange }), about),
    params,
    search,
    h("details", h("summary", t("More options")), h("div.fields", furtherFields(family, columnNames(dataset)))),
  ];
}

function datasetField(dataset, datasets, draft) {
  const element = choiceField({
    at: ["dataset"],
    label: t("Dataset"),
    hint: sizeOf(dataset),
    choices: [dataset, ...datasets.filter(({ id }) => id !== dataset.id)].map((each) => [each.id, nameOf(each)]),
    onchange: (other) => {
      draft.carryTo(datasets.find(({ id }) => id === other) ?? dataset);
      go(element, "train", other);
    },
  });
  return element;
}

function taskField(declared, value, onchange) {
  const choices = Object.values(declared).map(({ name, purpose }) => [
    name,
    [h("strong", purpose), h("small", familyName(name))],
  ]);
  return h("div.tasks", radios({ label: t("Task"), choices, value, onchange }));
}

/** The training that this form started, if it is still going on. */
async function unfinished(draft) {
  const { id } = draft.running.get() ?? {};
  const model = id && (await get(path`models/${id}`).catch(() => null));
  if (model && isRunning(model)) return model;
  draft.running.clear();
  return null;
}

/** `presets` may name the `family`, and the values of fields. */
export async function trainView(id, open, presets) {
  const [datasets, { items: algorithms }, declared] = await Promise.all([
    allDatasets(),
    getSchemas("algorithms"),
    families(),
  ]);
  const dataset = await open(path`datasets/${id ?? latestDataset(datasets).id}`);
  rememberDataset(dataset, datasets);
  const draft = trainDraft(
    dataset,
    algorithms.map(({ algorithm }) => algorithm),
  );
  const [columnPart, algorithmPart, progress, left] = [h("div.stack"), h("div.stack"), h("div.stack"), new Set()];
  let family;

  function show(name) {
    family = declared[name];
    const offered = algorithms.filter((each) => each.family === name);
    fill(columnPart, columnFields(dataset, family, left));
    fill(algorithmPart, algorithmFields(dataset, family, offered, draft));
  }
  function chooseTask(name) {
    draft.chooseFamily(name);
    show(name);
  }
  async function finish(started) {
    const model = await trained(started, progress, draft.running.get().since);
    if (model) go(element, "models", model.id);
  }
  async function train() {
    const { searched, ...body } = bodyOf(element);
    if (!(await mayTakeName("models", body.name))) return;
    const started = await startTraining(`${family.name}s`, body);
    draft.running.set({ id: started.id, since: Date.now() });
    await finish(started);
  }
  function reset() {
    draft.clear();
    render();
  }

  if (Object.hasOwn(declared, presets.get("family"))) chooseTask(presets.get("family"));
  else show(draft.family ?? likelyFamily(dataset));
  const name = textField({ at: ["name"], label: t("Name of the model"), placeholder: t("optional") });
  const element = form(
    train,
    card(
      t("What to learn"),
      h("div.fields", datasetField(dataset, datasets, draft), name),
      taskField(declared, family.name, chooseTask),
      columnPart,
    ),
    card(t("How to learn it"), algorithmPart),
    h("div.actions", submitButton(t("Train"))),
    progress,
  );
  draft.keep(element, () => bodyOf(algorithmPart.firstChild).algorithm);
  for (const [key, text] of presets) enter(element, key, text);
  // They are in the draft now. Left in the address, they would undo later changes at each reload.
  if (presets.size && location.hash.startsWith(link("train")))
    history.replaceState(null, "", link("train", dataset.id));
  const running = await unfinished(draft);
  if (running) attempt(element, () => finish(running));
  const note = t("Whatever you leave blank is chosen for you.");
  return [heading(t("Train a model"), note, button(t("Reset the form"), reset)), element];
}

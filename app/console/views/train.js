// The form that trains a model of any family, generated from /v1/algorithms.

import { act, get, getSchemas, path, send } from "../lib/api.js";
import { card, fill, h, heading, submitButton } from "../lib/dom.js";
import { form, Refusal } from "../lib/faults.js";
import { asChoices, bodyOf, choiceField, radios, textField } from "../lib/fields.js";
import { nameOf, sizeOf } from "../lib/format.js";
import { t } from "../lib/language.js";
import { go } from "../lib/router.js";
import { algorithmName, families, familyName } from "../parts/families.js";
import { paramFields } from "../parts/params.js";
import { follow } from "../parts/progress.js";
import { basketFields, columnsField, furtherFields, likelyTarget, searchFields } from "../parts/train-options.js";

const FEW_CLASSES = 20;

function likelyFamily({ columns }) {
  const { type, distinct } = columns.at(-1);
  if (type === "items") return "ruleset";
  return type === "number" && distinct > FEW_CLASSES ? "regressor" : "classifier";
}

function dataFields(dataset, family, left) {
  const names = dataset.columns.map(({ name }) => name);
  if (!family.has_target) {
    return [columnsField(names, left), family.options.includes("basket") && h("div.fields", basketFields(names))];
  }
  const columns = h("div");
  const onchange = (target) =>
    fill(
      columns,
      columnsField(
        names.filter((name) => name !== target),
        left,
      ),
    );
  const value = likelyTarget(dataset, family.name);
  onchange(value);
  const target = choiceField({
    at: ["target"],
    label: t("Column to predict"),
    choices: asChoices(names),
    value,
    onchange,
  });
  return [h("div.fields", target), columns];
}

function algorithmFields(dataset, family, algorithms) {
  const [about, params, search] = [h("p.about"), h("div.fields.params"), h("div.within")];
  const onchange = (name) => {
    const chosen = algorithms.find(({ algorithm }) => algorithm === name);
    fill(about, chosen.description);
    fill(params, paramFields(chosen.params));
    fill(search, family.options.includes("search") && searchFields(chosen.params));
  };
  onchange(algorithms[0].algorithm);
  const choices = algorithms.map(({ algorithm }) => [algorithm, algorithmName(algorithm)]);
  const further = furtherFields(
    family,
    dataset.columns.map(({ name }) => name),
  );
  return [
    h("div.fields", choiceField({ at: ["algorithm"], label: t("Algorithm"), choices, onchange }), about),
    params,
    h("details", h("summary", t("More options")), h("div.fields", search, further)),
  ];
}

async function train(element, family, progress) {
  // With no wait, the reply brings the id that the progress bar and Cancel need.
  const started = await act("POST", `${family.name}s`, { body: bodyOf(element), prefer: "wait=0" });
  const model = await follow(started, progress);
  if (model?.status === "failed") {
    await send("DELETE", path`models/${model.id}`);
    throw new Refusal(model.error);
  }
  if (model) go(element, "models", model.id);
}

export async function trainView(id, open) {
  const [own, builtIn, algorithms, declared] = await Promise.all([
    get("datasets"),
    get("datasets", { builtin: true }),
    getSchemas("algorithms"),
    families(),
  ]);
  const dataset = await open(path`datasets/${id ?? (own.items[0] ?? builtIn.items[0]).id}`);
  const others = [...own.items, ...builtIn.items].filter((each) => each.id !== dataset.id);
  const [dataPart, algorithmPart, progress, left] = [h("div.stack"), h("div.stack"), h("div"), new Set()];
  let family;
  const choose = (chosen) => {
    family = declared[chosen];
    fill(dataPart, dataFields(dataset, family, left));
    fill(
      algorithmPart,
      algorithmFields(
        dataset,
        family,
        algorithms.items.filter((each) => each.family === chosen),
      ),
    );
  };
  choose(likelyFamily(dataset));
  const datasetField = choiceField({
    at: ["dataset"],
    label: t("Dataset"),
    hint: sizeOf(dataset),
    choices: [dataset, ...others].map((each) => [each.id, nameOf(each)]),
    onchange: (other) => go(datasetField, "train", other),
  });
  const purposes = Object.values(declared).map((each) => [
    each.name,
    [h("strong", each.purpose), h("small", familyName(each.name))],
  ]);
  return [
    heading(t("Train a model"), t("Whatever you leave blank is chosen for you.")),
    form(
      (element) => train(element, family, progress),
      card(
        t("What to learn"),
        h(
          "div.fields",
          datasetField,
          textField({ at: ["name"], label: t("Name of the model"), placeholder: t("optional") }),
        ),
        radios({ label: t("Task"), choices: purposes, value: family.name, onchange: choose }),
        dataPart,
      ),
      card(t("How to learn it"), algorithmPart),
      h("div.actions", submitButton(t("Train"))),
      progress,
    ),
  ];
}

// One model: how good it is, what it learned, using it, and keeping it up to date.

import { path } from "../lib/api.js";
import { card, h, heading } from "../lib/dom.js";
import { attempt, later, Refusal, showRefusal, warningList } from "../lib/faults.js";
import { rowCount } from "../lib/format.js";
import { t } from "../lib/language.js";
import { go, link } from "../lib/router.js";
import { deleteButton } from "../parts/delete-button.js";
import { driftPage } from "../parts/drift.js";
import { evaluationCard } from "../parts/evaluation.js";
import { algorithmName, families, familyName, modelName } from "../parts/families.js";
import { datasetLink, featureNames } from "../parts/model-datasets.js";
import { exportButton } from "../parts/model-file.js";
import { renameButton } from "../parts/naming.js";
import { pictures } from "../parts/pictures.js";
import { follow } from "../parts/progress.js";
import { recipe } from "../parts/recipe.js";
import { resultsCard } from "../parts/results.js";
import { scoreFile } from "../parts/score-file.js";
import { bestValues } from "../parts/search.js";
import { summary } from "../parts/summary.js";
import { tryIt } from "../parts/try-it.js";
import { versionsPage } from "../parts/versions.js";

function unfinished(model) {
  const place = h("div.stack");
  if (model.error) showRefusal(place, new Refusal(model.error));
  else {
    attempt(place, async () => {
      const ended = await follow(model, place);
      go(place, "models", ...(ended ? [ended.id] : []));
    });
  }
  return card(model.error ? t("The training failed") : t("Progress"), place);
}

function top(model) {
  const about = [
    familyName(model.family),
    algorithmName(model.algorithm),
    model.target !== null && t("predicts {column}", { column: model.target }),
    rowCount(model.n_rows),
  ];
  return heading(
    modelName(model),
    [about.filter(Boolean).join(" · "), " · ", t("trained on"), " ", datasetLink(model)],
    model.status === "ready" && [renameButton(model, "models"), exportButton(model)],
    deleteButton(model, path`models/${model.id}`, "models"),
  );
}

/** The service keeps `not_promoted` for good, and its remedy is a request. */
function warningsOf({ name, warnings }) {
  const remedy = t("Here, press Promote or Rename.");
  return warnings.flatMap((warning) => {
    if (warning.code !== "not_promoted") return warning;
    return name === null ? { ...warning, detail: `${warning.detail} ${remedy}` } : [];
  });
}

function overview(model) {
  const learned = card(t("What it learned"), summary(model));
  const trial = card(
    t("Try it"),
    later(() => tryIt(model)),
  );
  const scoring = card(t("Score a file"), scoreFile(model));
  const [best, results] = [model.search && bestValues(model.search), resultsCard(model)];
  const drawn = pictures(path`models/${model.id}`, featureNames(model), ({ kind }) => kind !== "drift");
  if (model.evaluation) {
    const sides = h("div.columns", h("div.stack", evaluationCard(model), learned), h("div.stack", trial, scoring));
    return [best, sides, results, drawn, recipe(model)];
  }
  // With nothing to predict, the results are what the user came for, and a reducer's is its map.
  const findings = model.family === "reducer" ? [drawn, learned, results] : [learned, results, drawn];
  return [best, findings, h("div.columns", trial, scoring), recipe(model)];
}

export async function modelView(id, open, params) {
  const model = await open(path`models/${id}`);
  if (model.status !== "ready") return [top(model), unfinished(model)];
  const takesRows = (await families())[model.family].verb !== "recommend";
  const tabs = [
    { key: "overview", label: t("Overview"), page: overview },
    takesRows && { key: "drift", label: t("Drift"), page: driftPage },
    { key: "versions", label: model.target === null ? t("Retrain") : t("Compare and retrain"), page: versionsPage },
  ].filter(Boolean);
  const current = tabs.find(({ key }) => key === params.get("tab")) ?? tabs[0];
  const tabLink = (tab) =>
    h("a", { href: link("models", model.id, { tab: tab.key }), "aria-current": tab === current && "page" }, tab.label);
  return [top(model), warningList(warningsOf(model)), h("div.tabs", tabs.map(tabLink)), await current.page(model)];
}

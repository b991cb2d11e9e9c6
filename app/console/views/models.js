// The list of models.

import { get, path } from "../lib/api.js";
import { card, fill, h, heading, pause } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { t } from "../lib/language.js";
import { link } from "../lib/router.js";
import { algorithmName, distinctName, familyName } from "../parts/families.js";
import { mainScore } from "../parts/measures.js";
import { datasetLink } from "../parts/model-datasets.js";
import { importZone } from "../parts/model-file.js";
import { pagedList } from "../parts/paged.js";
import { isRunning, stageOf } from "../parts/progress.js";

const POLL_MS = 1000;

/** Keeps itself up to date while the model trains. */
function outcome(model, element = h("span")) {
  if (!isRunning(model))
    return fill(element, model.status === "failed" ? t("failed") : (mainScore(model) ?? t("ready")));
  const deleted = () => fill(element, "–");
  const refresh = () => get(path`models/${model.id}`).then((now) => outcome(now, element), deleted);
  pause(POLL_MS).then(() => element.isConnected && refresh());
  return fill(element, stageOf(model));
}

const row = (model) => [
  h("a", { href: link("models", model.id) }, distinctName(model)),
  outcome(model),
  familyName(model.family),
  algorithmName(model.algorithm),
  datasetLink(model),
  model.target,
  moment(model.created_at),
];

export function modelsView(open) {
  const headers = [t("Name"), t("Result"), t("Task"), t("Algorithm"), t("Dataset"), t("Predicts"), t("Created")];
  const load = (route, query) => (query.search ? get : open)(route, query); // No command for each letter typed.
  return [
    heading(t("Models"), null, h("a.button.primary", { href: link("train") }, t("Train a model"))),
    card(t("Your models"), pagedList({ route: "models", headers, row, empty: t("There are none yet."), load })),
    card(t("Import a model"), importZone()),
  ];
}

// What the console calls each family and algorithm, and the verb that asks a family's models.

import { gloss, t } from "../lib/language.js";

export const families = () => ({
  classifier: { name: t("Classifier"), purpose: t("Predict a class"), verb: "predict", hasTarget: true },
  regressor: { name: t("Regressor"), purpose: t("Predict a number"), verb: "predict", hasTarget: true },
  clusterer: { name: t("Clusterer"), purpose: t("Find groups"), verb: "predict" },
  reducer: { name: t("Reducer"), purpose: t("Map the rows"), verb: "transform" },
  detector: { name: t("Detector"), purpose: t("Spot odd rows"), verb: "predict" },
  ruleset: { name: t("Ruleset"), purpose: t("Find what goes together"), verb: "recommend" },
});

export const answerRoute = ({ family, id }) => `${family}s/${id}/${families()[family].verb}`;

export function algorithmName(algorithm) {
  const name = gloss("algorithms", algorithm)?.[0];
  return name ? `${name} (${algorithm})` : algorithm;
}

export const modelName = ({ name, pending_name, algorithm, target }) =>
  name ?? pending_name ?? [algorithmName(algorithm), target].filter(Boolean).join(" → ");

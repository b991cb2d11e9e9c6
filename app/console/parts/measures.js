// The figures that models are scored by.

import { h } from "../lib/dom.js";
import { number, percent } from "../lib/format.js";
import { t } from "../lib/language.js";

const measures = () =>
  [
    ["accuracy", t("Accuracy"), percent],
    ["precision", t("Precision"), percent],
    ["recall", t("Recall"), percent],
    ["f1", "F1", percent],
    ["roc_auc", "ROC AUC", number],
    ["log_loss", t("Log loss"), (loss) => number(loss && Number(loss.toFixed(6)))],
    ["r2", "R²", number],
    ["mse", t("Mean squared error"), number],
    ["rmse", t("Root mean squared error"), number],
    ["mae", t("Mean absolute error"), number],
    ["hit_rate", t("Hit rate"), percent],
    ["ndcg", "NDCG", number],
    ["silhouette", t("Silhouette"), number],
  ].map(([key, name, format]) => ({ key, name, format }));

export const measure = (key) => measures().find((each) => each.key === key) ?? { key, name: key, format: number };

export const measuresIn = (metrics) => measures().filter(({ key }) => metrics[key] != null);

export const rangeOf = ([low, high], format) => t("{low} to {high}", { low: format(low), high: format(high) });

/** A figure above its interval, if it has one. */
export const estimate = ({ key, format }, metrics, uncertainty) => [
  h("strong", format(metrics?.[key])),
  uncertainty?.[key] && h("small.range", rangeOf(uncertainty[key], format)),
];

/** The one figure that stands for a model in a list. Null if it was not tested. */
export function mainScore({ evaluation }) {
  const key = ["accuracy", "r2", "ndcg"].find((each) => evaluation?.test?.[each] !== undefined);
  return key ? `${measure(key).name} ${measure(key).format(evaluation.test[key])}` : null;
}

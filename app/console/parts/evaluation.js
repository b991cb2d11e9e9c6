// A model's scores beside the baseline's, and its diagnosis in plain words.

import { card, h, table } from "../lib/dom.js";
import { cell, number, percent } from "../lib/format.js";
import { t } from "../lib/language.js";

function verdict({ diagnosis, advice, test }) {
  const titles = { good_fit: t("A good fit"), overfitting: t("Overfitting"), underfitting: t("Underfitting") };
  const title = titles[diagnosis] ?? (test ? t("Too few rows to tell") : t("Not validated"));
  return h(diagnosis === "good_fit" ? "p.verdict.good" : "p.verdict", h("strong", title), advice.replaceAll("`", ""));
}

const measures = () => [
  ["accuracy", t("Accuracy"), percent],
  ["precision", t("Precision"), percent],
  ["recall", t("Recall"), percent],
  ["f1", "F1", percent],
  ["roc_auc", "ROC AUC", number],
  ["r2", "R²", number],
  ["rmse", t("Root mean squared error"), number],
  ["mae", t("Mean absolute error"), number],
];

function footnote({ method, folds, group_by, order_by, test, train }) {
  return [
    method === "cv" && t("New rows: {folds}-fold cross-validation.", { folds }),
    method === "holdout" && t("New rows: {rows} that were held out.", { rows: number(test?.n_rows) }),
    order_by && t("Only rows later by {column} were tested.", { column: order_by }),
    group_by && t("Rows with the same {column} stayed on one side.", { column: group_by }),
    "accuracy" in train ? t("The baseline always says the commonest class.") : t("The baseline always says the mean."),
    train.positive != null && t("Precision and recall are those of {label}.", { label: cell(train.positive) }),
  ]
    .filter(Boolean)
    .join(" ");
}

function rankingCard({ test, baseline, advice }) {
  const rows = [
    [t("Hit rate"), h("strong", percent(test.hit_rate)), percent(baseline.hit_rate)],
    ["NDCG", h("strong", number(test.ndcg)), number(baseline.ndcg)],
  ];
  return card(t("How good it is"), h("p", advice), table([t("Measure"), t("New rows"), t("Baseline")], rows));
}

export function evaluationCard(evaluation) {
  if (evaluation.method === "last_items") return rankingCard(evaluation);
  const { test, train, baseline } = evaluation;
  const row = ([key, name, format]) => [
    name,
    h("strong", format(test?.[key])),
    format(baseline[key]),
    format(train[key]),
  ];
  const rows = measures()
    .filter(([key]) => train[key] != null)
    .map(row);
  return card(
    t("How good it is"),
    verdict(evaluation),
    table([t("Measure"), t("New rows"), t("Baseline"), t("Training rows")], rows),
    h("p.note", footnote(evaluation)),
  );
}

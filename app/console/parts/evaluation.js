// A model's scores beside the baseline's, and its diagnosis in plain words.

import { card, h, table } from "../lib/dom.js";
import { cell, number, percent } from "../lib/format.js";
import { t } from "../lib/language.js";

function verdict(diagnosis) {
  const words = {
    good_fit: [
      t("A good fit"),
      t("It has learned something, and does about as well on new rows as on those it learned from."),
    ],
    overfitting: [
      t("Overfitting"),
      t(
        "It does much better on the rows it learned from than on new ones. More rows or a simpler model would narrow the gap.",
      ),
    ],
    underfitting: [
      t("Underfitting"),
      t(
        "It hardly beats the baseline, even on the rows it learned from. Try a more flexible algorithm, or columns that say more.",
      ),
    ],
  };
  const [title, advice] = words[diagnosis] ?? [t("Not validated"), t("How it does on new rows is unknown.")];
  return h(diagnosis === "good_fit" ? "p.verdict.good" : "p.verdict", h("strong", title), advice);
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

function footnote({ method, folds, test, train }) {
  return [
    method === "cv" && t("New rows: {folds}-fold cross-validation.", { folds }),
    method === "holdout" && t("New rows: {rows} that were held out.", { rows: number(test?.n_rows) }),
    "accuracy" in train ? t("The baseline always says the commonest class.") : t("The baseline always says the mean."),
    train.positive != null && t("Precision and recall are those of {label}.", { label: cell(train.positive) }),
  ]
    .filter(Boolean)
    .join(" ");
}

export function evaluationCard(evaluation) {
  const { test, train, baseline, diagnosis } = evaluation;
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
    verdict(diagnosis),
    table([t("Measure"), t("New rows"), t("Baseline"), t("Training rows")], rows),
    h("p.note", footnote(evaluation)),
  );
}

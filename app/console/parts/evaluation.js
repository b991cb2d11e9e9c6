// A model's scores beside the baseline's, and its diagnosis in plain words.

import { card, h, table } from "../lib/dom.js";
import { cell, number, percent } from "../lib/format.js";
import { sentences, t } from "../lib/language.js";
import { message } from "../lib/message.js";
import { estimate, measuresIn } from "./measures.js";

function verdict({ diagnosis, advice, test }) {
  const titles = { good_fit: t("A good fit"), overfitting: t("Overfitting"), underfitting: t("Underfitting") };
  const title = titles[diagnosis] ?? (test ? t("Too few rows to tell") : t("Not validated"));
  const words = advice.replace("`test`", `“${t("New rows")}”`); // As the table below calls it.
  return h(diagnosis === "good_fit" ? "p.verdict.good" : "p.verdict", h("strong", title), message(words));
}

function footnote({
  positive,
  threshold,
  evaluation: { method, folds, group_by, order_by, test, train, uncertainty },
}) {
  return sentences(
    method === "cv" && t("New rows: {folds}-fold cross-validation.", { folds }),
    method === "holdout" && t("New rows: {rows} that were held out.", { rows: number(test?.n_rows) }),
    order_by && t("Only rows later by {column} were tested.", { column: order_by }),
    group_by && t("Rows with the same {column} stayed on one side.", { column: group_by }),
    uncertainty && t("Under each figure is its 95% interval: other test rows could give another."),
    "accuracy" in train ? t("The baseline always says the commonest class.") : t("The baseline always says the mean."),
    train.positive != null && t("Precision and recall are those of {label}.", { label: cell(train.positive) }),
    threshold !== null &&
      t("The model says “{label}” from a probability of {threshold}.", {
        label: cell(positive),
        threshold: percent(threshold),
      }),
  );
}

function rankingScores({ test, baseline, uncertainty, advice }) {
  const row = (measure) => [measure.name, estimate(measure, test, uncertainty), measure.format(baseline[measure.key])];
  return [
    h("p", message(advice)),
    table([t("Measure"), t("This model"), t("Popular items")], measuresIn(test).map(row)),
    h("p.note", t("Each user's last items were held out, and looked for among their first 10 offers.")),
  ];
}

function scores(model) {
  const { test, train, baseline, uncertainty } = model.evaluation;
  const row = (measure) => [
    measure.name,
    estimate(measure, test, uncertainty),
    measure.format(baseline[measure.key]),
    measure.format(train[measure.key]),
  ];
  return [
    verdict(model.evaluation),
    table([t("Measure"), t("New rows"), t("Baseline"), t("Training rows")], measuresIn(train).map(row)),
    h("p.note", footnote(model)),
  ];
}

export const evaluationCard = (model) =>
  card(t("How good it is"), model.evaluation.method === "last_items" ? rankingScores(model.evaluation) : scores(model));

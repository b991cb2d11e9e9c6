// The list of models.

import { card, h, heading, table } from "../lib/dom.js";
import { firstOf, moment, number, percent } from "../lib/format.js";
import { t } from "../lib/language.js";
import { link } from "../lib/router.js";
import { algorithmName, familyName, modelName } from "../parts/families.js";

function outcome({ status, evaluation }) {
  if (status !== "ready") return { queued: t("waiting"), training: t("training"), failed: t("failed") }[status];
  const test = evaluation?.test;
  if (!test) return t("ready");
  if ("ndcg" in test) return `NDCG ${number(test.ndcg)}`;
  return "accuracy" in test ? `${t("Accuracy")} ${percent(test.accuracy)}` : `R² ${number(test.r2)}`;
}

export async function modelsView(open) {
  const { items, total } = await open("models");
  const row = (model) => [
    h("a", { href: link("models", model.id) }, modelName(model)),
    familyName(model.family),
    algorithmName(model.algorithm),
    model.target,
    outcome(model),
    moment(model.created_at),
  ];
  const headers = [t("Name"), t("Task"), t("Algorithm"), t("Predicts"), t("Result"), t("Created")];
  return [
    heading(
      t("Models"),
      firstOf(items.length, total),
      h("a.button.primary", { href: link("train") }, t("Train a model")),
    ),
    card(t("Your models"), total ? table(headers, items.map(row)) : h("p.note", t("There are none yet."))),
  ];
}

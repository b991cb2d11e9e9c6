// A model's answer for one row, basket or user.

import { bars } from "../lib/bars.js";
import { h, table } from "../lib/dom.js";
import { cell, number, percent } from "../lib/format.js";
import { t } from "../lib/language.js";
import { rangeOf } from "./measures.js";
import { reasons } from "./reasons.js";

const headline = (label, value, note) =>
  h("p.answer", h("span.note", label), h("strong", value), note && h("span", note));

function thresholdNote({ positive, threshold }, answered, likeliest) {
  if (threshold === null) return null;
  const values = { label: cell(positive), threshold: percent(threshold), likeliest: cell(likeliest) };
  if (answered === likeliest) return t("The model says “{label}” from a probability of {threshold}.", values);
  return t("“{likeliest}” is likelier, but the model's threshold for “{label}” is {threshold}.", values);
}

function classification({ predictions: [answered], classes, probabilities: [chances] }, model) {
  const likeliest = classes[chances.indexOf(Math.max(...chances))];
  const pairs = classes.map((label, index) => [cell(label), chances[index]]);
  return [headline(model.target, cell(answered), thresholdNote(model, answered, likeliest)), bars(pairs, percent, 1)];
}

function regression({ predictions, intervals }, { target }, { interval }) {
  const values = intervals && { range: rangeOf(intervals[0], number), share: Math.round(interval * 100) };
  const note = values && t("{range}. Such an interval holds the true value for about {share}% of rows.", values);
  return headline(target, number(predictions[0]), note);
}

function detection({ predictions, scores }, { summary }) {
  const note = t("A score above {threshold} is an anomaly.", { threshold: number(summary.threshold) });
  return headline(`${t("Score")} ${number(scores[0])}`, predictions[0] ? t("Anomaly") : t("Ordinary"), note);
}

function recommendations({ recommendations: [found] }) {
  if (!found.length) return h("p", t("No rule fits this basket."));
  const row = ({ item, confidence, lift, antecedent }) => [
    h("strong", item),
    percent(confidence),
    number(lift),
    antecedent.join(" + "),
  ];
  return table([t("Item"), t("Confidence"), t("Lift"), t("Because of")], found.map(row));
}

function offers({ recommendations: [found] }) {
  const row = ({ item, score, because }) => [
    h("strong", String(item)),
    number(score),
    because.map((reason) => reason.item).join(" + ") || h("em", t("its popularity")),
  ];
  return [
    table([t("Item"), t("Score"), t("Because of")], found.map(row)),
    h("p.note", t("A score only orders the offers. It is no probability.")),
  ];
}

const answers = {
  classifier: classification,
  regressor: regression,
  clusterer: ({ predictions: [cluster] }) =>
    headline(t("Belongs to"), cluster === null ? t("No cluster") : t("Cluster {cluster}", { cluster })),
  reducer: ({ coordinates }) => headline(t("Coordinates"), coordinates[0].map(number).join(", ")),
  detector: detection,
  ruleset: recommendations,
  recommender: offers,
};

/** For a family with no display of its own. */
const asJson = (reply) => h("pre", JSON.stringify(reply, null, 1));

/** `asked` is the request that `reply` answers. */
export const answer = (model, asked, reply) => [
  (answers[model.family] ?? asJson)(reply, model, asked),
  reply.explanations && reasons(model, asked.rows[0], reply),
];

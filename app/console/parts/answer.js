// A model's answer for one row or basket, with its reasons.

import { bars } from "../lib/bars.js";
import { h, table } from "../lib/dom.js";
import { cell, number, percent } from "../lib/format.js";
import { t } from "../lib/language.js";

const ABSENT = "(absent)";

const headline = (label, value) => h("p.answer", h("span.note", label), h("strong", value));

function recommendations([found]) {
  if (!found.length) return h("p", t("No rule fits this basket."));
  const row = ({ item, confidence, lift, antecedent }) => [
    h("strong", item),
    percent(confidence),
    number(lift),
    antecedent.join(" + "),
  ];
  return table([t("Item"), t("Confidence"), t("Lift"), t("Because of")], found.map(row));
}

function offers([found]) {
  const row = ({ item, score, because }) => [
    h("strong", String(item)),
    number(score),
    because.map((reason) => reason.item).join(" + "),
  ];
  return table([t("Item"), t("Score"), t("Because of")], found.map(row));
}

const answers = {
  classifier: ({ predictions, classes, probabilities }, target) => [
    headline(target, cell(predictions[0])),
    bars(
      classes.map((label, index) => [cell(label), probabilities[0][index]]),
      percent,
      1,
    ),
  ],
  regressor: ({ predictions }, target) => headline(target, number(predictions[0])),
  clusterer: ({ predictions: [cluster] }) =>
    headline(t("Belongs to"), cluster === null ? t("No cluster") : t("Cluster {cluster}", { cluster })),
  reducer: ({ coordinates }) => headline(t("Coordinates"), coordinates[0].map(number).join(", ")),
  detector: ({ predictions, scores }) =>
    headline(`${t("Score")} ${number(scores[0])}`, predictions[0] ? t("Anomaly") : t("Ordinary")),
  ruleset: (reply) => recommendations(reply.recommendations),
  recommender: (reply) => offers(reply.recommendations),
};

/** For a family with no display of its own. */
const asJson = (reply) => h("pre", JSON.stringify(reply, null, 1));

function termPushes(terms, signed) {
  const hasSeveral = new Set(terms.map(({ feature }) => feature)).size > 1;
  const pair = ({ feature, term, contribution }) => {
    const name = term === ABSENT ? t("(those it lacks)") : term;
    return [hasSeveral ? `${feature}: ${name}` : name, contribution];
  };
  return terms.length > 0 && [h("h3", t("What each word or item contributed")), bars(terms.map(pair), signed)];
}

function baseNote(base, label) {
  if (label === undefined) return t("Measured from {base}, the mean over the training rows.", { base: number(base) });
  const values = { label: cell(label), base: number(base) };
  return t("To the probability of {label}, measured from {base}, its mean over the training rows.", values);
}

function reasons({ class: label, path, neighbors, base, contributions = {}, terms = [] }) {
  if (path?.length)
    return [
      h("h3", t("Its way through the tree")),
      h(
        "ol.rules",
        path.map((step) => h("li", step)),
      ),
    ];
  if (neighbors?.length) {
    const headers = [t("Row, from 0"), t("Distance"), ...("actual" in neighbors[0] ? [t("Its value")] : [])];
    const row = ({ row: index, distance, actual }) => [index, number(distance), cell(actual)].slice(0, headers.length);
    return [h("h3", t("Nearest training rows")), table(headers, neighbors.map(row))];
  }
  const pushes = Object.entries(contributions).filter(([, value]) => typeof value === "number");
  if (!pushes.length) return false;
  const largest = pushes.reduce((most, [, value]) => Math.max(most, Math.abs(value)), 0) || 1;
  const decimals = Math.min(Math.max(2 - Math.floor(Math.log10(largest)), 0), 10);
  const signed = (value) => (value > 0 ? "+" : "") + value.toFixed(decimals);
  return [
    h("h3", t("What each column contributed")),
    typeof base === "number" && h("p.note", baseNote(base, label)),
    bars(pushes, signed),
    termPushes(terms, signed),
  ];
}

export const answer = ({ family, target }, reply) => [
  (answers[family] ?? asJson)(reply, target),
  reasons(reply.explanations?.[0] ?? {}),
];

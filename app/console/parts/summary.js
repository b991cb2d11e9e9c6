// What a model learned. Each part appears if the summary has its fields, whatever the algorithm.

import { act, get, path } from "../lib/api.js";
import { bars } from "../lib/bars.js";
import { facts, fill, h, submitButton, table } from "../lib/dom.js";
import { form, later } from "../lib/faults.js";
import { bodyOf, textField } from "../lib/fields.js";
import { cell, firstOf, number, percent, rowCount } from "../lib/format.js";
import { t } from "../lib/language.js";

const MOST_LINES = 30;
const MOST_RESULTS = 10;

const titled = (title, content, total = 0) => [h("h3", title), content, h("p.note", firstOf(MOST_LINES, total))];

function figures(learned) {
  const names = {
    n_clusters: t("Clusters"),
    silhouette: t("Silhouette"),
    n_noise: t("Noise rows"),
    eps: "eps",
    depth: t("Depth"),
    n_leaves: t("Leaves"),
    n_labelled: t("Labelled rows"),
    n_unlabelled: t("Unlabelled rows"),
    n_components: t("Dimensions"),
    trustworthiness: t("Trustworthiness"),
    kl_divergence: t("KL divergence"),
    n_anomalies: t("Anomalies"),
    threshold: t("Threshold"),
    n_baskets: t("Baskets"),
    n_users: t("Users"),
    n_interactions: t("Interactions"),
    n_itemsets: t("Itemsets"),
    n_rules: t("Rules"),
  };
  const known = Object.entries(names).filter(([key]) => typeof learned[key] === "number");
  return known.length > 0 && facts(known.map(([key, name]) => [name, number(learned[key])]));
}

function importancesNote(measuredOn) {
  if (measuredOn === "test") return t("Shares of the loss that shuffling each column adds, on held-out rows.");
  if (measuredOn === "train") return t("Shares of the loss that shuffling each column adds, on the training rows.");
  return t("An earlier version measured these, and could rank a useless column highly. Retrain the model.");
}

function importances({ importances: shares, importances_on: measuredOn }) {
  const pairs = Object.entries(shares);
  const content = pairs.some(([, share]) => share > 0)
    ? [h("p.note", importancesNote(measuredOn)), bars(pairs, percent, 1)]
    : h("p", t("No single column helps the model beyond chance."));
  return titled(t("What matters most"), content);
}

function treeRules(rules) {
  const lines = rules.slice(0, MOST_LINES).map((rule) => h("li", rule));
  return titled(t("Rules"), h("ol.rules.scroll", { tabindex: 0 }, lines), rules.length);
}

/** One column of weights for a regressor; else one for each class, for the last of two, or for each pair. */
function coefficients({ coefficients: weights, intercept, pairs }, classes) {
  const sets = [weights].flat();
  const towards = classes?.slice(-sets.length).map((label) => t("Towards {label}", { label: cell(label) }));
  const headers = pairs?.map((pair) => pair.join(" / ")) ?? towards ?? [t("Weight")];
  const names = Object.keys(sets[0] ?? {});
  const largest = (name) => Math.max(...sets.map((set) => Math.abs(set[name] ?? 0)));
  if (names.length > MOST_LINES) names.sort((one, other) => largest(other) - largest(one));
  const rows = names.slice(0, MOST_LINES).map((name) => [name, ...sets.map((set) => number(set[name]))]);
  rows.push([h("em", t("intercept")), ...[intercept].flat().map(number)]);
  return titled(t("Coefficients"), table([t("Column"), ...headers], rows), names.length);
}

function profiles(all) {
  const profile = ({ cluster, size, marks }) =>
    h(
      "div.tile",
      h("strong", t("Cluster {cluster}", { cluster })),
      h("span.note", rowCount(size)),
      h(
        "ul",
        marks.map((mark) => h("li", mark)),
      ),
    );
  return titled(t("What marks each cluster"), h("div.stack", all.slice(0, MOST_LINES).map(profile)), all.length);
}

function components({ explained_variance_ratio: shares, components: weights, columns }) {
  const names = shares.slice(0, MOST_LINES).map((_, index) => t("Component {number}", { number: index + 1 }));
  const row = (column, index) => [column, ...names.map((_, component) => number(weights[component]?.[index]))];
  return [
    titled(
      t("Variance explained"),
      bars(
        names.map((name, index) => [name, shares[index]]),
        percent,
        1,
      ),
    ),
    weights &&
      columns &&
      titled(t("Coefficients"), table([t("Column"), ...names], columns.slice(0, MOST_LINES).map(row)), columns.length),
  ];
}

function associationRules(route) {
  const found = h("div");
  const show = ({ items, total }) => {
    const row = ({ antecedent, consequent, support, confidence, lift }) => [
      antecedent.join(" + "),
      consequent.join(" + "),
      percent(support),
      percent(confidence),
      number(lift),
    ];
    const headers = [t("If"), t("Then"), t("Support"), t("Confidence"), t("Lift")];
    return fill(found, table(headers, items.map(row)), h("p.note", firstOf(items.length, total)));
  };
  const filter = async (element) => {
    const { item } = bodyOf(element);
    show(await act("GET", route, { query: { limit: MOST_RESULTS, where: item && `consequent:${item}` } }));
  };
  return [
    h("h3", t("Strongest rules")),
    later(async () => show(await get(route, { limit: MOST_RESULTS }))),
    form(
      filter,
      h("div.inline", textField({ at: ["item"], label: t("Only rules that lead to") }), submitButton(t("Filter"))),
    ),
  ];
}

async function strangestRows(route) {
  const { items } = await get(route, { sort: "-score", limit: MOST_RESULTS });
  const row = (each) => [each.row, number(each.score), each.anomaly ? t("yes") : t("no")];
  return table([t("Row, from 0"), t("Score"), t("Anomaly")], items.map(row));
}

export function summary({ id, family, classes, summary: learned }) {
  const results = path`models/${id}/results`;
  return [
    figures(learned),
    learned.importances && importances(learned),
    learned.rules && treeRules(learned.rules),
    learned.coefficients && coefficients(learned, classes),
    learned.profiles && profiles(learned.profiles),
    learned.explained_variance_ratio && components(learned),
    family === "detector" &&
      titled(
        t("Strangest rows"),
        later(() => strangestRows(results)),
      ),
    family === "ruleset" && associationRules(results),
  ];
}

// What a model learned. Each part appears if the summary has its fields, whatever the algorithm.

import { bars } from "../lib/bars.js";
import { facts, h, table } from "../lib/dom.js";
import { cell, number, percent, rowCount } from "../lib/format.js";
import { sentences, t } from "../lib/language.js";
import { coefficients, loadings } from "./coefficients.js";
import { algorithmName } from "./families.js";
import { listing } from "./listing.js";
import { paramsText } from "./search.js";

const titled = (title, ...content) => [h("h3", title), content];

/** The scores are those of one fit, and what is shown here may be another's. */
function whichFit({ evaluation, n_rows }) {
  const { method, refit, train } = evaluation ?? {};
  if (method === "holdout" && refit === false) {
    return t("This is the tested model, fitted on the {rows} that were not held out.", {
      rows: rowCount(train.n_rows),
    });
  }
  const values = { rows: rowCount(n_rows) };
  if (refit) {
    return t(
      "After the test, the model was fitted again on all {rows}, and this is that fit. To see the tested one, train with “holdout” and “keep the tested model” under More options.",
      values,
    );
  }
  return method === "cv" && t("After the test, the model was fitted on all {rows}, and this is that fit.", values);
}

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
    n_items: t("Items"),
    n_interactions: t("Interactions"),
    n_itemsets: t("Itemsets"),
    n_rules: t("Rules"),
  };
  const known = Object.entries(names).filter(([key]) => typeof learned[key] === "number");
  return known.length > 0 && facts(known.map(([key, name]) => [name, number(learned[key])]));
}

function members(all) {
  const row = ({ algorithm, params, weight }) => [
    [algorithmName(algorithm), h("small.settings", paramsText(params))],
    percent(weight),
  ];
  const rows = all.toSorted((one, other) => other.weight - one.weight).map(row);
  const note = t("Its answer is the weighted mean of theirs.");
  return titled(t("Members of the ensemble"), h("p.note", note), table([t("Algorithm"), t("Weight")], rows));
}

function importancesNote(measuredOn) {
  if (measuredOn === "test") return t("Shares of the loss that shuffling each column adds, on held-out rows.");
  if (measuredOn === "train") return t("Shares of the loss that shuffling each column adds, on the training rows.");
  return t("An earlier version measured these, and could rank a useless column highly. Retrain the model.");
}

function importances({ importances: shares, importances_on: measuredOn }) {
  const pairs = Object.entries(shares).filter(([, share]) => share > 0);
  const unshown = Object.keys(shares).length > pairs.length && t("No other column helps beyond chance.");
  const content = pairs.length
    ? [h("p.note", sentences(importancesNote(measuredOn), unshown)), bars(pairs, percent, 1)]
    : h("p", t("No single column helps the model beyond chance."));
  return titled(t("What matters most"), content);
}

function treeRules(rules) {
  const line = ([index, rule]) => h("li", { value: index + 1 }, rule);
  const search = [t("Find a rule"), ([, rule]) => rule];
  return titled(
    t("Rules"),
    listing([...rules.entries()], (page) => h("ol.rules", page.map(line)), { search }),
  );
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
  return titled(
    t("What marks each cluster"),
    listing(all, (page) => h("div.tiles.profiles", page.map(profile)), { size: 12 }),
  );
}

function components(learned) {
  const shares = learned.explained_variance_ratio;
  const names = shares.map((_, index) => t("Component {number}", { number: index + 1 }));
  const pairs = names.map((name, index) => [name, shares[index]]);
  return [
    titled(t("Variance explained"), bars(pairs, percent, 1)),
    learned.components && learned.columns && titled(t("Coefficients"), loadings(learned, names)),
  ];
}

function commonest(items) {
  const pairs = items.map(({ item, share, support }) => [cell(item), share ?? support]);
  return titled(t("The commonest items"), bars(pairs, percent));
}

export function summary(model) {
  const learned = model.summary;
  return [
    h("p.note", whichFit(model)),
    figures(learned),
    learned.members && members(learned.members),
    learned.importances && importances(learned),
    learned.rules && treeRules(learned.rules),
    learned.coefficients && titled(t("Coefficients"), coefficients(model)),
    learned.profiles && profiles(learned.profiles),
    learned.explained_variance_ratio && components(learned),
    learned.top_items && commonest(learned.top_items),
  ];
}

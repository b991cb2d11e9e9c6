// The worked examples that end on a model's page. Each is made once, and opened again after that.

import { act, get } from "../lib/api.js";
import { isChinese, t } from "../lib/language.js";
import { debtTable, exampleTable, word } from "./tables.js";

const LABELS_PER_DIGIT = 5;

async function named(collection, name) {
  const { items } = await get(collection, { search: name });
  return items.find((each) => each.name === name);
}

const from = (route, body) => async (name) => act("POST", route, { body: { name, ...(await body()) } });
const uploaded = (table) => from("datasets", () => (typeof table === "string" ? exampleTable(table) : table()));
const generated = (recipe) => from("datasets/generate", () => recipe);
const derived = (dataset, step) => from(`datasets/${dataset}/derive`, () => ({ steps: [step] }));

/** `data` names a built-in dataset, or makes one with the name that it is given. */
function example(title, about, family, data, request = {}) {
  const name = t("Example: {title}", { title });
  const train = async () => {
    const dataset = typeof data === "string" ? data : ((await named("datasets", name)) ?? (await data(name))).id;
    return act("POST", `${family}s`, { body: { name, dataset, ...request }, prefer: "wait=0" });
  };
  return { title, about, page: async () => ["models", ((await named("models", name)) ?? (await train())).id] };
}

async function digitsWithFewLabels() {
  const { items } = await get("datasets/digits/rows", { limit: 2000 });
  const met = Array(10).fill(0);
  const rows = items.map((row) => ({ ...row, target: ++met[row.target] > LABELS_PER_DIGIT ? null : row.target }));
  return { columns: Object.keys(rows[0]), rows: rows.map(Object.values) };
}

export const withLabels = () => [
  example(t("Who will default"), t("A decision tree from ten borrowers."), "classifier", uploaded(debtTable), {
    target: word("defaulted"),
    algorithm: "decision_tree",
    params: { criterion: "entropy" },
    validation: { method: "none" }, // Ten rows can show how a tree is grown, but cannot test it.
  }),
  example(t("Advertising and sales"), t("Linear regression on a 70/30 split."), "regressor", uploaded("advertising"), {
    target: word("sales"),
    algorithm: "linear",
    validation: { method: "holdout", test_size: 0.3 },
    seed: 42,
  }),
  example(
    t("Setosa against the rest"),
    t("Logistic regression draws a straight line."),
    "classifier",
    derived("iris", { op: "recode", column: "species", values: { setosa: "setosa" }, default: t("other") }),
    { target: "species", features: ["sepal_length", "sepal_width"], algorithm: "logistic" },
  ),
  example(t("The best k"), t("Too few neighbours learn the noise, and too many blur."), "classifier", "iris", {
    target: "species",
    algorithm: "knn",
    search: { grid: { n_neighbors: Array.from({ length: 15 }, (_, index) => 2 * index + 1) } },
  }),
  example(t("Support vectors"), t("A support vector machine on standardised irises."), "classifier", "iris", {
    target: "species",
    algorithm: "svm",
    params: { kernel: "rbf" },
    preprocess: { scale: "standard" },
  }),
  example(
    t("Few labels"),
    t("Five labels for each digit spread to all the others."),
    "classifier",
    uploaded(digitsWithFewLabels),
    {
      target: "target",
      algorithm: "label_spreading",
      preprocess: { scale: "none" },
    },
  ),
];

export const withoutLabels = () => [
  example(t("Six points"), t("The nearest clusters merge, one by one."), "clusterer", uploaded("six-points"), {
    algorithm: "hierarchical",
    params: { linkage: "single", n_clusters: 2 },
  }),
  example(
    t("Three blobs"),
    t("k-means finds how many there are."),
    "clusterer",
    generated({ kind: "blobs", n_rows: 300, centers: 3, cluster_std: 0.6, seed: 42 }),
  ),
  example(
    t("Random points"),
    t("Clusters even where there are none. See the silhouette."),
    "clusterer",
    generated({ kind: "uniform", n_rows: 100, seed: 0 }),
    { params: { n_clusters: 3 } },
  ),
  example(
    t("Headlines"),
    t("Eight headlines fall into topics."),
    "clusterer",
    uploaded(isChinese() ? "headlines-zh" : "headlines-en"),
  ),
  example(
    t("A map of digits"),
    t("t-SNE turns 64 pixels into two coordinates."),
    "reducer",
    derived("digits", { op: "sample", n_rows: 400 }),
    { algorithm: "tsne", exclude: ["target"] },
  ),
  example(t("The odd payment"), t("One of a hundred does not fit."), "detector", uploaded("payments"), {
    params: { contamination: 0.01 },
  }),
  example(t("Beer and nappies"), t("Association rules from five baskets."), "ruleset", uploaded("baskets"), {
    params: { min_support: 0.6, min_confidence: 0.75 },
  }),
];

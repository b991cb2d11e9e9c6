// What was entered in the Train form, kept for each dataset until the tab closes.

import { draft, keepFields } from "../lib/drafts.js";
import { nameOf } from "../lib/format.js";

const COLUMN_FIELDS = ["target", "exclude", "basket", "user", "item", "rating", "time", "group_by", "order_by"];

const latest = draft("train");

/** The dataset that the form last showed, unless a newer one has come since. */
export function latestDataset(datasets) {
  const { id, newest } = latest.get() ?? {};
  return (newest === datasets[0].id && datasets.find((each) => each.id === id)) || datasets[0];
}

export const rememberDataset = ({ id }, datasets) => latest.set({ id, newest: datasets[0].id });

/** `algorithms` are the names of all of them. Each has its own parameters: ridge's `alpha` is not the network's. */
export function trainDraft(dataset, algorithms) {
  // By name, so that the form outlives a correction of the dataset.
  const key = (part, owner = dataset) => JSON.stringify(["train", nameOf(owner), part]);
  const parts = ["choices", "columns", "options", ...algorithms];
  const choices = { algorithms: {}, ...draft(key("choices")).get() };
  const save = () => draft(key("choices")).set(choices);

  function keyOf(at, algorithm) {
    if (["dataset", "algorithm"].includes(at[0])) return undefined;
    if (["params", "searched", "search"].includes(at[0])) return key(algorithm);
    return key(COLUMN_FIELDS.includes(at.at(-1)) ? "columns" : "options");
  }
  return {
    family: choices.family,
    /** The one that was chosen for this family, or else the latest choice if the family has it too. */
    algorithm: (family, offered) =>
      [choices.algorithms[family], choices.latest].find((name) => offered.includes(name)) ?? offered[0],
    chooseFamily(family) {
      choices.family = family;
      save();
    },
    chooseAlgorithm(family, algorithm) {
      choices.latest = choices.algorithms[family] = algorithm;
      save();
    },
    keep: (form, currentAlgorithm) => keepFields(form, (at) => keyOf(at, currentAlgorithm())),
    /** Takes the form along to another dataset, which keeps its own choice of columns if it has one. */
    carryTo(other) {
      for (const part of parts) {
        const [value, theirs] = [draft(key(part)).get(), draft(key(part, other))];
        if (value && !(part === "columns" && theirs.get())) theirs.set(value);
      }
    },
    clear: () => parts.forEach((part) => draft(key(part)).clear()),
    /** The training that the form has started: {id, since}. */
    running: draft(key("running")),
  };
}

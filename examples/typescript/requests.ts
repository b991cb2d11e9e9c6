// What must compile and what must not. A line under @ts-expect-error fails the check if the compiler accepts it.

import type { ClassifierRequest } from "./client.js";

const iris = { dataset: "iris", target: "species" };

export const accepted: ClassifierRequest[] = [
  { dataset: "iris", target: "species" },
  { ...iris, algorithm: "knn" },
  { ...iris, algorithm: "knn", params: { n_neighbors: 3 }, validation: { folds: 3 } },
  { ...iris, algorithm: "self_training", params: { base: { params: { C: 10 } } } },
];

export const refused: ClassifierRequest[] = [
  // @ts-expect-error: a misspelt parameter
  { ...iris, algorithm: "knn", params: { n_neighbours: 3 } },
  // @ts-expect-error: a misspelt parameter beside a right one
  { ...iris, algorithm: "knn", params: { weights: "distance", n_neighbours: 3 } },
  // @ts-expect-error: another algorithm's parameter
  { ...iris, algorithm: "knn", params: { n_neighbors: 3, max_depth: 3 } },
  // @ts-expect-error: a parameter with no algorithm
  { ...iris, params: { max_depth: 3 } },
  // @ts-expect-error: a value of the wrong type
  { ...iris, algorithm: "decision_tree", params: { max_depth: "3" } },
  // @ts-expect-error: a regressor's algorithm
  { ...iris, algorithm: "ridge" },
  // @ts-expect-error: no target
  { dataset: "iris" },
];

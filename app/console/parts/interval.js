// The choice of a regressor's prediction interval.

import { choiceField } from "../lib/fields.js";
import { t } from "../lib/language.js";

/** Each percentage, with the held-out rows that it takes. */
const ROWS_NEEDED = { 50: 1, 80: 4, 90: 9, 95: 19, 99: 99 };

/** False for a model that has no held-out errors to give one from. */
export function intervalField({ family, evaluation }, value) {
  if (family !== "regressor" || !evaluation.uncertainty) return false;
  const possible = Object.keys(ROWS_NEEDED).filter((share) => evaluation.test.n_rows >= ROWS_NEEDED[share]);
  const choices = [[undefined, t("none")], ...possible.map((share) => [share / 100, `${share}%`])];
  return choiceField({ at: ["interval"], label: t("Prediction interval"), choices, value });
}

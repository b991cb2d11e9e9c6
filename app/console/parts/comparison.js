// Several models' scores on the same rows.

import { h, table } from "../lib/dom.js";
import { warningList } from "../lib/faults.js";
import { number, rowCount } from "../lib/format.js";
import { sentences, t } from "../lib/language.js";
import { estimate, measuresIn } from "./measures.js";

function verdict({ model, standing: { against, beyond_chance, detail } }, labelOf) {
  const words = detail.replace(against, () => labelOf(against)); // The service calls a model with no name by its id.
  const name = labelOf(model);
  if (!beyond_chance) return h("p.verdict.neutral", h("strong", t("{name} leads, but not clearly", { name })), words);
  return h("p.verdict.good", h("strong", t("The best is {name}", { name })), words);
}

/** `items` are those of /v1/models/compare, and `labelOf` names a model by its id. */
export function comparison(items, labelOf) {
  const [{ metrics, n_rows, n_seen }] = items;
  const best = items.find(({ standing }) => standing?.is_best);
  const row = (measure) => [
    h("span.wrapped", measure.name),
    ...items.map((each) => estimate(measure, each.metrics, each.uncertainty)),
  ];
  const warnings = new Map(items.flatMap((each) => each.warnings).map((warning) => [warning.detail, warning]));
  const note = sentences(
    t("Scored on {rows}, with 95% intervals.", { rows: rowCount(n_rows) }),
    n_seen > 0 && t("Left out, since a model had learned from them: {count}.", { count: number(n_seen) }),
  );
  return [
    best && verdict(best, labelOf),
    warningList([...warnings.values()]),
    table([t("Measure"), ...items.map(({ model }) => h("span.wrapped", labelOf(model)))], measuresIn(metrics).map(row)),
    h("p.note", note),
  ];
}

// Why a row got its answer: a path, neighbours, or what each column and word contributed.

import { bars } from "../lib/bars.js";
import { h, table } from "../lib/dom.js";
import { cell, number, percent } from "../lib/format.js";
import { t } from "../lib/language.js";
import { markedText } from "./marked-text.js";

const ABSENT = "(absent)";

const treePath = (steps) => [
  h("h3", t("Its way through the tree")),
  h(
    "ol.rules",
    steps.map((step) => h("li", step)),
  ),
];

function nearest(neighbors) {
  const headers = [t("Row, from 0"), t("Distance"), ...("actual" in neighbors[0] ? [t("Its value")] : [])];
  const row = ({ row: index, distance, actual }) => [index, number(distance), cell(actual)].slice(0, headers.length);
  return [h("h3", t("Nearest training rows")), table(headers, neighbors.map(row))];
}

/** What the contributions add up to: a title, a note, and the factor that gives their unit. */
function subject({ target }, { class: label, base, runner_up }, { predictions }) {
  if (label !== undefined) {
    const values = { label: cell(label), base: percent(base) };
    const note = t("In percentage points, from {base}, its mean over the training rows.", values);
    return [t("What moved the probability of {label}", values), note, 100];
  }
  if (runner_up != null) {
    const title = t("Why cluster {cluster} and not cluster {other}", { cluster: predictions[0], other: runner_up });
    return [title, t("Each column's part in the difference of the squared distances to their centres."), 1];
  }
  const title = target === null ? t("What moved the score") : t("What moved {column}", { column: target });
  return [title, t("Measured from {base}, the mean over the training rows.", { base: number(base) }), 1];
}

function termPushes(terms, row, format) {
  const byColumn = Map.groupBy(terms, ({ feature }) => feature);
  const pair = ({ term, contribution }) => [term === ABSENT ? t("(those it lacks)") : term, contribution];
  const isPresent = ({ term }) => term !== ABSENT;
  return [...byColumn].map(([column, own]) => [
    h("h3", t("Word by word in {column}", { column })),
    typeof row[column] === "string" && markedText(row[column], own.filter(isPresent)),
    bars(own.map(pair), format),
  ]);
}

export function reasons(model, row, reply) {
  const [explanation] = reply.explanations;
  const { path, neighbors, contributions = {}, terms = [] } = explanation;
  if (path?.length) return treePath(path);
  if (neighbors?.length) return nearest(neighbors);
  const pushes = Object.entries(contributions).filter(([, value]) => typeof value === "number");
  if (!pushes.length) return false;
  const [title, note, unit] = subject(model, explanation, reply);
  const largest = pushes.reduce((most, [, value]) => Math.max(most, Math.abs(value * unit)), 0) || 1;
  const decimals = Math.min(Math.max(2 - Math.floor(Math.log10(largest)), 0), 10);
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals, signDisplay: "exceptZero" };
  const signed = (value) => (value * unit).toLocaleString("en", digits);
  return [h("h3", title), h("p.note", note), bars(pushes, signed), termPushes(terms, row, signed)];
}

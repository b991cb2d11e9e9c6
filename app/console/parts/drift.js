// Whether new rows are still like those that a model learned from.

import { act, get, path } from "../lib/api.js";
import { card, fill, h, submitButton, table } from "../lib/dom.js";
import { attempt, form, later, warningList } from "../lib/faults.js";
import { bodyOf, choiceField } from "../lib/fields.js";
import { percent, rowCount } from "../lib/format.js";
import { t } from "../lib/language.js";
import { dropZone } from "./drop-zone.js";
import { listing } from "./listing.js";
import { datasetChoice, featureNames } from "./model-datasets.js";
import { pictures } from "./pictures.js";

const USUAL_DAYS = 7;
const FEW_ROWS = 200;

function verdict({ drifted, n_rows }) {
  const rows = rowCount(n_rows);
  if (drifted) {
    const advice = t(
      "Its answers may still be right. Once the outcomes are known, compare or retrain it on such rows.",
    );
    return h("p.verdict", h("strong", t("Drift in {rows}", { rows })), advice);
  }
  const title = h("strong", t("No drift shows in {rows}", { rows }));
  if (n_rows < FEW_ROWS) return h("p.verdict.neutral", title, t("In so few rows, only a large change would."));
  return h("p.verdict.good", title, t("They are like the rows that the model learned from."));
}

function report(found) {
  if (!found.n_rows) return h("p.note", t("There are no rows to compare yet."));
  const row = ({ drifted, distance, detail }) => [
    detail,
    percent(distance),
    drifted ? h("strong.drifted", t("yes")) : t("no"),
  ];
  const worstFirst = [found.answers, ...found.features].sort(
    (one, other) => other.drifted - one.drifted || other.distance - one.distance,
  );
  const draw = (page) => table([t("What changed"), t("Distance"), t("Drifted")], page.map(row));
  return [
    verdict(found),
    warningList(found.warnings),
    listing(worstFirst, draw, { search: [t("Find a column"), ({ detail }) => detail] }),
    h("p.note", t("The distance is about the share of rows that would have to change to match the training rows.")),
  ];
}

function predictedRows(route) {
  const place = h("div");
  const show = (load) =>
    fill(
      place,
      later(async () => h("div.stack", report(await load))),
    );
  const period = choiceField({
    label: t("Period"),
    choices: [1, USUAL_DAYS, 30, 90].map((days) => [
      days,
      days === 1 ? t("since yesterday") : t("the last {days} days", { days }),
    ]),
    value: USUAL_DAYS,
    onchange: (days) => show(act("GET", route, { query: { days } })),
  });
  show(get(route, { days: USUAL_DAYS }));
  return [h("p.note", t("A model is only right about rows like those that it learned from.")), period, place];
}

async function givenRows(model, route) {
  const result = h("div.stack", { role: "status" });
  const check = async (name, options) => {
    fill(result);
    fill(result, h("h3", name), report(await act("POST", route, options)));
    result.scrollIntoView({ block: "nearest" });
  };
  const dataset = await datasetChoice(model, featureNames(model));
  const zone = dropZone(t("Drop a file here, or choose one"), t("It is compared, and not kept."), (file) =>
    attempt(element, () => check(file.name, { file })),
  );
  const element = form(
    () => check(dataset.querySelector(":checked").text, { body: bodyOf(dataset.parentElement) }),
    h("div", dataset),
    h("div.actions", submitButton(t("Check"))),
    zone,
    result,
  );
  return element;
}

export function driftPage(model) {
  const route = path`models/${model.id}/drift`;
  const checks = h(
    "div.columns",
    card(t("The rows that it was asked about"), predictedRows(route)),
    card(
      t("Check other rows"),
      later(() => givenRows(model, route)),
    ),
  );
  return [checks, pictures(path`models/${model.id}`, featureNames(model), ({ kind }) => kind === "drift")];
}

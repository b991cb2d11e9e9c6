// One model: how good it is, what it learned, and using it.

import { path } from "../lib/api.js";
import { card, facts, h, heading, table } from "../lib/dom.js";
import { attempt, later, Refusal, showRefusal, warningList } from "../lib/faults.js";
import { firstOf, number, rowCount } from "../lib/format.js";
import { stringify } from "../lib/json.js";
import { t } from "../lib/language.js";
import { go } from "../lib/router.js";
import { deleteButton } from "../parts/delete-button.js";
import { evaluationCard } from "../parts/evaluation.js";
import { algorithmName, familyName, modelName } from "../parts/families.js";
import { pictures } from "../parts/pictures.js";
import { follow } from "../parts/progress.js";
import { scoreFile } from "../parts/score-file.js";
import { summary } from "../parts/summary.js";
import { tryIt } from "../parts/try-it.js";

const MOST_TRIALS = 50;

function unfinished(model) {
  const place = h("div");
  if (model.error) showRefusal(place, new Refusal(model.error));
  else {
    attempt(place, async () => {
      const ended = await follow(model, place);
      go(place, "models", ...(ended ? [ended.id] : []));
    });
  }
  return card(model.error ? t("The training failed") : t("Progress"), place);
}

const settings = (params) => Object.entries(params).map(([name, value]) => [name, stringify(value)]);

function trials({ metric, trials: all }) {
  const row = ({ algorithm, params, score }) => {
    const rivals = all.filter((other) => other.algorithm === algorithm);
    const varied = settings(params).filter(([name, value]) =>
      rivals.some((other) => stringify(other.params[name]) !== value),
    );
    return [algorithmName(algorithm), varied.map((pair) => pair.join(" = ")).join(", "), number(score)];
  };
  return [
    h("h3", t("What was tried")),
    table([t("Algorithm"), t("Parameters"), metric], all.slice(0, MOST_TRIALS).map(row)),
    h("p.note", firstOf(MOST_TRIALS, all.length)),
  ];
}

function recipe({ params, features, ignored, search }) {
  return h(
    "details.card",
    h("summary", t("How it was made")),
    h(
      "div.stack",
      h("h3", t("Learned from")),
      h(
        "p",
        features.map(({ name }) => h("span.chip", name)),
      ),
      ignored.length > 0 &&
        table(
          [t("Left out"), t("Why")],
          ignored.map(({ name, reason }) => [name, reason]),
        ),
      h("h3", t("Parameters")),
      facts(settings(params)),
      search && trials(search),
    ),
  );
}

export async function modelView(id, open) {
  const model = await open(path`models/${id}`);
  const route = path`models/${model.id}`;
  const about = [
    familyName(model.family),
    algorithmName(model.algorithm),
    model.target !== null && t("predicts {column}", { column: model.target }),
    rowCount(model.n_rows),
  ];
  const top = heading(modelName(model), about.filter(Boolean).join(" · "), deleteButton(model, route, "models"));
  if (model.status !== "ready") return [top, unfinished(model)];
  return [
    top,
    warningList(model.warnings),
    h(
      "div.columns",
      h("div.stack", model.evaluation && evaluationCard(model.evaluation), card(t("What it learned"), summary(model))),
      h(
        "div.stack",
        card(
          t("Try it"),
          later(() => tryIt(model)),
        ),
        card(t("Score a file"), scoreFile(model)),
      ),
    ),
    pictures(
      route,
      model.features.map(({ name }) => name),
    ),
    recipe(model),
  ];
}

// What a search tried, and what it chose.

import { h, table } from "../lib/dom.js";
import { shortened } from "../lib/format.js";
import { stringify } from "../lib/json.js";
import { t } from "../lib/language.js";
import { algorithmName } from "./families.js";
import { listing } from "./listing.js";
import { measure } from "./measures.js";

export const paramsText = (params, names = Object.keys(params).filter((name) => params[name] !== null)) =>
  names.map((name) => `${name} = ${stringify(shortened(params[name] ?? null))}`).join(", ");

/** The names of the parameters in which the trials of `algorithm` differ. */
function varied(trials, algorithm) {
  const [first, ...others] = trials.filter((each) => each.algorithm === algorithm);
  const differs = (name) => others.some(({ params }) => stringify(params[name]) !== stringify(first.params[name]));
  return Object.keys(first?.params ?? {}).filter(differs);
}

function isChosen({ best, trials }) {
  const names = varied(trials, best.algorithm);
  return ({ algorithm, params }) =>
    algorithm === best.algorithm && paramsText(params, names) === paramsText(best.params, names);
}

/** The outcome of a search over a parameter or two. Null for a wider one, which only `trialList` shows. */
export function bestValues(search) {
  const { best, trials } = search;
  const [chosen, names] = [trials.find(isChosen(search)), varied(trials, best.algorithm)];
  const isNarrow = [1, 2].includes(names.length) && trials.every(({ algorithm }) => algorithm === best.algorithm);
  if (!chosen || !isNarrow) return null;
  const { name, format } = measure(search.metric);
  const note = t("The best of {count} tried. {measure} in the search: {score}", {
    count: trials.length,
    measure: name,
    score: format(chosen.score),
  });
  return h("p.best", h("strong", paramsText(best.params, names)), h("span.note", note));
}

export function trialList(search) {
  const [{ name, format }, wasChosen] = [measure(search.metric), isChosen(search)];
  const row = (trial) => [
    [
      algorithmName(trial.algorithm),
      h("small.settings", paramsText(trial.params, varied(search.trials, trial.algorithm))),
    ],
    [format(trial.score), " ", wasChosen(trial) && h("span.chip", t("chosen"))],
  ];
  const draw = (page) => table([t("Algorithm"), name], page.map(row));
  const isMixed = search.trials.some(({ algorithm }) => algorithm !== search.best.algorithm);
  return [
    isMixed && h("p.note", t("A simpler model is preferred to one that is barely better.")),
    listing(search.trials, draw, { size: 20 }),
  ];
}

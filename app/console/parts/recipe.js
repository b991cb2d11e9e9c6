// How a model was made: its columns, its parameters and what else was tried.

import { facts, h, table } from "../lib/dom.js";
import { stringify } from "../lib/json.js";
import { t } from "../lib/language.js";
import { trialList } from "./search.js";

export function recipe({ id, seed, params, features, ignored, search }) {
  const settings = Object.entries({ ...params, seed }).map(([name, value]) => [name, stringify(value)]);
  return h(
    "details.card",
    h("summary", t("How it was made")),
    h(
      "div.stack",
      h("p.note", t("Its id is {id}.", { id })),
      h("h3", t("Learned from")),
      h(
        "p",
        features.map(({ name }) => h("span.chip", name)),
      ),
      ignored.length > 0 &&
        table(
          [t("Left out"), t("Why")],
          ignored.map(({ name, reason }) => [name, h("span.wrapped", reason)]),
        ),
      h("h3", t("Parameters")),
      facts(settings),
      search && [h("h3", t("What was tried")), trialList(search)],
    ),
  );
}

// The page of any other session: its training, and its best action in each state.

import { send } from "../lib/api.js";
import { card, facts, h, table } from "../lib/dom.js";
import { cell, number } from "../lib/format.js";
import { t } from "../lib/language.js";
import { moveName } from "../maze/board.js";
import { paged } from "../parts/paged.js";
import { sessionHeading } from "./frame.js";
import { Learner } from "./learner.js";
import { algorithmNames, routeOf, worldName } from "./sessions.js";

function policyTable(route, { kind }) {
  const hasOwnWords = kind === "mdp" || kind === "external";
  const actionName = (action) => (!hasOwnWords && moveName(action)) || cell(action);
  const row = ({ state, action, value }) => [cell(state), actionName(action), number(value)];
  const draw = (items) => table([t("State"), t("Best action"), t("Value of that action")], items.map(row));
  return paged({ route: `${route}/policy`, draw, empty: t("There are none yet.") });
}

async function greedyScore(route) {
  const { mean_return, mean_steps } = await send("POST", `${route}/evaluate`);
  return facts([
    [t("Mean return, without exploring"), number(mean_return)],
    [t("Steps in an episode"), number(mean_steps)],
  ]);
}

export function generalPage(session) {
  const [route, { environment, agent }] = [routeOf(session), session];
  const policy = !environment.ranges && policyTable(route, environment);
  const learner = new Learner(session, (now) => {
    if (policy && now !== session) policy.show();
    if (environment.kind === "external") return h("p.note", t("Your program runs this world, through act and learn."));
    return now.steps > 0 && greedyScore(route);
  });
  return [
    sessionHeading(session, `${worldName(environment)} · ${algorithmNames()[agent.algorithm]} · γ = ${agent.gamma}`),
    h("div.columns", learner.card, policy && card(t("What it learned"), policy)),
    learner.pictures.element,
  ];
}

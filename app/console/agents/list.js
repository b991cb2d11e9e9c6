// The list of sessions, of every kind or of one.

import { h } from "../lib/dom.js";
import { moment, nameOf, number } from "../lib/format.js";
import { t } from "../lib/language.js";
import { link } from "../lib/router.js";
import { pagedList } from "../parts/paged.js";
import { pageOf, SESSIONS, worldName } from "./sessions.js";
import { episodeCount } from "./training.js";

const decisionCount = (count) => (count === 1 ? t("1 decision") : t("{count} decisions", { count: number(count) }));

function row(session) {
  const { environment, shape, decisions, episodes, training } = session;
  const experience = environment.kind === "bandit" ? decisionCount(decisions) : episodeCount(episodes);
  return [
    h("a", { href: link(...pageOf(session)) }, nameOf(session)),
    [worldName(environment), environment.kind === "grid" && ` ${shape.join(" × ")}`],
    training ? t("training") : experience,
    moment(session.created_at),
  ];
}

export function sessionList(kind) {
  const headers = [t("Name"), t("World"), t("Experience"), t("Created")];
  return pagedList({ route: SESSIONS, query: { kind }, headers, row, empty: t("There are none yet.") });
}

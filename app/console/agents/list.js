// The list of sessions, of every kind or of one.

import { h } from "../lib/dom.js";
import { moment, nameOf, number } from "../lib/format.js";
import { t } from "../lib/language.js";
import { link } from "../lib/router.js";
import { pagedList } from "../parts/paged.js";
import { episodeCount } from "./training.js";
import { pageOf, SESSIONS, worldName } from "./sessions.js";

function row(session) {
  const { environment, shape, decisions, episodes, training } = session;
  const experience =
    environment.kind === "bandit" ? t("Decisions: {count}", { count: number(decisions) }) : episodeCount(episodes);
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

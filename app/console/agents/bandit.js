// The page of a bandit: its report and budgets, and what it would choose.

import { act, get } from "../lib/api.js";
import { dialog } from "../lib/dialog.js";
import { button, card, facts, fill, h, submitButton, table } from "../lib/dom.js";
import { attempt, form, warningList } from "../lib/faults.js";
import { bodyOf, textField, valueField } from "../lib/fields.js";
import { cell, number, percent } from "../lib/format.js";
import { t } from "../lib/language.js";
import { sessionHeading, sessionPictures } from "./frame.js";
import { routeOf } from "./sessions.js";
import { shopCard } from "./shop-card.js";
import { shopOf } from "./shop.js";

const MOST_ACTIONS = 200;

const budgetOf = ({ budgets = {} }, action) => (Object.hasOwn(budgets, action) ? budgets[action] : undefined);

function budgetLeft(left, total) {
  if (left === null) return t("no limit");
  const words = t("{left} of {total}", { left: number(left), total: number(total) });
  return [h("div", words), h("progress", { max: total || 1, value: left, "aria-hidden": "true" })];
}

function report(session, environment, items) {
  const any = (name) => items.some((item) => item[name]);
  const columns = [
    [t("Action"), ({ action, retired }) => [cell(action), retired && h("div.note", t("retired"))]],
    [
      t("Chosen"),
      ({ decisions }) => [number(decisions), decisions > 0 && h("div.note", percent(decisions / session.decisions))],
    ],
    [t("Mean reward"), ({ mean_reward }) => number(mean_reward)],
    [t("Budget left"), ({ action, budget_left }) => budgetLeft(budget_left, budgetOf(environment, action))],
    any("pending_decisions") && [t("Awaiting a reward"), ({ pending_decisions }) => number(pending_decisions)],
    any("logged") && [t("From logs"), ({ logged }) => number(logged)],
    any("logged") && [t("Their mean reward"), ({ logged_mean_reward }) => number(logged_mean_reward)],
  ].filter(Boolean);
  const totals = [
    [t("Decisions"), number(session.decisions)],
    environment.horizon && [t("Decisions expected"), number(environment.horizon)],
  ];
  return [
    facts(totals.filter(Boolean)),
    table(
      columns.map(([header]) => header),
      items.map((item) => columns.map(([, format]) => format(item))),
    ),
    any("pending_decisions") &&
      h(
        "p.note",
        t(
          "A mean leaves out the decisions that await a reward. If only clicks are reported, it is too high until then.",
        ),
      ),
    warningList(session.warnings),
  ];
}

async function changeBudgets(route) {
  const environment = await get(`${route}/environment`);
  const total = (at, label, value, placeholder = t("no limit")) =>
    valueField({ at: ["environment", ...at], label, value, placeholder, blank: null });
  return dialog(
    t("Change the budgets"),
    t("Save"),
    (fields) => act("PATCH", route, { body: bodyOf(fields) }),
    h("p.note", t("A budget is the most decisions that an action may get, including those so far.")),
    environment.actions.map((action) => total(["budgets", action], cell(action), budgetOf(environment, action))),
    total(["horizon"], t("Decisions expected"), environment.horizon, t("not known")),
  );
}

function tryIt(route, features, shop) {
  const answer = h("div", { role: "status" });
  const featureField = ([name, type]) =>
    (type === "number" ? valueField : textField)({
      at: ["state", name],
      label: name,
      placeholder: shop?.devices.join(" / "),
      suggestions: shop?.devices,
    });
  const ask = async (fields) => {
    const { action } = await act("POST", `${route}/act`, { body: { state: {}, ...bodyOf(fields), explore: false } });
    fill(
      answer,
      h("div.answer", h("span", t("Its best guess, of the actions with budget left")), h("strong", cell(action))),
    );
  };
  const element = form(
    ask,
    h("p.note", t("Asking teaches it nothing and spends no budget.")),
    h("div.fields", Object.entries(features).map(featureField)),
    h("div.actions", submitButton(t("Ask"))),
    answer,
  );
  element.addEventListener("input", () => fill(answer));
  return element;
}

export function banditPage(first) {
  const [route, shop] = [routeOf(first), shopOf(first)];
  const [figures, asking, pictures] = [h("div.stack"), h("div"), sessionPictures(route)];

  async function refresh(isDone, getReport = get) {
    const [session, environment, { items }] = await Promise.all([
      get(route),
      get(`${route}/environment`),
      getReport(`${route}/report`, { limit: MOST_ACTIONS }),
    ]);
    fill(figures, report(session, environment, items));
    fill(asking, Object.keys(session.features).length > 0 && card(t("Try it"), tryIt(route, session.features, shop)));
    pictures.draw(isDone && session.decisions > 0);
  }

  const reload = () => refresh(true, (path, query) => act("GET", path, { query }));
  const reportCard = card(
    t("Report"),
    figures,
    h(
      "div.actions",
      button(t("Refresh"), () => attempt(figures, reload)),
      button(t("Change the budgets"), () =>
        attempt(figures, async () => (await changeBudgets(route)) && refresh(true)),
      ),
    ),
  );
  attempt(figures, () => refresh(true));
  return [
    sessionHeading(first, t("A bandit chooses one action for each visitor, and learns from the rewards.")),
    shop ? h("div.columns", shopCard(first, refresh), reportCard) : reportCard,
    pictures.element,
    asking,
  ];
}

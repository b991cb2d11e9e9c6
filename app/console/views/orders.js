// From a table of orders to a row for each customer, and on to segments or a recommender.

import { derive } from "../dataset/derive.js";
import { figureList } from "../dataset/figures.js";
import { groupingSteps, likelyColumns, periodNames, productOf, roles, usualFigures } from "../dataset/orders.js";
import { path } from "../lib/api.js";
import { card, fill, h, heading, submitButton } from "../lib/dom.js";
import { draft, keepFields } from "../lib/drafts.js";
import { form, Refusal, warningList } from "../lib/faults.js";
import { asChoices, bodyOf, choiceField, textField } from "../lib/fields.js";
import { nameOf, sizeOf } from "../lib/format.js";
import { t } from "../lib/language.js";
import { link } from "../lib/router.js";
import { freeName } from "../parts/naming.js";
import { pagedRows } from "../parts/paged.js";

function trainLink(label, dataset, preset) {
  return h("a.button.primary", { href: link("train", dataset.id, preset) }, label);
}

function roleFields({ columns }) {
  const likely = likelyColumns(columns);
  const roleField = ([role, { label, types }]) => {
    const names = columns.filter(({ type }) => types.includes(type)).map(({ name }) => name);
    return choiceField({ at: [role], label, choices: [[undefined, "–"], ...asChoices(names)], value: likely[role] });
  };
  return h("div.fields.roles", Object.entries(roles()).map(roleField));
}

const fieldOf = ({ op }) => [{ compute: "quantity", date_part: "period" }[op] ?? op];

function check({ user, time, period }, figures) {
  if (!user) throw new Refusal({ pointer: "/user", detail: t("Choose the column that says who bought.") });
  if (period && !time) throw new Refusal({ pointer: "/time", detail: t("A period needs a column of dates.") });
  const names = new Set(figures.map(({ name }) => name).filter(Boolean));
  if (names.size < figures.length) throw new Refusal({ detail: t("Give each figure a name of its own.") });
}

function groupedCard(grouped) {
  const page = h("a.button", { href: link("data", grouped.id) }, t("Open"));
  const segments = trainLink(t("Find segments"), grouped, { family: "clusterer" });
  return card(
    nameOf(grouped),
    h("div.tools", h("p.note", sizeOf(grouped)), h("div.actions", page, segments)),
    warningList(grouped.warnings),
    pagedRows({ route: path`datasets/${grouped.id}/rows`, columns: grouped.columns.map(({ name }) => name), size: 5 }),
  );
}

function recommending(dataset, { user, item, time }) {
  if (!user || !item) return h("p.note", t("Choose the customer and the item above."));
  return h(
    "div.tools",
    h("p.note", t("It learns from the orders as they are, and offers each customer what they have not had.")),
    trainLink(t("Train a recommender"), dataset, { family: "recommender", user, item, ...(time && { time }) }),
  );
}

export async function ordersView(id, open) {
  const dataset = await open(path`datasets/${id}`);
  const names = dataset.columns.map(({ name }) => name);
  const [edited, parts] = [draft(`figures:${dataset.id}`), roleFields(dataset)];
  const [figurePart, result, recommender] = [h("div.stack"), h("div", { role: "status" }), h("div")];
  let figures;
  // The figures follow the columns' parts until the user has edited them.
  const follow = () => {
    const chosen = bodyOf(parts);
    figures = edited.get() ?? usualFigures(chosen);
    // An edited figure may be of a product that is no longer chosen. It is shown as it is, and will be refused.
    const offered = new Set([...names, productOf(chosen), ...figures.map(({ of }) => of)].filter(Boolean));
    fill(
      figurePart,
      figureList(figures, [...offered], () => edited.set(figures)),
    );
    fill(recommender, recommending(dataset, chosen));
  };
  const usualName = t("{name}, by customer", { name: nameOf(dataset) });
  const group = async () => {
    const body = bodyOf(element);
    check(body, figures);
    const name = await freeName("datasets", body.name ?? usualName);
    fill(result, groupedCard(await derive(dataset, groupingSteps(dataset, body, figures), name, fieldOf)));
    result.scrollIntoView({ block: "center" });
  };
  const periods = [[undefined, t("no")], ...Object.entries(periodNames())];
  const element = form(
    group,
    card(t("What the columns hold"), parts),
    card(
      t("A row for each customer"),
      figurePart,
      h("p.note", t("A logarithm, taken of the figure plus 1, keeps a few large customers from outweighing the rest.")),
      h(
        "div.fields",
        choiceField({ at: ["period"], label: t("Split by period"), choices: periods }),
        textField({ at: ["name"], label: t("Name of the new table"), placeholder: usualName }),
      ),
      h("div.actions", submitButton(t("Make the table"))),
    ),
  );
  keepFields(element, `orders:${dataset.id}`);
  parts.addEventListener("change", follow);
  follow();
  const source = [h("a", { href: link("data", dataset.id) }, nameOf(dataset)), ` · ${sizeOf(dataset)}`];
  return [heading(t("Group orders"), source), element, result, card(t("Or recommend items"), recommender)];
}

// Turns what the user says about a table of orders into the steps that give a row for each customer.

import { t } from "../lib/language.js";

const LABELS = ["category", "text", "number"];

/** The parts that a column can play, with the types that can play it and the names that suggest it. */
export const roles = () => ({
  user: { label: t("Customer"), types: LABELS, like: /customer|client|user|member|buyer|客户|用户|会员|顾客|买家/i },
  order: { label: t("Order number"), types: LABELS, like: /invoice|order|receipt|transaction|订单|单号/i },
  item: { label: t("Item"), types: LABELS, like: /item|product|sku|stock|article|movie|book|商品|产品|物品|货/i },
  time: { label: t("Date"), types: ["datetime"], like: /./ },
  amount: { label: t("Amount or price"), types: ["number"], like: /amount|total|revenue|sales|price|金额|价/i },
  quantity: { label: t("Times the quantity"), types: ["number"], like: /quantity|qty|数量|件数/i },
});

const isUnitPrice = (name = "") => /price|单价|价格/i.test(name) && !/total|总/i.test(name);

/** By role, the name of the column that is likely to play it. A total is not multiplied by the quantity. */
export function likelyColumns(columns) {
  const likely = {};
  for (const [role, { types, like }] of Object.entries(roles())) {
    const free = columns.filter(({ name, type }) => types.includes(type) && !Object.values(likely).includes(name));
    const named = free.filter(({ name }) => like.test(name));
    // Of customer_id and customer_city, the one with more values tells customers apart. An order's amount is no id.
    const keys = named.filter(({ name }) => !roles().amount.like.test(name)).sort((a, b) => b.distinct - a.distinct);
    likely[role] = (types === LABELS ? keys : named)[0]?.name;
  }
  return isUnitPrice(likely.amount) ? likely : { ...likely, quantity: undefined };
}

/** The name of the column that is computed where the amount is a price for each unit. */
export const productOf = ({ amount, quantity }) => amount && quantity && `${amount} × ${quantity}`;

/** The usual figures of a customer that these roles allow, as {name, as, of}. */
export function usualFigures({ order, item, time, amount, quantity }) {
  return [
    time && { name: t("days_since"), as: "days_since", of: time },
    { name: t("orders"), ...(order ? { as: "distinct", of: order } : { as: "count" }) },
    amount && { name: t("spend"), as: "sum", of: productOf({ amount, quantity }) ?? amount },
    item && { name: t("different_items"), as: "distinct", of: item },
  ].filter(Boolean);
}

export const aggregateNames = () => ({
  count: t("count"),
  distinct: t("different values"),
  sum: t("sum"),
  mean: t("mean"),
  median: t("median"),
  min: t("least"),
  max: t("greatest"),
  first: t("first"),
  last: t("last"),
  days_since: t("days since the last"),
  items: t("list of items"),
});

export const periodNames = () => ({
  year: t("year"),
  year_month: t("month"),
  date: t("day"),
  weekday: t("weekday"),
  hour: t("hour"),
});

export function groupingSteps(dataset, { user, time, amount, quantity, period }, figures) {
  let periodColumn = period && periodNames()[period];
  while (dataset.columns.some(({ name }) => name === periodColumn)) periodColumn += "_";
  const columns = Object.fromEntries(figures.map(({ name, as, of }) => [name, { as, of }]));
  const product = productOf({ amount, quantity });
  const logged = figures.filter(({ log }) => log).map(({ name }) => name);
  return [
    product && { op: "compute", column: product, left: amount, operator: "*", right: quantity },
    periodColumn && { op: "date_part", column: periodColumn, of: time, part: period },
    { op: "group", by: periodColumn ? [user, periodColumn] : [user], columns },
    logged.length > 0 && { op: "log", columns: logged, plus: 1 },
  ].filter(Boolean);
}

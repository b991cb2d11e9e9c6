// The small tables of the worked examples. The scripts in examples/ fetch the same files.

import { Refusal } from "../lib/faults.js";
import { isChinese, t } from "../lib/language.js";

const WORDS = Object.entries({
  number: "编号",
  owns_house: "有房",
  marriage: "婚姻",
  income: "年收入",
  defaulted: "拖欠",
  yes: "是",
  no: "否",
  single: "单身",
  married: "已婚",
  divorced: "离婚",
  TV: "电视",
  website: "网站",
  WeChat: "微信",
  sales: "销售量",
  bread: "面包",
  milk: "牛奶",
  nappies: "尿布",
  beer: "啤酒",
  eggs: "鸡蛋",
  cola: "可乐",
  spend: "消费",
  visits: "到店次数",
  hour: "时刻",
  amount: "金额",
  headline: "标题",
});

/** A word of a table in the reader's language, whichever it is written in. */
export const word = (text) => WORDS.find((pair) => pair.includes(text))?.[isChinese() ? 1 : 0] ?? text;

async function textOf(file) {
  const reply = await fetch(new URL(`tables/${file}`, import.meta.url)).catch(() => null);
  if (!reply?.ok) throw new Refusal({ detail: t("The service does not answer. Is it still running?") });
  return reply.text();
}

/** The words that stand alone in a string, such as cells and the names of columns, are translated. */
export async function exampleTable(name) {
  return JSON.parse((await textOf(`${name}.json`)).replace(/"([^"]*)"/g, (_, text) => `"${word(text)}"`));
}

/** The course's file has no header. */
export async function debtTable() {
  const cellsOf = (line) => line.split(",").map((text) => Number(text) || word(text));
  const rows = (await textOf("debt.csv")).trim().split(/\r?\n/).map(cellsOf);
  return { columns: ["number", "owns_house", "marriage", "income", "defaulted"].map(word), rows };
}

// A form for one row or one basket, generated from the model's /schema.

import { act, get, path } from "../lib/api.js";
import { fill, h, submitButton } from "../lib/dom.js";
import { form, warningList } from "../lib/faults.js";
import { asChoices, bodyOf, choiceField, field, textField, valueField } from "../lib/fields.js";
import { t } from "../lib/language.js";
import { answer } from "./answer.js";
import { answerRoute } from "./families.js";

const MOST_TICKS = 60;

const itemsOf = (text) =>
  text
    .split(/[,，]/)
    .map((item) => item.trim())
    .filter(Boolean);

function cellField(name, schema, value) {
  const range = schema["x-range"];
  const hint = range?.length ? t("Seen: {min} to {max}", { min: range[0], max: range[1] }) : null;
  const about = { at: [name], column: name, label: name, hint, value, blank: null, placeholder: t("unknown") };
  const levels = schema.type === "boolean" ? [true, false] : schema.enum;
  if (levels) return choiceField({ ...about, choices: [[null, t("unknown")], ...asChoices(levels)] });
  if (schema.type === "array") return textField({ ...about, hint: t("With commas between them."), convert: itemsOf });
  if (schema.type !== "string") return valueField(about);
  return schema.format ? textField(about) : h("div.whole-row", textField({ ...about, placeholder: null }));
}

function rowQuestion(model, { properties, examples: [example] }) {
  // In the order of `features`: an object would put names like "2024" first.
  const fields = model.features.map(({ name }) => cellField(name, properties[name], example[name]));
  return { fields: h("div.fields.cells", fields), ask: (row) => ({ rows: [row], explain: true }) };
}

/** Ticks, not typed text, since an item's name may hold a comma. A long list is narrowed by a search. */
function basketQuestion({ items, examples }) {
  const known = (items.enum ?? []).map(String);
  const basket = new Set(examples?.[0].map(String));
  const ticks = h("fieldset.ticks");
  const tick = (item) => {
    const onchange = ({ target }) => (target.checked ? basket.add(item) : basket.delete(item));
    return h("label", h("input", { type: "checkbox", checked: basket.has(item), onchange }), item);
  };
  const offer = (text) => {
    const matches = known.filter((item) => item.toLowerCase().includes(text.toLowerCase())).slice(0, MOST_TICKS);
    // The schema of a large shop lists no items, so what was typed is offered as it is.
    fill(ticks, [...new Set([...basket, ...(matches.length || !text ? matches : [text])])].map(tick));
  };
  offer("");
  const search = h("input", { type: "search", oninput: () => offer(search.value.trim()) });
  const fields = [
    field({ label: t("Find an item"), control: search }),
    field({ at: ["baskets"], label: t("In the basket"), control: ticks, read: () => [[...basket]] }),
  ];
  return { fields, ask: (body) => ({ ...body, explain: true }) };
}

export async function tryIt(model) {
  const schema = await get(path`models/${model.id}/schema`);
  const isBasket = schema.type === "array";
  const { fields, ask } = isBasket ? basketQuestion(schema) : rowQuestion(model, schema);
  const result = h("div.stack.result", { role: "status" });
  const predict = async (element) => {
    fill(result);
    const reply = await act("POST", await answerRoute(model), { body: ask(bodyOf(element)) });
    fill(result, answer(model, reply), warningList(reply.warnings));
  };
  return form(predict, fields, h("div.actions", submitButton(isBasket ? t("Recommend") : t("Predict"))), result);
}

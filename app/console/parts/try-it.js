// A form for one row, basket or user, generated from the model's /schema.

import { act, get, path } from "../lib/api.js";
import { fill, h, submitButton } from "../lib/dom.js";
import { draft, keepFields } from "../lib/drafts.js";
import { form, warningList } from "../lib/faults.js";
import { asChoices, bodyOf, choiceField, field, listOf, radios, textField, valueField } from "../lib/fields.js";
import { number, shortened } from "../lib/format.js";
import { halfWidth, stringify } from "../lib/json.js";
import { t } from "../lib/language.js";
import { answer } from "./answer.js";
import { answerRoute } from "./families.js";
import { intervalField } from "./interval.js";
import { featureNames } from "./model-datasets.js";

const MOST_TICKS = 24;
const USUAL_INTERVAL = 0.9;

function cellField(name, schema, value) {
  const range = schema["x-range"]?.map(shortened);
  const hint = range?.length ? t("Seen: {min} to {max}", { min: range[0], max: range[1] }) : null;
  const about = {
    at: ["rows", 0, name],
    column: name,
    label: name,
    hint,
    value,
    blank: null,
    placeholder: t("unknown"),
  };
  const levels = schema.type === "boolean" ? [true, false] : schema.enum;
  if (levels) return choiceField({ ...about, choices: [[null, t("unknown")], ...asChoices(levels)] });
  if (schema.type === "array") return textField({ ...about, hint: t("With commas between them."), convert: listOf });
  if (schema.type !== "string") return valueField(about);
  if (schema.format) return textField({ ...about, convert: halfWidth });
  return h("div.whole-row", textField({ ...about, placeholder: null }));
}

function rowQuestion(model, { properties, examples: [example] }) {
  // In the order of `features`: an object would put names like "2024" first.
  const cells = featureNames(model).map((name) => cellField(name, properties[name], example[name]));
  const fields = h("div.stack", h("div.fields.cells", cells), intervalField(model, USUAL_INTERVAL));
  return keepFields(fields, `row:${model.id}`);
}

/** Ticks, not typed text, since an item's name may hold a comma. A long list is narrowed by a search. */
function basketQuestion(model, { items, examples }) {
  const known = [...(model.summary.top_items ?? []).map(({ item }) => item), ...(items.enum ?? [])].map(String);
  const kept = draft(`basket:${model.id}`);
  const basket = new Set(kept.get() ?? examples?.[0].map(String));
  const ticks = h("fieldset.ticks", { onchange: () => kept.set([...basket]) });
  const tick = (item) => {
    const onchange = ({ target }) => (target.checked ? basket.add(item) : basket.delete(item));
    return h("label", h("input", { type: "checkbox", checked: basket.has(item), onchange }), item);
  };
  const offer = (text) => {
    const matches = new Set(known.filter((item) => item.toLowerCase().includes(text.toLowerCase())));
    // The schema of a large shop lists no items, so what was typed is offered as it is.
    const typed = text && !items.enum ? [text] : [];
    const exact = known.filter((item) => item === text);
    fill(ticks, [...new Set([...basket, ...exact, ...[...matches].slice(0, MOST_TICKS), ...typed])].map(tick));
  };
  offer("");
  const search = h("input", { type: "search", oninput: () => offer(search.value.trim()) });
  const hint = model.summary.n_items > MOST_TICKS && t("It knows {count}.", { count: number(model.summary.n_items) });
  return [
    field({ label: t("Find an item"), hint, control: search }),
    field({ at: ["baskets"], label: t("In the basket"), control: ticks, read: () => [[...basket]] }),
  ];
}

/** A recommender that learned from users can be asked for one of them, or for a basket. */
async function audienceQuestion(model, schema) {
  const [first] = (await get(path`models/${model.id}/results`, { limit: 1 })).items;
  if (first?.user === undefined) return basketQuestion(model, schema);
  const user = textField({
    at: ["users"],
    label: t("User"),
    hint: t("As written in the dataset. A stranger is offered the popular items."),
    value: first.user,
    convert: (id) => [id],
    blank: [null],
  });
  const questions = { user: keepFields(h("div", user), `user:${model.id}`), basket: basketQuestion(model, schema) };
  const place = h("div.stack", questions.user);
  const choices = [
    ["user", t("A user")],
    ["basket", t("A basket")],
  ];
  return [
    radios({ label: t("Recommend for"), choices, value: "user", onchange: (kind) => fill(place, questions[kind]) }),
    place,
  ];
}

export async function tryIt(model) {
  const schema = await get(path`models/${model.id}/schema`);
  const isRow = schema.type !== "array";
  const question = isRow ? rowQuestion : model.family === "recommender" ? audienceQuestion : basketQuestion;
  const result = h("div.stack.result", { role: "status" });
  let answered;

  function request() {
    const body = bodyOf(element);
    return { ...body, rows: body.rows && [body.rows[0]], explain: true };
  }
  // An answer never stands under other values than its own, even if they changed while it was on its way.
  const dropStale = () => answered !== stringify(request()) && fill(result);

  async function predict() {
    fill(result);
    const body = request();
    const reply = await act("POST", await answerRoute(model), { body });
    answered = stringify(body);
    const [first, ...more] = answer(model, body, reply);
    fill(result, first, warningList(reply.warnings), more);
    if (!dropStale()) result.scrollIntoView({ block: "nearest" });
  }
  const verb = submitButton(isRow ? t("Predict") : t("Recommend"));
  const element = form(predict, await question(model, schema), h("div.actions", verb), result);
  for (const name of ["input", "change"]) element.addEventListener(name, dropStale);
  return element;
}

// Fields for an algorithm's parameters, generated from their JSON Schema.

import { fill, h } from "../lib/dom.js";
import { asChoices, choiceField, valueField } from "../lib/fields.js";
import { fromText, halfWidth, stringify } from "../lib/json.js";
import { t } from "../lib/language.js";
import { algorithmName } from "./families.js";

const resolved = (schema, root) => (schema.$ref ? root.$defs[schema.$ref.split("/").at(-1)] : schema);

const alternatives = (schema, root) =>
  schema.anyOf?.flatMap((each) => alternatives(each, root)) ?? [resolved(schema, root)];

/** The values of a schema that has only a few, else null. */
function listed(schema) {
  if (schema.type === "null") return [];
  return schema.type === "boolean" ? [true, false] : (schema.enum ?? ("const" in schema ? [schema.const] : null));
}

/** A parameter that is itself an algorithm with parameters. */
function algorithmFields(about, { mapping, propertyName }, root) {
  const nested = h("div.fields.nested");
  const onchange = (name) => {
    const params = name && resolved({ $ref: mapping[name] }, root).properties.params;
    fill(nested, params && paramFields(resolved(params, root), [...about.at, "params"], root));
  };
  const choices = [[undefined, t("default")], ...Object.keys(mapping).map((name) => [name, algorithmName(name)])];
  return [choiceField({ ...about, at: [...about.at, propertyName], choices, onchange }), nested];
}

function paramField(name, schema, at, root) {
  const about = {
    at: [...at, name],
    label: name,
    hint: schema.description?.replaceAll("`", ""),
  };
  if (schema.discriminator) return algorithmFields(about, schema.discriminator, root);
  const kinds = alternatives(schema, root);
  const words = kinds.flatMap((kind) => listed(kind) ?? []);
  const value = schema.default ?? null;
  const usual = value === null ? t("default") : typeof value === "string" ? value : stringify(value);
  if (kinds.every(listed)) {
    const first = value === null ? usual : t("{value} (default)", { value: usual });
    return choiceField({ ...about, choices: [[undefined, first], ...asChoices(words)] });
  }
  const convert = (text) => fromText(schema.type === "array" && !halfWidth(text).startsWith("[") ? `[${text}]` : text);
  return valueField({ ...about, placeholder: usual, suggestions: words, convert });
}

/** A field that is left alone sends nothing, so that the service can adapt its default to the table. */
export function paramFields(schema, at = ["params"], root = schema) {
  return Object.entries(schema.properties ?? {}).map(([name, property]) => paramField(name, property, at, root));
}

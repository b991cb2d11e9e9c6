// The families as the service declares them, and what the console calls them and their algorithms.

import { get } from "../lib/api.js";
import { isChinese, localName } from "../lib/language.js";

const declared = {};

/** The items of /v1/families by name. They are fetched once in each language. */
export async function families() {
  const items = (declared[isChinese()] ??= (await get("families")).items);
  return Object.fromEntries(items.map((family) => [family.name, family]));
}

export const familyName = (name) => localName(name) ?? name[0].toUpperCase() + name.slice(1);

export const answerRoute = async ({ family, id }) => `${family}s/${id}/${(await families())[family].verb}`;

export function algorithmName(algorithm) {
  const name = localName(algorithm);
  return name ? `${name} (${algorithm})` : algorithm;
}

export const modelName = ({ name, pending_name, algorithm, target }) =>
  name ?? pending_name ?? [algorithmName(algorithm), target].filter(Boolean).join(" → ");

/** Among its like, a model without a name is told apart by the end of its id. */
export const distinctName = (model) => model.name ?? `${modelName(model)} #${model.id.slice(-4)}`;

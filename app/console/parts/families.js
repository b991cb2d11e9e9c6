// The families as the service declares them, and what the console calls them and their algorithms.

import { get } from "../lib/api.js";
import { gloss } from "../lib/language.js";

let declared;

/** The items of /v1/families by name. They are fetched once. */
export async function families() {
  declared ??= Object.fromEntries((await get("families")).items.map((family) => [family.name, family]));
  return declared;
}

export const familyName = (name) => gloss("families", name)?.[0] ?? name[0].toUpperCase() + name.slice(1);

export const familyPurpose = ({ name, purpose }) => gloss("families", name)?.[1] ?? purpose;

export const answerRoute = async ({ family, id }) => `${family}s/${id}/${(await families())[family].verb}`;

export function algorithmName(algorithm) {
  const name = gloss("algorithms", algorithm)?.[0];
  return name ? `${name} (${algorithm})` : algorithm;
}

export const modelName = ({ name, pending_name, algorithm, target }) =>
  name ?? pending_name ?? [algorithmName(algorithm), target].filter(Boolean).join(" → ");

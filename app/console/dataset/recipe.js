// How a dataset came from its file, so that the next correction adds to the earlier ones.
//
// A recipe is {reading, options, size, steps, earlier, lost}: the id of the dataset as it was read, the options and size
// of that file, the steps of `derive` since then, the id of the version before, and steps that could not be repeated.

import { act, get, path } from "../lib/api.js";
import { draft } from "../lib/drafts.js";

const kept = (id) => draft(`recipe:${id}`, localStorage);

export const keepRecipe = (id, recipe) => kept(id).set(recipe);

/** By the id of a reading. The service keeps no files and neither does the browser, so a reload forgets them. */
export const files = new Map();

export function forgetRecipe(id) {
  kept(id).clear();
  files.delete(id);
}

/** `casts` are steps that the reading itself is to do. */
export async function upload(file, { name, ...options }, casts = []) {
  const types = casts.map(({ column, type }) => `${column}:${type}`).join(",") || undefined;
  const dataset = await act("POST", "datasets", { file, query: { ...options, types, name } });
  files.set(dataset.id, file);
  keepRecipe(dataset.id, { reading: dataset.id, options, size: file.size, steps: casts });
  return dataset;
}

async function unlessDeleted(id) {
  try {
    return id && (await get(path`datasets/${id}`));
  } catch (error) {
    if (error.code !== "not_found") throw error;
  }
}

/** The dataset's recipe, with `reading` and `earlier` as datasets. With no reading left, it starts from itself. */
export async function recipeOf(dataset) {
  const recipe = kept(dataset.id).get() ?? {};
  const [reading, earlier] = await Promise.all(
    [recipe.reading, recipe.earlier].map((id) => (id === dataset.id ? dataset : unlessDeleted(id))),
  );
  return { options: {}, steps: [], lost: [], ...(reading && recipe), reading: reading ?? dataset, earlier };
}

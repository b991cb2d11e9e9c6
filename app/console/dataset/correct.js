// Applies corrections. The result is a new dataset, which takes the name; the old one stays as an earlier version.

import { path, send } from "../lib/api.js";
import { pointerOf, Refusal } from "../lib/faults.js";
import { isBuiltIn } from "../lib/format.js";
import { t } from "../lib/language.js";
import { freeName } from "../parts/naming.js";
import { derive } from "./derive.js";
import { files, forgetRecipe, keepRecipe, upload } from "./recipe.js";
import { columnsOf, keepsText, renamed } from "./steps.js";

const isCast = ({ op }) => op === "cast";
const isDeclared = (step) => isCast(step) && keepsText(step.type);
const typeIn = (dataset, column) => dataset.columns.find(({ name }) => name === column)?.type;
const fieldOf = (step) => (isCast(step) ? ["types", step.column] : [step.op]);
const apply = (source, steps, name) => derive(source, steps, name, fieldOf);

async function remove({ id }) {
  await send("DELETE", path`datasets/${id}`);
  forgetRecipe(id);
}

/** Follows each column of `before` into `after`: by its name, or by its place if a new header has renamed it. */
function successor(before, after) {
  const [old, names] = [before, after].map(({ columns }) => columns.map(({ name }) => name));
  const isAlike = old.length === names.length && before.read_as?.sheet === after.read_as?.sheet;
  return (name) => {
    if (names.includes(name)) return name;
    const inItsPlace = isAlike ? names[old.indexOf(name)] : undefined;
    return old.includes(inItsPlace) ? undefined : inItsPlace;
  };
}

function haveSameRows(before, after) {
  const extent = ({ n_rows, read_as }) => `${n_rows} ${read_as?.sheet} ${read_as?.last_line}`;
  return extent(before) === extent(after);
}

/** Splits the steps that were made on `before` into those that mean the same on `after`, and those that do not. */
function carried(steps, before, after) {
  const [nameAfter, kept, lost] = [successor(before, after), [], []];
  let positionsHold = haveSameRows(before, after);
  for (const step of steps) {
    const fits = step.op === "drop_rows" ? positionsHold : columnsOf(step).every((name) => nameAfter(name));
    (fits ? kept : lost).push(fits ? renamed(step, nameAfter) : step);
    // These go by the cells, which may now be others. They could drop other rows than before.
    if (step.op === "drop_missing" || step.op === "drop_duplicates") positionsHold = false;
  }
  return { steps: kept, lost };
}

/** Reads the file again. Only that gives back what a cell said, so labels and text are declared, not cast. */
async function readAgain(reading, options, wanted, { isReshaped, name }) {
  const file = files.get(reading.id);
  if (!file) {
    const detail = t("Choose the file again, so that it can be read in this way.");
    throw new Refusal({ detail, pointer: pointerOf(Object.keys(options).slice(0, 1)) });
  }
  let trial = reading;
  if (isReshaped && wanted.length) {
    trial = await send("POST", "datasets", { file, query: options });
    await remove(trial);
  }
  const { steps, lost } = carried(wanted, reading, trial);
  const [declared, rest] = [steps.filter(isDeclared), steps.filter((step) => !isDeclared(step))];
  const ownName = name && rest.length ? await freeName("datasets", t("{name}, as read", { name })) : name;
  const read = await upload(file, { ...options, name: ownName }, declared);
  try {
    const result = rest.length ? await apply(read, rest, name) : read;
    return { result, reading: read.id, size: file.size, steps, lost };
  } catch (error) {
    await remove(read);
    throw error;
  }
}

/** `options` are given if they have changed. `added` are the new steps, which count rows as `dataset` does. */
async function corrected(dataset, recipe, { options, steps: added }, name) {
  const { reading, size } = recipe;
  const recast = new Set(added.filter(isCast).map(({ column }) => column));
  // A cast may have lost something, so the next one of that column takes its place and starts from the reading.
  const standing = recipe.steps.filter((step) => !isCast(step) || !recast.has(step.column));
  const wanted = [...standing, ...added];
  const needsText = added.some((step) => isDeclared(step) && !keepsText(typeIn(reading, step.column)));
  if (options || (needsText && files.has(reading.id))) {
    const isReshaped = Boolean(options) || size === undefined;
    return readAgain(reading, options ?? recipe.options, wanted, { isReshaped, name });
  }
  if (standing.length === recipe.steps.length) return { result: await apply(dataset, added, name), steps: wanted };
  const { steps, lost } = carried(wanted, reading, reading);
  return { result: await apply(reading, steps, name), steps, lost };
}

export async function correct(dataset, recipe, changes) {
  const name = isBuiltIn(dataset) ? await freeName("datasets", t("{name}, corrected", dataset)) : dataset.name;
  const { result, ...made } = await corrected(dataset, recipe, changes, name ?? undefined);
  const options = changes.options ?? recipe.options;
  keepRecipe(result.id, { reading: recipe.reading.id, options, size: recipe.size, earlier: dataset.id, ...made });
  if (name && !isBuiltIn(dataset)) {
    const body = { name: await freeName("datasets", t("{name}, earlier", { name })) };
    await send("PATCH", path`datasets/${dataset.id}`, { body });
  }
  return result;
}

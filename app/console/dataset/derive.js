// Derives a dataset on behalf of a form.

import { act, path } from "../lib/api.js";
import { pointerOf } from "../lib/faults.js";

/** As in "Step 2 (cast): ". The user filled in fields, and knows of no steps. */
const STEP_NUMBER = /^[^:：]*[(（]\w+[)）][:：] ?/;

/** `fieldOf(step)` gives the `at` of the field behind a step, which is where a refusal of that step is shown. */
export async function derive(source, steps, name, fieldOf) {
  try {
    return await act("POST", path`datasets/${source.id}/derive`, { body: { name, steps } });
  } catch (error) {
    for (const fault of error.faults ?? []) {
      const step = steps[fault.pointer?.split("/")[2]];
      if (!step) continue;
      fault.pointer = pointerOf(fieldOf(step));
      fault.detail = fault.detail.replace(STEP_NUMBER, "");
    }
    throw error;
  }
}

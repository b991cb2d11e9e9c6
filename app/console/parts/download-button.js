// Saves a reply as a file. A plain link could not send the key.

import { request } from "../lib/api.js";
import { button, download } from "../lib/dom.js";
import { attempt } from "../lib/faults.js";

/** `query` may be a function, which is called at the click. `accept` is CSV unless given. */
export function downloadButton(label, route, saveAs, { query, accept = "text/csv" } = {}) {
  const save = async () => {
    const options = { query: typeof query === "function" ? query() : query, accept, saveAs, shown: true };
    download(await (await request("GET", route, options)).blob(), saveAs);
  };
  const element = button(label, () => attempt(element.parentElement, save));
  return element;
}

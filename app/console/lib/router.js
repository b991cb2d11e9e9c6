// Shows the view that the address names, as in #/models/model_1f.

import { act, get } from "./api.js";
import { fill, h } from "./dom.js";
import { attempt } from "./faults.js";

let views = {};
let visit = new AbortController();

/** Aborts when the page is left. A browser has six connections, and slow pictures would hold them all. */
export const untilLeft = () => visit.signal;

/** An object after the parts holds the address's parameters. */
export function link(...parts) {
  const query = typeof parts.at(-1) === "object" ? String(new URLSearchParams(parts.pop())) : "";
  return `#/${parts.map(encodeURIComponent).join("/")}${query && `?${query}`}`;
}

/**
 * A view takes the id in the address; `open`, a GET that shows its command if the user came by a link; and the
 * address's parameters, as in #/train/iris?family=clusterer.
 */
export async function render(open = get) {
  const [address, query] = location.hash.split("?");
  const [, named, id] = address.split("/");
  const params = new URLSearchParams(query);
  const section = Object.hasOwn(views, named) ? named : "data";
  const [list, one, tabOf = section] = views[section];
  visit.abort();
  visit = new AbortController();
  // Back works under a dialog, whose question would then seem to be about another page.
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  const page = h("div.page");
  // Put in at once, so that a slow view that the user has left fills a page that is no longer shown.
  fill(document.querySelector("main"), page);
  document.getElementById("scroller").scrollTo(0, 0);
  for (const tab of document.querySelectorAll("nav a")) tab.ariaCurrent = tab.hash === link(tabOf) ? "page" : null;
  const view = () => (id ? one(decodeURIComponent(id), open, params) : list(open, params));
  await attempt(page, async () => fill(page, await view()));
  const title = page.querySelector("h1");
  if (!title || !page.isConnected) return;
  document.title = `${title.textContent} · learnd`;
  title.focus({ preventScroll: true });
}

/** Goes on to the result of an action, whose command stays on show, unless the user has left `origin` meanwhile. */
export function go(origin, ...parts) {
  if (!origin.isConnected) return;
  // What was corrected or deleted is no page to come back to.
  const supersedes = location.hash.startsWith(`${link(parts[0])}/`);
  history[supersedes ? "replaceState" : "pushState"](null, "", link(...parts));
  render();
}

/** `sections` gives each section's two views: without an id, and with one. A third item names another's tab. */
export function route(sections) {
  views = sections;
  addEventListener("hashchange", () => render((path, query) => act("GET", path, { query })));
  render();
}

// Pages through a list that is already at hand.

import { h } from "../lib/dom.js";
import { field } from "../lib/fields.js";
import { paged } from "./paged.js";

/** Shows `draw(items)` for each page of `all`. With `search`, which is [label, textOf], a long list can be narrowed. */
export function listing(all, draw, { size = 10, search: [label, textOf] = [] } = {}) {
  const load = (_, { offset, limit, search }) => {
    const found = search ? all.filter((item) => textOf(item).toLowerCase().includes(search)) : all;
    return { items: found.slice(offset, offset + limit), total: found.length };
  };
  const pages = paged({ load, draw, size });
  if (!label || all.length <= size) return pages;
  const control = h("input", {
    type: "search",
    oninput: () => pages.show({ search: control.value.trim().toLowerCase() }),
  });
  return h("div.stack", h("div.search", field({ label, control })), pages);
}

// Lists and tables that come a page at a time.

import { get } from "../lib/api.js";
import { button, fill, h, table } from "../lib/dom.js";
import { attempt } from "../lib/faults.js";
import { field } from "../lib/fields.js";
import { cell, number } from "../lib/format.js";
import { t } from "../lib/language.js";

function pager(turn) {
  const [position, back, forth] = [h("span.note", { role: "status" }), turner(t("Previous"), -1), turner(t("Next"), 1)];
  const element = h("div.actions.pager", { hidden: true }, position, back, forth);

  // A disabled button would lose the keyboard's focus.
  function turner(label, pages) {
    return button(label, ({ currentTarget }) => currentTarget.ariaDisabled !== "true" && turn(pages));
  }
  function update(offset, count, total) {
    const [first, last] = [offset + 1, offset + count].map(number);
    fill(position, t("{first}–{last} of {total}", { first, last, total: number(total) }));
    back.ariaDisabled = offset === 0;
    forth.ariaDisabled = offset + count >= total;
    element.hidden = count === total;
  }
  return { element, update };
}

/**
 * Shows `draw(items, query)` for each page of `route`; `load` may stand in for the GET.
 * The element's `show(changes)` changes the query, and goes back to the first page.
 */
export function paged({ route, query = {}, size = 10, draw, empty = t("Nothing matches."), load = get }) {
  let wanted = { ...query, limit: size, offset: 0 };
  const content = h("div");
  const turns = pager((pages) => show({ offset: Math.max(0, wanted.offset + pages * size) }));
  const element = h("div.stack.later", content, turns.element);
  // What is asked for while a page is on its way is fetched next, so the latest wish is the one shown.
  const catchUp = async () => {
    for (let asked; asked !== wanted; ) {
      const { items, total } = await load(route, (asked = wanted));
      if (!items.length && total) wanted = { ...wanted, offset: size * Math.floor((total - 1) / size) };
      if (asked !== wanted) continue;
      fill(content, total ? await draw(items, asked) : h("p.note", asked.search ? t("Nothing matches.") : empty));
      turns.update(asked.offset, items.length, total);
      element.classList.remove("later");
    }
  };
  function show(changes) {
    wanted = { ...wanted, offset: 0, ...changes };
    return attempt(element, catchUp);
  }
  show();
  return Object.assign(element, { show });
}

/** Datasets, models or sessions, with a search by name. `row(item)` gives the cells under `headers`. */
export function pagedList({ headers, row, ...about }) {
  const list = paged({ draw: (items) => table(headers, items.map(row)), ...about });
  const control = h("input", { type: "search", oninput: () => list.show({ search: control.value.trim() || undefined }) });
  return Object.assign(h("div.stack", h("div.search", field({ label: t("Search by name"), control })), list), {
    show: list.show,
  });
}

/**
 * A dataset's rows or a model's results, which a click on a header sorts.
 * `columns` are names, or {name, label, format(value, row)}; by default, all that the rows have.
 */
export function pagedRows({ columns, ...about }) {
  const sortBy = async (sort, position) => {
    await element.show({ sort });
    element.querySelectorAll("th button")[position]?.focus();
  };
  const draw = (rows, { sort }) => {
    const shown = (columns ?? Object.keys(rows[0])).map((each) => (typeof each === "string" ? { name: each } : each));
    const header = ({ name, label = name }, position) =>
      name === undefined ? label : button(label, () => sortBy(sort === name ? `-${name}` : name, position));
    const cells = (row) => shown.map(({ name, format = plainCell }) => format(row[name], row));
    const drawn = table(shown.map(header), rows.map(cells));
    drawn.querySelectorAll("th").forEach((each, position) => {
      const { name } = shown[position];
      if (sort && [name, `-${name}`].includes(sort)) each.ariaSort = sort === name ? "ascending" : "descending";
    });
    return drawn;
  };
  const element = paged({ draw, ...about });
  return element;
}

function plainCell(value) {
  // A sum such as 0.1 + 0.2 has noise in its last digits.
  const isFraction = typeof value === "number" && !Number.isInteger(value);
  return h("span.clipped", { title: cell(value) }, cell(isFraction ? Number(value.toPrecision(14)) : value));
}

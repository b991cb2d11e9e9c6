// A small bar chart in plain elements, for shares and for signed contributions.

import { h } from "./dom.js";
import { t } from "./language.js";

const MOST_BARS = 12;

/** Those that do not fit are summed in a last pair, so that the bars still add up. */
function largestFirst(pairs) {
  const sorted = pairs.toSorted(([, one], [, other]) => Math.abs(other) - Math.abs(one));
  if (sorted.length <= MOST_BARS) return sorted;
  const rest = sorted.splice(MOST_BARS - 1);
  const sum = rest.reduce((total, [, value]) => total + value, 0);
  return [...sorted, [t("(the other {count})", { count: rest.length }), sum]];
}

/** `pairs` are [label, value]. The largest come first, and a bar is full at `full`, by default the largest. */
export function bars(pairs, format, full) {
  const shown = largestFirst(pairs);
  const scale = full ?? (Math.max(...shown.map(([, value]) => Math.abs(value))) || 1);
  const row = ([label, value]) => {
    const bar = h(value < 0 ? "span.bar.negative" : "span.bar");
    bar.style.width = `${(100 * Math.abs(value)) / scale}%`;
    return h("li", h("span", label), h("span.track", bar), h("span.figure", format(value)));
  };
  return h("ul.bars", shown.map(row));
}

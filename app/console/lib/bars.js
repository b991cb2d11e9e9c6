// A small bar chart in plain elements, for shares and for signed contributions.

import { h } from "./dom.js";

const MOST_BARS = 12;

/** `pairs` are [label, value]. The largest come first, and a bar is full at `full`, by default the largest. */
export function bars(pairs, format, full) {
  const shown = pairs.toSorted((one, other) => Math.abs(other[1]) - Math.abs(one[1])).slice(0, MOST_BARS);
  const scale = full ?? (Math.abs(shown[0]?.[1]) || 1);
  const row = ([label, value]) => {
    const bar = h(value < 0 ? "span.bar.negative" : "span.bar");
    bar.style.width = `${(100 * Math.abs(value)) / scale}%`;
    return h("li", h("span", label), h("span.track", bar), h("span.figure", format(value)));
  };
  return h("ul.bars", shown.map(row));
}

// A text whose words are tinted by what they contributed to an answer.

import { h } from "../lib/dom.js";

// A term is no part of a longer word, except in Chinese, which has no spaces.
const LETTER = String.raw`[[\p{L}\p{N}]--\p{sc=Han}]`;
const EDGE = `(?:(?<!${LETTER})|(?!${LETTER}))`;

/** In a term, # stands for any digit of a long number. */
function patternOf(term) {
  const escaped = term.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
  const words = escaped.replaceAll(" ", String.raw`[^\p{L}\p{N}]+`).replaceAll("#", String.raw`\d`);
  return new RegExp(EDGE + words + EDGE, "giv");
}

/** `terms` are {term, contribution}. Where they overlap, their contributions add up. */
export function markedText(text, terms) {
  const weights = new Float64Array(text.length);
  for (const { term, contribution } of terms) {
    for (const { index, 0: found } of text.matchAll(patternOf(term))) {
      for (let at = index; at < index + found.length; at++) weights[at] += contribution;
    }
  }
  const largest = weights.reduce((most, weight) => Math.max(most, Math.abs(weight)), 0);
  const starts = [...weights.keys()].filter((at) => weights[at] !== weights[at - 1]);
  const run = (start, index) => {
    const [weight, piece] = [weights[start], text.slice(start, starts[index + 1])];
    if (!weight) return piece;
    const mark = h(weight < 0 ? "mark.negative" : "mark", piece);
    mark.style.setProperty("--strength", `${(45 * Math.abs(weight)) / largest}%`);
    return mark;
  };
  return h("p.marked", starts.map(run));
}

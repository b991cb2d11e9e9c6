// Shows a message of the service with each option that it names, such as layout=baskets, as the control that sets it.

import { button, fill, h } from "./dom.js";
import { placesIn, reveal } from "./fields.js";
import { localName, t } from "./language.js";

const MENTION = new RegExp(
  [
    /"(?<key>\w+)": "(?<word>\w+)"/,
    /(?<!\w)(?<quote>['"])(?<quoted>.*?)\k<quote>(?!\w)/, // The user's own text.
    /`(?<code>[^`]+)`/,
    /\b(?<option>[a-z_]+)=(?<value>[\w-]+|[.,])/,
    /\b(?<bare>[a-z]+(?:_[a-z]+)+)\b/,
    /(?:POST )?\/v1\/(?<family>[a-z]+(?:er|or|set))s(?<!datasets)\b(?!\/)/,
  ]
    .map((part) => part.source)
    .join("|"),
  "g",
);

const mentionsIn = (text) =>
  [...text.matchAll(MENTION)].map(({ 0: written, index, groups: { key, word, code, option, value, bare, ...rest } }) => ({
    ...rest,
    written,
    index,
    code,
    name: key ?? code ?? option ?? bare,
    value: word ?? value,
  }));

/** What the console cannot do, and the option that serves in its place. */
const SUBSTITUTES = new Map([["split", { name: "refit", value: "false" }]]);

const otherPages = [];

/** Lets messages on any page use the labels of the fields that `makeFields` builds. */
export const shareLabels = (makeFields) => otherPages.push(makeFields);

/** The first name in quotes, which is the column if the message is about one. */
export const subjectOf = (text) => mentionsIn(text).find(({ quote }) => quote)?.quoted;

/** The field of an option, or the first one of a group such as `validation`. Of one per column, the subject's. */
function placeOf(name, subject, places) {
  const isColumn = ({ at, column }) => column === name || (at[0] === "rows" && at.at(-1) === name);
  const named = places.filter((place) => !isColumn(place) && `.${place.at.join(".")}.`.includes(`.${name}.`));
  return named.find(({ at }) => at.at(-1) === subject) ?? named[0];
}

/** The field that a refusal with no pointer is about: its column's, or else that of the first option that it names. */
export function placeNamedIn(text, places) {
  const subject = subjectOf(text);
  const names = [/^\w+/.exec(text)?.[0], ...mentionsIn(text).map(({ name }) => name)];
  const ofOptions = names.map((name) => places.find(({ at }) => at.length === 1 && at[0] === name));
  return places.find(({ column }) => column !== undefined && column === subject) ?? ofOptions.find(Boolean);
}

function wording({ label, choices }, value) {
  const chosen = choices ? choices.find(([each]) => String(each) === value)?.[1] : value;
  return chosen ? t("“{label}: {value}”", { label, value: chosen }) : t("“{label}”", { label });
}

/** An element, so that it looks for its control only once the page around it is there. */
class OptionName extends HTMLElement {
  connectedCallback() {
    const { subject } = this.dataset;
    const { name, value } = SUBSTITUTES.get(this.dataset.name) ?? this.dataset;
    const here = placeOf(name, subject, placesIn(document));
    const place = here ?? placeOf(name, subject, placesIn(h("div", otherPages.map((make) => make()))));
    if (place) fill(this, here ? button(wording(here, value), () => reveal(here.control)) : wording(place, value));
  }
}
customElements.define("option-name", OptionName);

export function message(text) {
  const [parts, subject] = [[], subjectOf(text)];
  let end = 0;
  for (const { written, index, name, value, code, family } of mentionsIn(text)) {
    const about = { "data-name": name, "data-value": value, "data-subject": subject };
    const task = family && (localName(family) ?? family[0].toUpperCase() + family.slice(1));
    const option = name && h("option-name", about, code ? h("code", code) : written);
    parts.push(text.slice(end, index), option ?? (task ? wording({ label: t("Task") }, task) : written));
    end = index + written.length;
  }
  return h("span", parts, text.slice(end));
}

// The console is written in English, and words/ holds the Chinese.

import data from "../words/data.js";
import maze from "../words/maze.js";
import models from "../words/models.js";
import * as service from "../words/service.js";
import training from "../words/training.js";

export const chinese = { ...data, ...training, ...models, ...maze };

let language = localStorage.getItem("learnd-language") ?? (navigator.language.startsWith("zh") ? "zh" : "en");

export const isChinese = () => language === "zh";

export function switchLanguage() {
  language = isChinese() ? "en" : "zh";
  localStorage.setItem("learnd-language", language);
}

/** The text in the reader's language, with each {name} filled in from `values`. */
export function t(text, values = {}) {
  return ((isChinese() && chinese[text]) || text).replace(/\{(\w+)\}/g, (_, name) => values[name]);
}

/** The Chinese for one of the service's algorithms, parameters or codes. Undefined in English, or if there is none. */
export function gloss(kind, key) {
  return isChinese() && Object.hasOwn(service[kind], key) ? service[kind][key] : undefined;
}

/** A phrase that the service wrote: in Chinese if its pattern is known, else as it came. */
export function phrase(text) {
  const known = isChinese() && service.phrases.find(([pattern]) => pattern.test(text));
  return known ? text.replace(...known) : text;
}

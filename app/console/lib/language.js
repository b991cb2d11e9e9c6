// The console is written in English, and words/ holds the Chinese.

import agents from "../words/agents.js";
import corrections from "../words/corrections.js";
import data from "../words/data.js";
import examples from "../words/examples.js";
import maze from "../words/maze.js";
import models from "../words/models.js";
import names from "../words/names.js";
import training from "../words/training.js";
import upkeep from "../words/upkeep.js";

export const chinese = { ...data, ...corrections, ...training, ...models, ...upkeep, ...maze, ...agents, ...examples };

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

/** Those of `texts` that are there, as one paragraph. Chinese has no space after a full stop. */
export const sentences = (...texts) => texts.filter(Boolean).join(isChinese() ? "" : " ");

/** What a family or an algorithm is called in Chinese. Undefined in English, where its own name serves. */
export const localName = (name) => (isChinese() && Object.hasOwn(names, name) ? names[name] : undefined);

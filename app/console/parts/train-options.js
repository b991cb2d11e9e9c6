// The fields of a training request for its search, validation and other options.

import { fill, h } from "../lib/dom.js";
import { choiceField, listOf, textField, valueField } from "../lib/fields.js";
import { fromText } from "../lib/json.js";
import { t } from "../lib/language.js";
import { shareLabels } from "../lib/message.js";
import { optional } from "./train-columns.js";

const LONGEST_RANGE = 1000;

const holdoutFields = () => [
  valueField({ at: ["validation", "test_size"], label: t("Share held out"), placeholder: 0.25 }),
  choiceField({
    at: ["validation", "refit"],
    label: t("After the test"),
    choices: [
      [undefined, t("fit again on all rows")],
      [false, t("keep the tested model")],
    ],
  }),
];

function validationFields(names) {
  const detail = h("div.within");
  const details = {
    cv: () => valueField({ at: ["validation", "folds"], label: t("Folds"), placeholder: 5 }),
    holdout: holdoutFields,
  };
  const choices = [
    [undefined, t("automatic")],
    ["cv", t("cross-validation")],
    ["holdout", t("holdout")],
    ["none", t("none")],
  ];
  const onchange = (method) => fill(detail, details[method]?.());
  return [
    choiceField({ at: ["validation", "method"], label: t("Validation"), choices, onchange }),
    detail,
    choiceField({
      at: ["validation", "group_by"],
      label: t("Keep together the rows of one"),
      choices: optional(names),
    }),
    choiceField({ at: ["validation", "order_by"], label: t("Test on later rows, by"), choices: optional(names) }),
  ];
}

/** The whole numbers of a range like 1-15, or else the one value that `text` spells. */
function valuesIn(text) {
  const [, first, last] = /^(\d+) *(?:[-–—~到至]|\.\.) *(\d+)$/.exec(text.normalize("NFKC"))?.map(Number) ?? [];
  const length = last - first + 1;
  return length > 0 && length <= LONGEST_RANGE ? Array.from({ length }, (_, step) => first + step) : [fromText(text)];
}

/** A search over one parameter, which is what a picture can show. `searched` is the form's own, and is not sent. */
export function searchFields(params) {
  const values = h("div.within");
  const valuesField = (name) =>
    textField({
      at: ["search", "grid", name],
      label: t("Values to try"),
      hint: t("Like 1, 3, 5 or 1-15."),
      convert: (text) => listOf(text).flatMap(valuesIn),
      blank: [],
    });
  const onchange = (name) => fill(values, name && valuesField(name));
  const choices = optional(Object.keys(params.properties ?? {}));
  return (
    choices.length > 1 && [
      choiceField({ at: ["searched"], label: t("Search for the best"), choices, onchange }),
      values,
    ]
  );
}

export function furtherFields({ options }, names) {
  const scales = [
    [undefined, t("automatic")],
    ["standard", t("standardise")],
    ["minmax", t("0 to 1")],
    ["none", t("none")],
  ];
  return [
    options.includes("validation") && validationFields(names),
    options.includes("threshold") &&
      valueField({
        at: ["threshold"],
        label: t("Threshold"),
        hint: t("With two classes: the probability that means yes."),
      }),
    options.includes("preprocess") &&
      choiceField({ at: ["preprocess", "scale"], label: t("Scaling"), choices: scales }),
    valueField({ at: ["seed"], label: t("Seed"), placeholder: 0 }),
  ];
}

shareLabels(() => [furtherFields({ options: ["validation", "threshold"] }, []), holdoutFields()]);

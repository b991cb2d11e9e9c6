// The fields of a training request other than its algorithm and parameters.

import { fill, h } from "../lib/dom.js";
import { asChoices, choiceField, field, textField, valueField } from "../lib/fields.js";
import { fromText } from "../lib/json.js";
import { t } from "../lib/language.js";

const optional = (names) => [[undefined, "–"], ...asChoices(names)];

/** The last column that could be one. */
export function likelyTarget({ columns }, family) {
  const types = family === "regressor" ? ["number"] : ["number", "category", "boolean"];
  return (columns.findLast(({ type }) => types.includes(type)) ?? columns.at(-1)).name;
}

/** `left` is the set of columns that the user has unticked, which outlives this field. */
export function columnsField(names, left) {
  const box = (name) => {
    const onchange = ({ target }) => (target.checked ? left.delete(name) : left.add(name));
    return h("label", h("input", { type: "checkbox", checked: !left.has(name), onchange }), name);
  };
  const read = () => (names.some((name) => left.has(name)) ? names.filter((name) => left.has(name)) : undefined);
  const hint = t("Identifiers and constant columns are left out in any case.");
  return field({ at: ["exclude"], label: t("Learn from"), hint, control: h("fieldset.ticks", names.map(box)), read });
}

/** Without the columns' `names`, they are typed. */
export function basketFields(names) {
  const column = (key, label) => {
    const about = { at: [key], label, hint: t("Only for a table with a row per item.") };
    return names ? choiceField({ ...about, choices: optional(names) }) : textField(about);
  };
  return [column("basket", t("Basket column")), column("item", t("Item column"))];
}

function validationFields(names) {
  const detail = h("div.within");
  const details = {
    cv: () => valueField({ at: ["validation", "folds"], label: t("Folds"), placeholder: 5 }),
    holdout: () => valueField({ at: ["validation", "test_size"], label: t("Share held out"), placeholder: 0.25 }),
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

/** A search over one parameter, which is what a picture can show. */
export function searchFields(params) {
  const values = h("div.within");
  const convert = (text) =>
    text
      .split(/[,，]/)
      .map((each) => each.trim())
      .filter(Boolean)
      .map(fromText);
  const onchange = (name) =>
    fill(
      values,
      name &&
        textField({
          at: ["search", "grid", name],
          label: t("Values to try"),
          hint: t("With commas between them."),
          convert,
          blank: [],
        }),
    );
  const names = Object.keys(params.properties ?? {});
  return (
    names.length > 0 && [choiceField({ label: t("Search for the best"), choices: optional(names), onchange }), values]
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

// Sends a file to a model, and downloads it with the answers beside its rows.

import { request } from "../lib/api.js";
import { download, fill, h, submitButton } from "../lib/dom.js";
import { attempt, form, warningList } from "../lib/faults.js";
import { bodyOf } from "../lib/fields.js";
import { t } from "../lib/language.js";
import { dropZone } from "./drop-zone.js";
import { answerRoute } from "./families.js";
import { intervalField } from "./interval.js";
import { readingFields } from "./reading.js";
import { basketFields } from "./train-columns.js";

/** A CSV reply has its warnings in headers, which the browser joins with commas. */
function warningsOf(reply) {
  const found = (reply.headers.get("learnd-warning") ?? "").matchAll(/([a-z_]+): (.*?)(?=, [a-z]+_[a-z_]+: |$)/g);
  return [...found].map(([, code, detail]) => ({ code, detail: decodeURIComponent(detail) }));
}

export function scoreFile(model) {
  let file;
  const result = h("div.stack", { role: "status" });
  const again = h("div.actions");
  const score = async () => {
    if (!file) return;
    fill(result);
    const saveAs = `${file.name.replace(/\.\w+$/, "")}-scored.csv`;
    const options = { file, query: bodyOf(element), accept: "text/csv", saveAs, shown: true };
    const reply = await request("POST", await answerRoute(model), options);
    download(await reply.blob(), saveAs);
    fill(result, h("p", t("Downloaded {name}.", { name: saveAs })), warningList(warningsOf(reply)));
  };
  const take = (chosen) => {
    file = chosen;
    fill(again, submitButton(t("Score it again")));
    attempt(element, score);
  };
  const zone = dropZone(
    t("Drop a file here, or choose one"),
    t("It comes back as CSV, with the answers beside the rows."),
    take,
  );
  const fields = h("div.fields", readingFields({}), model.family === "ruleset" && basketFields());
  const element = form(
    score,
    intervalField(model),
    zone,
    h("details", h("summary", t("Read it differently")), h("div.stack", fields, again)),
    result,
  );
  return element;
}

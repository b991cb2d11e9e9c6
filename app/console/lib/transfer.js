// Sends a file, and shows how far it has got. `fetch` does not tell that.

import { button, fill, h } from "./dom.js";
import { t } from "./language.js";

const places = new WeakMap();

/** Holds the progress of the files that have no place on the page. */
export const transfers = h("div");

export const showProgressIn = (place, file) => places.set(file, place);

function replyOf({ status, statusText, response }, headerLines) {
  const headers = [...headerLines.matchAll(/^([\w-]+): (.*)$/gm)].map(([, name, value]) => [name, value]);
  return new Response(response.size ? response : null, { status, statusText, headers });
}

function progressOf(request, file) {
  const [bar, stage] = [h("progress", { "aria-label": t("Upload") }), h("span.note")];
  const cancel = button(t("Cancel"), () => request.abort());
  const show = (share) => {
    bar.value = share;
    fill(stage, t("Sending {name}: {percent}%", { name: file.name, percent: Math.floor(100 * share) }));
  };
  show(0);
  request.upload.addEventListener("progress", ({ loaded, total }) => show(loaded / (total || 1)));
  request.upload.addEventListener("load", () => {
    bar.removeAttribute("value");
    cancel.remove(); // The service has it, and would go on.
    fill(stage, t("Reading {name}…", { name: file.name }));
  });
  return h("div.progress", bar, stage, cancel);
}

/** As `fetch`, for a form with one file. It rejects with "abort" if the user cancels. */
export function sendFile(url, { method, headers, file }) {
  const request = Object.assign(new XMLHttpRequest(), { responseType: "blob" });
  request.open(method, url);
  for (const [name, value] of Object.entries(headers)) request.setRequestHeader(name, value);
  const progress = progressOf(request, file);
  (places.get(file)?.isConnected ? places.get(file) : transfers).append(progress);
  const body = new FormData();
  body.set("file", file);
  return new Promise((resolve, reject) => {
    request.addEventListener("load", () => resolve(replyOf(request, request.getAllResponseHeaders())));
    for (const name of ["error", "abort"]) request.addEventListener(name, () => reject(name));
    request.send(body);
  }).finally(() => progress.remove());
}

// Shows a problem document: each fault beside its field, and the rest at the end of the form.

import { fill, h } from "./dom.js";
import { placesIn } from "./fields.js";
import { message, placeNamedIn } from "./message.js";

export class Refusal extends Error {
  constructor({ detail, code, errors = [], pointer }) {
    super(detail);
    this.code = code;
    this.faults = errors.length ? errors : [{ pointer, detail }];
  }
}

export const pointerOf = (at) =>
  at.map((name) => `/${String(name).replaceAll("~", "~0").replaceAll("/", "~1")}`).join("");

function placeOf({ pointer, detail }, places) {
  if (!pointer) return placeNamedIn(detail, places);
  const holders = places.filter(({ at }) => `${pointer}/`.startsWith(`${pointerOf(at)}/`));
  return holders.sort((one, other) => other.at.length - one.at.length)[0];
}

export const warningList = (warnings) =>
  warnings.length > 0 &&
  h(
    "ul.warnings",
    warnings.map(({ detail }) => h("li", message(detail))),
  );

export function showRefusal(root, refusal) {
  const places = placesIn(root);
  for (const fault of refusal.faults) {
    const place = placeOf(fault, places);
    if (!place) {
      const alert = h("p.refusal", { role: "alert" }, message(fault.detail));
      root.append(alert);
      alert.scrollIntoView({ block: "nearest" });
      continue;
    }
    fill(place.fault, message(fault.detail));
    place.control.setAttribute("aria-invalid", "true");
    place.control.closest("details")?.setAttribute("open", "");
  }
  root.querySelector("[aria-invalid]")?.focus();
}

/** Runs `work`, unless `root` is still busy with an earlier one, and shows a refusal under `root`. */
export async function attempt(root, work) {
  if (root.hasAttribute("aria-busy")) return;
  root.querySelectorAll(":scope > .refusal").forEach((alert) => alert.remove());
  for (const { control, fault } of placesIn(root)) {
    control.removeAttribute("aria-invalid");
    fill(fault);
  }
  root.setAttribute("aria-busy", "true");
  try {
    await work();
  } catch (error) {
    if (error instanceof Refusal) showRefusal(root, error);
    else if (error.name !== "AbortError") throw error;
  } finally {
    root.removeAttribute("aria-busy");
  }
}

export function form(work, ...children) {
  const element = h("form.stack", children);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(element, () => work(element));
  });
  return element;
}

/** A part of the page that loads by itself, so that the rest does not wait for it. */
export function later(load) {
  const element = h("div.later");
  attempt(element, async () => fill(element, await load()));
  return element;
}

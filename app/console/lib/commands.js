// The bar at the foot of the page, with the curl command of the latest action and of those before it.

import { button, fill, h } from "./dom.js";
import { t } from "./language.js";

const MOST_KEPT = 30;
const commands = [];
const latest = h("pre.latest", { tabindex: 0 });
const earlier = h("ol.earlier", { id: "earlier", hidden: true });

function show() {
  fill(latest, commands[0] ?? t("# The curl command of each action appears here."));
  fill(
    earlier,
    commands
      .slice(1)
      .map((command) => h("li", h("pre", command)))
      .reverse(),
  );
}

export function addCommand(command) {
  if (command === commands[0]) return;
  commands.unshift(command);
  commands.splice(MOST_KEPT);
  show();
}

function copy() {
  getSelection().selectAllChildren(latest);
  // The clipboard is missing on plain HTTP, and may be refused. The command is then left selected.
  navigator.clipboard?.writeText(latest.textContent).catch(() => {});
}

export function commandBar() {
  const toggle = button(t("History"), () => {
    toggle.setAttribute("aria-expanded", !earlier.toggleAttribute("hidden"));
    earlier.scrollTop = earlier.scrollHeight;
  });
  toggle.setAttribute("aria-expanded", !earlier.hidden);
  show();
  return [earlier, h("div.command", latest, h("div.actions", button(t("Copy"), copy), toggle))];
}

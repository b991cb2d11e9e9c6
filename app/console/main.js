// The frame of the page, and which view belongs to which address.

import { commandBar } from "./lib/commands.js";
import { button, fill, h } from "./lib/dom.js";
import { isChinese, switchLanguage, t } from "./lib/language.js";
import { link, render, route } from "./lib/router.js";
import { transfers } from "./lib/transfer.js";
import { agentView } from "./views/agent.js";
import { agentsView } from "./views/agents.js";
import { datasetView } from "./views/dataset.js";
import { datasetsView } from "./views/datasets.js";
import { mazeEditorView } from "./views/maze-editor.js";
import { modelView } from "./views/model.js";
import { modelsView } from "./views/models.js";
import { ordersView } from "./views/orders.js";
import { trainView } from "./views/train.js";

function drawFrame() {
  document.documentElement.lang = isChinese() ? "zh-CN" : "en";
  const tabs = { data: t("Data"), train: t("Train"), models: t("Models"), agents: t("Agents"), maze: t("Maze") };
  const otherLanguage = button(isChinese() ? "English" : "中文", () => {
    switchLanguage();
    drawFrame();
    render();
  });
  otherLanguage.lang = isChinese() ? "en" : "zh-CN";
  fill(
    document.querySelector("header"),
    h("span.brand", h("img", { src: "console/icon.svg", alt: "" }), "learnd"),
    h(
      "nav",
      Object.entries(tabs).map(([section, label]) => h("a", { href: link(section) }, label)),
    ),
    h("div.actions", h("a", { href: "docs" }, t("API reference")), otherLanguage),
  );
  fill(document.querySelector("footer"), transfers, commandBar());
}

// A file that misses the drop zone would otherwise replace the page.
for (const name of ["dragover", "drop"]) {
  addEventListener(name, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}

drawFrame();
route({
  data: [datasetsView, datasetView],
  orders: [datasetsView, ordersView, "data"],
  train: [(open, params) => trainView(null, open, params), trainView],
  models: [modelsView, modelView],
  agents: [agentsView, agentView],
  maze: [mazeEditorView, agentView],
});

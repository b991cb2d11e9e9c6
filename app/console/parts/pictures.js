// The service's pictures, as images: an SVG in an <img> can run nothing.

import { get, path, request } from "../lib/api.js";
import { button, card, download, fill, h } from "../lib/dom.js";
import { attempt, later } from "../lib/faults.js";
import { asChoices, bodyOf, choiceField } from "../lib/fields.js";
import { t } from "../lib/language.js";
import { untilLeft } from "../lib/router.js";

const WIDE_PIXELS = 800;
const LEAST_SCALE = 0.8;
const phone = matchMedia("(max-width: 40rem)");

function dataUrl(blob) {
  const reader = new FileReader();
  reader.readAsDataURL(blob);
  return new Promise((resolve) => reader.addEventListener("load", () => resolve(reader.result)));
}

function figure(owner, { kind, title, options }, columns) {
  const route = `${owner}/${path`plots/${kind}`}`;
  const frame = h("div.frame", { tabindex: 0 });
  const draw = async (shown) => {
    const query = bodyOf(element);
    fill(frame);
    const narrow = phone.matches || undefined;
    const asked = { query: { ...query, narrow }, shown, saveAs: `${kind}.svg`, signal: untilLeft() };
    const reply = await request("GET", `${route}.svg`, asked);
    const onload = ({ target }) => {
      element.classList.toggle("wide", target.naturalWidth > WIDE_PIXELS);
      // Any smaller and its text could not be read, so it scrolls.
      if (narrow) target.style.minWidth = `${LEAST_SCALE * target.naturalWidth}px`;
    };
    fill(frame, h("img", { src: await dataUrl(await reply.blob()), alt: title, onload }));
    // The user chose again while this one was being drawn.
    if (JSON.stringify(query) !== JSON.stringify(bodyOf(element))) await draw(true);
  };
  const save = async () => {
    const reply = await request("GET", `${route}.png`, { query: bodyOf(element), shown: true, saveAs: `${kind}.png` });
    download(await reply.blob(), `${kind}.png`);
  };
  const labels = { x: "x", y: "y", color: t("Colour") };
  const chooser = (option) =>
    choiceField({
      at: [option],
      label: labels[option],
      choices: [[undefined, t("automatic")], ...asChoices(columns)],
      onchange: () => attempt(element, () => draw(true)),
    });
  const element = h(
    "figure",
    frame,
    h(
      "div.inline",
      // The axis of a search is a parameter, not a column.
      columns.length > 0 && kind !== "search" && options.filter((option) => option in labels).map(chooser),
      button(t("Save as PNG"), () => attempt(element, save)),
    ),
  );
  attempt(element, () => draw(false));
  return element;
}

/** The pictures of the dataset, model or session at the route `owner`. `columns` are offered for their axes. */
export function pictures(owner, columns = [], isWanted = () => true) {
  const load = async () => {
    const items = (await get(`${owner}/plots`)).items.filter(isWanted);
    items.sort((one, other) => (other.kind === "tree") - (one.kind === "tree")); // It is the model itself.
    if (!items.length) return h("p.note", t("There is nothing to draw."));
    return h(
      "div.figures",
      items.map((item) => figure(owner, item, columns)),
    );
  };
  return card(t("Pictures"), later(load));
}

// The maze that is being drawn. It is kept, so that it can be tried, changed and tried again.

import { confirmed } from "../lib/dialog.js";
import { draft } from "../lib/drafts.js";
import { t } from "../lib/language.js";

export const FIRST_MAP = ["S..#..", ".#.#.#", ".#....", ".H.##.", ".....G"];
export const FIRST_AGENT = { alpha: 0.5, gamma: 0.9, epsilon: 0.2 };
const FIRST_RULES = { goal_reward: 1, hole_reward: -1, step_reward: 0, slip: 0 };

const kept = draft("maze");

/** `sheet` holds all that was drawn, of which the maze is the first `rows` and `columns`. */
const drawingOf = ({ map, ...rules }) => ({
  sheet: map,
  rows: map.length,
  columns: map[0].length,
  rules: Object.fromEntries(Object.entries(FIRST_RULES).map(([name, usual]) => [name, rules[name] ?? usual])),
  brush: "#",
  isUntried: false,
});

export const drawing = kept.get() ?? drawingOf({ map: FIRST_MAP });

export const update = (changes) => kept.set(Object.assign(drawing, changes));

const rowOf = (row) => (drawing.sheet[row] ?? "").padEnd(drawing.columns, ".");

export const drawnMap = () => Array.from({ length: drawing.rows }, (_, row) => rowOf(row).slice(0, drawing.columns));

export function paint(row, column) {
  const rows = Array.from({ length: Math.max(drawing.rows, drawing.sheet.length) }, (_, each) => rowOf(each));
  const sheet = drawing.brush === "S" ? rows.map((line) => line.replaceAll("S", ".")) : rows;
  update({ sheet: sheet.with(row, [...sheet[row]].with(column, drawing.brush).join("")), isUntried: true });
}

/** Whether the editor now holds this session's maze. It asks before it drops a drawing that exists nowhere else. */
export async function editMaze(environment) {
  const note = t("The editor holds a drawing that no agent has tried yet.");
  if (drawing.isUntried && !(await confirmed(t("Replace your drawing?"), t("Replace"), note))) return false;
  update(drawingOf(environment));
  return true;
}
